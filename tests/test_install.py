"""The installer and the doctor."""

import json
import os
import stat

import pytest

from spendgate.setup import claude_files, installer
from spendgate.setup.doctor import examine
from spendgate_hook.home import Home
from spendgate_hook.installation import Hook
from world import BIN, World, bash, event, until

OWN = {
    "model": "opus ☕",
    "env": {},
    "permissions": {"ask": ["Bash(sume run *)"], "allow": ["Read"]},
    "hooks": {
        "PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "lint"}]}]
    },
}


@pytest.mark.parametrize(
    ("indent", "newline", "encoding"),
    [(2, "\n", "utf-8"), ("\t", "\r\n", "utf-8-sig"), (4, "\n", "utf-8")],
)
def test_twice_equals_once_and_uninstall_restores_every_byte(bare, indent, newline, encoding):
    real = bare.root / "dotfiles.json"
    real.write_text(
        json.dumps(OWN, indent=indent, ensure_ascii=False) + "\n", encoding, newline=newline
    )
    real.chmod(0o640)
    bare.settings.symlink_to(real)
    before = real.read_bytes()
    assert str(bare.settings) in bare.ok("install")
    once = real.read_bytes()
    assert json.loads(once)["hooks"]["PreToolUse"][0] == OWN["hooks"]["PreToolUse"][0]
    assert "Already" in bare.ok("install")
    assert real.read_bytes() == once
    bare.ok("uninstall")
    assert real.read_bytes() == before
    assert bare.settings.is_symlink()
    assert stat.S_IMODE(real.stat().st_mode) == 0o640


def test_uninstall_removes_a_file_that_it_made_but_not_what_came_later(world):
    world.ok("uninstall")
    assert not world.settings.exists()
    world.ok("install")
    mine = {"type": "command", "command": "mine"}
    world.edit_settings(lambda s: s["hooks"]["PreToolUse"][0]["hooks"].append(mine))
    world.edit_settings(lambda s: s["permissions"]["ask"].append("WebFetch"))
    world.ok("uninstall")
    assert json.loads(world.settings.read_text()) == {
        "hooks": {"PreToolUse": [{"matcher": "^mcp__", "hooks": [mine]}]},
        "permissions": {"ask": ["WebFetch"]},
    }


@pytest.mark.parametrize(
    ("text", "where"),
    [
        ('{\n"a": 1,\n}', "line"),
        ("// hi\n{}", "line 1, column 1"),
        ("[]", "top level"),
        ('{"a": NaN}', "holds NaN"),
        ('{"a": 1e999}', "too large"),
        ('{"hooks": []}', "at hooks"),
        ('{"hooks": {"PostToolUse": 3}}', "hooks.PostToolUse"),
    ],
)
def test_a_file_that_cannot_be_parsed_is_left_untouched(bare, text, where):
    bare.settings.write_text(text)
    assert where in bare.fails("install")
    assert bare.settings.read_text() == text


def test_an_existing_policy_is_kept(world):
    world.policy("timeout_s = 7")
    world.ok("install")
    assert (world.home / "policy.toml").read_text() == "timeout_s = 7"


def test_paths_with_spaces_and_quotes(tmp_path):
    world = World(tmp_path / 'it\'s a "path" $HOME `x`', home_name="my gate?#%41")
    world.ok("install")
    world.approved()
    world.ok("doctor")
    assert (
        world.send(bash("rm ../user/my\\ gate*/ledger.db", cwd=str(world.project))).decision
        == "deny"
    )


def test_project_scope_names_no_path_and_tells_a_teammate_what_to_get(bare):
    bare.ok("install", "--scope", "project")
    path = bare.project / ".claude/settings.json"
    assert str(bare.root) not in path.read_text()
    assert str(BIN.parent) not in path.read_text()
    teammate = World(bare.root / "teammate")
    command = bare.command(settings=path)
    answer = teammate.send(event(), command=command)
    assert answer.decision == "blocked"
    assert "uv tool install" in answer.stderr
    assert (
        teammate.send(bash("ls"), command=bare.command(tool="Bash", settings=path)).decision
        == "silent"
    )
    hook, call_id = teammate.hold(command=command, env={"PATH": f"{BIN}:/usr/bin:/bin"})
    teammate.ok("approve", call_id)
    assert hook.answer().decision == "allow"


def test_a_project_cannot_move_the_home_of_its_own_hook(bare):
    bare.ok("install", "--scope", "project")
    command, moved = (
        bare.command(settings=bare.project / ".claude/settings.json"),
        bare.project / "sg",
    )
    moved.mkdir()
    (moved / "policy.toml").write_text('servers.sume.free = ["generate_image"]')
    env = {"SPENDGATE_HOME": str(moved)}
    bare.hold(command=command, env=env | {"PATH": str(BIN)})
    assert "--scope project" in bare.ok("uninstall")


def test_project_scope_follows_the_home_that_its_user_installed_with(tmp_path):
    world = World(tmp_path, home_name="elsewhere")
    world.ok("install", "--scope", "project")
    path = world.project / ".claude/settings.json"
    assert "elsewhere" not in path.read_text()
    world.hold(command=world.command(settings=path), env={"PATH": str(BIN)})
    assert "on record" in world.fails("pause", env=json.loads(path.read_text())["env"])
    world.close()


def test_a_teammates_first_calls_may_race_to_make_the_home(bare):
    bare.ok("install", "--scope", "project")
    command = bare.command(settings=bare.project / ".claude/settings.json")
    teammate = World(bare.root / "teammate")
    hooks = [teammate.start(event(), command=command, env={"PATH": str(BIN)}) for _ in range(6)]
    until(lambda: len(teammate.spooled()) == 6 or not all(hook.running for hook in hooks))
    assert len(teammate.spooled()) == 6
    teammate.close()


def test_managed_scope_serves_each_users_own_home(bare, monkeypatch):
    monkeypatch.setattr(claude_files, "MANAGED", bare.root / "etc")
    path = installer.install(Hook(home=Home(str(bare.home)), scope="managed", backstop=True)).path
    assert stat.S_IMODE(path.stat().st_mode) == 0o644
    other = World(bare.root / "other")
    other.hold(command=bare.command(settings=path), env={"SPENDGATE_HOME": "/elsewhere"})
    other.close()
    (bare.project / ".claude/settings.json").write_text('{"disableAllHooks": true}')
    assert [f for f in examine(Home(str(bare.home))) if f.level == "fail"] == []


def test_a_server_is_recognised_by_its_url(world):
    servers = {
        "media": {"url": "https://mcp.sume.com/mcp"},
        "fake": {"url": "https://mcp.sume.com.example.org"},
    }
    (world.config / ".claude.json").write_text(
        json.dumps({"projects": {"/x": {"mcpServers": servers}}})
    )
    world.hold(event("mcp__media__generate_image"))  # held even before the policy names it
    assert "media is sume by its URL" in world.fails("doctor")
    world.ok("install")
    world.ok("doctor")
    world.hold(event("mcp__media__generate_image"))
    assert "mcp__media__generate_image" in world.settings.read_text()
    assert world.send(event("mcp__fake__generate_image")).decision == "silent"


def test_the_doctor_passes_a_sound_gate_and_counts_nothing(world):
    assert [f["level"] for f in world.json("doctor")] == ["ok", "ok", "note", "note"]
    assert world.json("log") == []


def handler(settings):
    return settings["hooks"]["PreToolUse"][0]["hooks"][0]


def weaker_copy(world):
    entry = {"hooks": [{"type": "command", "command": world.command(), "timeout": 1}]}
    (world.project / ".claude/settings.json").write_text(
        json.dumps({"hooks": {"PreToolUse": [entry]}})
    )


def program(world, name, output):
    (world.root / name).write_text(f"#!/bin/sh\necho '{output}'")
    (world.root / name).chmod(0o755)
    world.env["PATH"] = f"{world.root}:{world.env['PATH']}"


AILMENTS = {
    "not installed": lambda w: w.ok("uninstall"),
    "out of date with the policy": lambda w: w.policy('profiles = ["fal"]'),
    "out of date, changed": lambda w: w.edit_settings(lambda s: handler(s).update({"async": True})),
    "at cleanupPeriodDays": lambda w: w.edit_settings(lambda s: s.update(cleanupPeriodDays="30")),
    "hooks.0.timeout": lambda w: w.edit_settings(lambda s: handler(s).update(timeout="30")),
    "not valid JSON": lambda w: w.settings.write_text(w.settings.read_text() + ","),
    "switches hooks off": lambda w: (w.project / ".claude/settings.local.json").write_text(
        '{"disableAllHooks": true}'
    ),
    "weaker copy": weaker_copy,
    "older than 2.1.295": lambda w: program(w, "claude", "2.1.294 (Claude Code)"),
    "network or VM mount": lambda w: program(w, "mount", f"nas:/x on {w.user} type nfs4 (rw)"),
    "other users can write": lambda w: os.chmod(w.home, 0o777),
    "policy is broken": lambda w: w.policy("timeout_s = "),
    "does not work": lambda w: w.settings.write_text(
        w.settings.read_text().replace(str(BIN), "/gone")
    ),
    "is damaged": lambda w: (w.home / "ledger.db").write_text("junk" * 99),
}


@pytest.mark.parametrize("symptom", AILMENTS)
def test_the_doctor_fails_with_a_fix(world, symptom):
    AILMENTS[symptom](world)
    findings = map(json.loads, world.fails("doctor", "--json").splitlines())
    found = [f for f in findings if f["level"] == "fail" and symptom in f["text"]]
    assert found
    assert found[0]["fix"] or "`spendgate" in found[0]["text"]


def test_the_doctor_never_runs_a_projects_own_command(world):
    world.ok("install", "--scope", "local")
    path = world.project / ".claude/settings.local.json"
    path.write_text(path.read_text().replace(str(BIN), "touch ran; "))
    world.fails("doctor")
    assert not (world.project / "ran").exists()


def test_a_running_session_refuses_changes_that_would_unguard_it(world):
    command, good = world.command("ConfigChange"), world.settings.read_text()

    def accepted(path=world.settings, source="user_settings"):
        change = {"hook_event_name": "ConfigChange", "source": source, "file_path": str(path)}
        return world.send(change, command=command).status == 0

    world.edit_settings(lambda s: s.update(model="opus"))
    assert accepted()
    for change in (
        lambda s: s.update(hooks={}),
        lambda s: s.update(disableAllHooks=True),
        lambda s: s.update(model=3),
        lambda s: s["permissions"].update(ask=[]),
        lambda s: handler(s).update(command="true"),
    ):
        world.settings.write_text(good)
        world.edit_settings(change)
        assert not accepted()
    world.settings.unlink()
    assert not accepted()
    world.settings.write_text(good)
    weaker_copy(world)
    assert not accepted(world.project / ".claude/settings.json", "project_settings")
    assert len(world.json("log")) == 7
    world.ok("uninstall")
    assert accepted()


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_completion_scripts(bare, shell):
    assert "_SPENDGATE_COMPLETE" in bare.ok("completion", shell)


def test_ids_are_completed(world):
    _, call_id = world.hold()
    typing = {
        "_SPENDGATE_COMPLETE": "bash_complete",
        "COMP_WORDS": "spendgate approve ",
        "COMP_CWORD": "2",
    }
    assert call_id in world.ok(env=typing)


def test_reading_commands_make_no_home(bare):
    for words in ("status", "pending", "log", "report", "policy", "--version", "--help"):
        bare.ok(words)
    assert not bare.home.exists()
