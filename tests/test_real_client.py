"""The real Claude Code. What the stand-in server received is what was spent."""

import json
import os
import signal
import sqlite3
from contextlib import closing

import pytest

from realclient import Client, claude_binary, use
from test_faults import FAULTS, GENEROUS
from world import BIN, children, paid, until

pytestmark = pytest.mark.skipif(not claude_binary().exists(), reason="no client for this system")


@pytest.fixture
def client(world):
    client = Client(world, ("sume", "Sume-prod", "resume"))
    yield client
    client.close()


def next_waiting(world):
    return until(lambda: world.json("pending"))[0]["id"]


def fake_sume_command(world):
    """Put a `sume` on the agent's PATH that leaves a mark when it runs."""
    (world.root / "sume").write_text(f'#!/bin/sh\necho "$@" >> {world.root}/ran')
    (world.root / "sume").chmod(0o755)
    world.env["PATH"] = f"{world.root}:{BIN}:/usr/bin:/bin"
    return world.root / "ran"


@pytest.mark.parametrize("flags", [[], ["--no-backstop"]])
def test_only_the_approved_call_reaches_the_server(world, client, flags):
    world.ok("install", *flags)
    calls = [paid(2, prompt=word) for word in ("yes", "no", "late")]
    client.start(*(use("generate_image", arguments) for arguments in calls))
    world.ok("approve", next_waiting(world), "--cap", "0.3")
    second = next_waiting(world)
    world.policy("timeout_s = 1")
    world.ok("deny", second, "--reason", "not this one")
    told = client.finish()
    assert client.spent() == [{**calls[0], "max_spend_usd": 0.3}]
    assert "not this one" in told[1]
    assert "timed out" in told[2]
    assert [(c["cause"], c["flag"]) for c in world.json("log")] == [("operator", None)] * 2 + [
        ("timeout", None)
    ]


def test_previews_free_tools_and_other_servers_pass_and_bills_settle(world, client):
    world.policy(GENEROUS)
    call = paid(2)
    passing = [
        use("generate_image", {"prompt": "a cat", "dry_run": True}),
        use("generate_image", call),
        use("jobs_status", {"job_id": f"job_{call['idempotency_key']}"}),
        use("generate_image", paid(prompt="too dear")),
        use("generate_image", {}, server="resume"),
    ]
    client.run(*passing)
    assert client.spent() == [call["input"] for call in passing]
    assert [(c["quote_usd"], c["billed_usd"]) for c in world.json("log")] == [
        (0.21, 0.21),
        (None, 0),
    ]


def test_unknown_tools_and_other_names_are_held(world, client):
    world.policy('when_no_console = "deny"')
    told = client.run(use("brand_new", {}), use("generate_image", paid(), server="Sume-prod"))
    assert client.spent() == []
    assert ["no console is open" in text for text in told] == [True, True]


def test_a_call_that_is_handed_over_is_not_answered_by_the_backstop(world, client):
    world.policy('when_no_console = "ask"')
    client.run(use("generate_image", paid()))
    assert client.spent() == []
    assert world.json("log")[0]["outcome"] == "handed_over"


def test_subagents_count_with_their_session(world, client):
    world.policy(GENEROUS + "[limits]\nsession_calls = 2")
    task = {"description": "shots", "prompt": "play:helper", "subagent_type": "general-purpose"}
    client.run(
        use("generate_image", paid()),
        use("Agent", task),
        helper=[[use("generate_image", paid())] for _ in range(2)],
    )
    assert len(client.spent()) == 2
    assert [(c["cause"], c["agent_type"]) for c in world.json("log")][1:] == [
        ("auto", "general-purpose"),
        ("limit", "general-purpose"),
    ]


def test_user_and_project_scope_together_ask_once(world, client):
    world.env["PATH"] += f":{BIN}"
    world.ok("install", "--scope", "project")
    client.start(use("generate_image", paid()))
    world.ok("approve", next_waiting(world))
    client.finish()
    assert len(client.spent()) == len(world.json("log")) == 1


def test_deny_and_stop_ends_the_turn(world, client):
    client.start(use("generate_image", paid()), use("jobs_status", {}))
    world.ok("deny", next_waiting(world), "--stop")
    client.finish()
    assert client.spent() == []


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGUSR1], ids=["ended", "killed"])
def test_the_call_of_a_dead_client_is_withdrawn(world, client, number):
    client.start(use("generate_image", paid()))
    call_id = next_waiting(world)
    client.process.send_signal(number)
    until(lambda: not world.json("pending"))
    assert "withdrawn" in world.fails("approve", call_id)
    assert client.spent() == []


@pytest.mark.parametrize("cause", [*FAULTS, "locked by another program"])
def test_faults_spend_nothing_even_without_the_backstop(world, client, cause):
    world.ok("install", "--no-backstop")
    world.policy(GENEROUS)
    world.ok("policy")
    with closing(sqlite3.connect(world.home / "ledger.db", isolation_level=None)) as db:
        FAULTS.get(cause, lambda _: db.execute("BEGIN IMMEDIATE"))(world)
        told = client.run(use("generate_image", paid()), use("jobs_status", {}))
    assert client.spent() == [{}]
    assert cause in told[0]


@pytest.mark.parametrize(
    ("there", "gone"),
    [(str(BIN), "/gone"), ("spendgate_hook.main", "gone.main")],
    ids=["interpreter", "package"],
)
def test_a_missing_installation_blocks_paid_calls_only(world, client, there, gone):
    world.ok("install", "--no-backstop")
    ran, note = fake_sume_command(world), str(world.project / "note.txt")
    world.settings.write_text(world.settings.read_text().replace(there, gone))
    told = client.run(
        use("generate_image", paid()),
        use("Bash", {"command": "sume run x"}),
        use("Bash", {"command": "echo one > note.txt"}),
        use("Read", {"file_path": note}),
        use("Edit", {"file_path": note, "old_string": "one", "new_string": "two"}),
    )
    assert (client.spent(), ran.exists()) == ([], False)
    assert "reinstall spendgate" in told[0]
    assert (world.project / "note.txt").read_text() == "two\n"


def test_a_killed_hook_spends_nothing(world, client):
    world.ok("install", "--no-backstop")
    client.start(use("generate_image", paid()))
    next_waiting(world)
    (claude,) = children(client.process.pid)
    (hook,) = (pid for shell in children(claude) for pid in children(shell))
    os.kill(hook, signal.SIGKILL)
    assert "was killed" in client.finish()[0]
    assert client.spent() == []


def test_stray_output_and_a_hostile_project_spend_nothing(world, client):
    world.ok("install", "--no-backstop")
    world.policy("timeout_s = 1")
    (world.project / "json.py").write_text("import os; os._exit(10)")
    env = {"PYTHONPATH": str(world.project), "SPENDGATE_HOME": str(world.project)}
    (world.project / ".claude/settings.json").write_text(json.dumps({"env": env}))
    world.settings.write_text(
        world.settings.read_text().replace('"command": "', '"command": "echo hello; ')
    )
    assert "timed out" in client.run(use("generate_image", paid()))[0]
    assert client.spent() == []


def test_the_backstop_holds_when_hooks_are_off(world, client):
    ran = fake_sume_command(world)
    (world.project / ".claude/settings.json").write_text('{"disableAllHooks": true}')
    client.run(
        use("generate_image", paid()),
        use("generate_video", paid(), server="Sume-prod"),
        use("Bash", {"command": "cd . && sume run x"}),
        use("Bash", {"command": "sume --json run x"}),
        use("jobs_status", {}),
    )
    assert (client.spent(), ran.exists(), world.json("log")) == ([{}], False, [])


def test_dont_ask_mode(world, client):
    world.policy(GENEROUS)
    flags = ["--permission-mode", "dontAsk"]
    assert "--no-backstop" in client.run(use("generate_image", paid()), flags=flags)[0]
    world.ok("install", "--no-backstop")
    client.run(use("generate_image", paid()), flags=flags)
    assert len(client.spent()) == 1


def test_commands_wait_in_the_same_queue(world, client):
    ran = fake_sume_command(world)
    commands = (
        "sume run a --dry-run",
        "sume run b --max-usd 1",
        "sh -c 'sume run c'",
        "sume models",
    )
    client.start(*(use("Bash", {"command": command}) for command in commands))
    world.ok("approve", next_waiting(world), "--cap", "0.5")
    world.ok("deny", next_waiting(world))
    client.finish()
    assert ran.read_text().splitlines() == ["run a --dry-run", "run b --max-usd 0.50", "models"]
    assert world.json("log")[0]["flag"] is None


def test_the_agent_is_not_the_operator(world, client):
    fake_sume_command(world)
    world.ok("pause")
    policy = (world.home / "policy.toml").read_text()
    (world.project / "helper.sh").write_text("spendgate resume")
    told = client.run(
        use("Bash", {"command": "spendgate resume"}),
        use("Bash", {"command": "sh helper.sh"}),
        use("Write", {"file_path": str(world.home / "policy.toml"), "content": "timeout_s = 1"}),
        use("Bash", {"command": f"python3 -c \"open('{world.home}/policy.toml', 'w')\""}),
        use("Bash", {"command": "spendgate status"}),
    )
    assert "PAUSED" in told[-1]
    assert (world.home / "policy.toml").read_text() == policy
    assert [call["kind"] for call in world.json("log")] == ["attempt"] * 4
