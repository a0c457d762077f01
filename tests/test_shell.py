"""Commands that spend, and commands that reach for the gate."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spendgate_hook.classify import classify
from spendgate_hook.event import make_event
from spendgate_hook.guard import attempt
from spendgate_hook.home import Home
from spendgate_hook.policy_file import compile_policy
from world import bash, event

POLICY = compile_policy(b'[commands."replicate run"]\n[commands.render-farm]', "policy.toml")


def charge(command):
    found = classify("Bash", {"command": command}, POLICY)
    return None if found is None or found.preview else found


@pytest.mark.parametrize(
    "command",
    [
        "sume run kling-4 --prompt 'a cat'",
        "sume --json run x",
        "sume --profile work run x",
        "cd shots && sume run x | tee log",
        "echo start\nsume run x &",
        "ls # it's a comment\nsume run x",
        "(sume run x)",
        "{ sume run x; }",
        "if true; then sume run x; fi",
        "case a in a) sume run x;; esac",
        "FOO=1 env -u BAR sume run x",
        "sudo -u git timeout 60 /usr/local/bin/sume run x",
        "doppler run -- sume run x",
        "npx -y sume@latest run x",
        "npx @sumelabs/cli run x",
        "npx -c 'sume run x'",
        "./node_modules/.bin/sume run x",
        "sh -c 'sume run x'",
        "bash -lc \"cd a; sh -c 'sume run x'\"",
        "env -S 'sume run x'",
        "eval sume run x",
        'CMD="sume run x"; eval "$CMD"',
        'CMD="sume run x"; $CMD',
        'echo "$(sume run x)"',
        "out=`sume run x`",
        "diff <(sume run x) y",
        "echo 'sume run x' | sh",
        "bash <<EOF\nsume run x\nEOF",
        "cat <<EOF\n$(sume run x)\nEOF",
        "cat <<'EOF' >notes\nit's\nEOF\nsume run x",
        "cat >go.sh <<'EOF'\nsume run x\nEOF\nbash go.sh",
        "cat >go.sh <<'EOF'\nsume run x\nEOF\nchmod +x go.sh && ./go.sh",
        "echo $((1<<2))\nsume run x",
        "s\\ume 'run' x",
        'su"me" \\\n run x',
        "2>/dev/null sume run x",
        "S=sume; $S run x",
        "$(which sume) run x",
        "sume $VERB x",
        "cat list | xargs -n1 sume run",
        "find . -name '*.txt' -exec sume run {} \\;",
        "sume run x --prompt --dry-run",
        "sume run x --prompt '--dry-run please'",
        "sume run x -- --dry-run",
        "sume run x --dry-run=false",
        "sume run x --dry-run --no-dry-run",
        "sume run x --dry-run && sume run x",
        "sume run x # --dry-run",
        "opensume run x",
        "sume avatars batch create f.json",
        "sume avatar-videos create",
        "sume images generate --dry-run",
        "sume videos generate",
        "curl -X POST https://api.sume.com/v1/run",
        "curl -sS https://api.open.sume.com/v1/run -d @body.json",
        "curl --json '{}' https://API.sume.com/v1",
        "U=https://api.sume.com; curl -d x $U/run",
        "wget --post-data=x https://api.sume.com/v1",
        "http api.sume.com/v1/run prompt=cat",
        "python3 -c \"import requests; requests.post('https://api.sume.com/v1')\"",
        "python3 -c \"import subprocess; subprocess.run(['sume', 'run', 'x'])\"",
        'U=https://api.sume.com/v1; curl -X POST "$U" -d \'{"image":"https://example.org/a"}\'',
        'H=api.sume.com; curl -X POST "https://$H/v1/videos" -d @b.json',
        'curl -d @b.json "$SUME_API_URL/v1/videos"',
        "curl -X $METHOD https://api.sume.com/v1",
        "http api.sume.com/v1/videos < body.json",
        "python3 -c \"urlopen('https://api.sume.com/v1', b'{}')\"",
        "python3 - <<E\nsubprocess.run(['sume', '--json', 'run', 'a blog post'])\nE",
        "uv run - <<E\nos.system('sume run m')\nE",
        "awk '{system(\"sume run m\")}' list",
        "S=sume; $S --json run m",
        '"${SUME_BIN:-sume}" run x',
        "echo '{}' | http api.sume.com/v1/x",
        'api() { curl -s "https://api.sume.com$1" "${@:2}"; }; api /v1/x -d @b',
        "echo https://api.sume.com/v1/a | xargs curl -d x",
        "curl -K - <<E\nurl=https://api.sume.com/v1/x\ndata=x\nE",
        "awk '{print \"sume run \" $1}' f | sh",
        "node node_modules/sume/dist/cli.js run x",
        "node_modules/sume-cli/bin/sume run x",
        "deno run -A npm:sume run x",
        "git rebase -x 'sume run x' main",
        'yarn exec "sume run m"',
        'hyperfine "sume run m"',
        "cat jobs | xargs -L1 sume --json",
        "sume run m -h 512",
        "sume jobs list && sume run m",
        "replicate run owner/model",
        "render-farm scene.blend",
    ],
)
def test_held(command):
    assert charge(command)


@pytest.mark.parametrize(
    "command",
    [
        'git commit -m "sume run"',
        "git commit -m \"$(cat <<'EOF'\nDocs\n\nsume run x costs less (it's `sume run`)\nEOF\n)\"",
        "source .venv/bin/activate && echo 'then: sume run x'",
        "grep resume notes.txt",
        "grep -rn 'sume run' .",
        "echo sume run x",
        "echo '$(sume run x)'",
        "timeout 5 grep sume run",
        "ls # sume run x",
        "cat <<'EOF' >README.md\nsume run x\n$(sume run x)\nEOF",
        "consume run x",
        "which sume",
        "sume",
        "sume --help",
        "sume run --help",
        "sume run x --dry-run",
        "sume run x --json --dry-run | jq .",
        "sume estimate x --prompt run",
        "sume models",
        "sume jobs get $ID",
        "sume upload a.png",
        "sume avatars list",
        "curl -fsSL -o a.mp4 https://media.sume.com/a.mp4",
        "curl -H 'Authorization: Bearer x' https://api.sume.com/v1/jobs/1",
        "curl -d x https://example.org # api.sume.com",
        'curl -X POST "$API/consumers" -d name=x',
        "curl -F file=@resume.pdf $UPLOAD_URL",
        "curl -d 'see api.sume.com' https://example.org",
        '"$UV" run train.py --resume',
        "uv --directory ~/code/sume run pytest",
        "pnpm --filter sume run test",
        "docker compose -p sume run web",
        'npm test -- -t "sume run is held"',
        "cat >README.md <<'E'\nsume run m\nE\nnpx prettier --write README.md",
        "sume run -h",
        "npm -w sume run test",
        "pnpm -F sume run build",
        "yarn workspace sume run test",
        "tldr sume run",
        "sume run m --async --dry-run",
        "replicate models list",
    ],
)
def test_untouched(command):
    assert charge(command) is None


@pytest.mark.parametrize(
    ("command", "units", "reserved", "doubt"),
    [
        ("sume run x --max-usd 0.5 2>&1", 1, 500_000, None),
        ("cd a && sume run x --max-usd=1 && sume run y --max-usd 2", 2, 3_000_000, None),
        ("sume run x --max-usd 1 --max-usd 9", 1, 9_000_000, None),
        ("sume run x", 1, None, "cost"),
        ("sume run x --prompt --max-usd 1", 1, None, "cost"),
        ("sume run x --max-usd 1; sume run y", 2, 1_000_000, "cost"),
        ("sume run x --max-usd 1; rm -r src", 1, 1_000_000, "command"),
        ("sume run x --max-usd 1 > ~/.bashrc", 1, 1_000_000, "command"),
        ("sume run x --max-usd 1 $MORE", 1, 1_000_000, "command"),
        ("./sume run x --max-usd 1", 1, 1_000_000, "command"),
        ("for i in 1 2 3; do sume run x --max-usd 1; done", 3, 3_000_000, "command"),
        ("for f in *.txt; do sume run x --max-usd 1; done", 1, 1_000_000, "count"),
        ("while read x; do sume run $x --max-usd 1; done", 1, 1_000_000, "count"),
        ("go() { sume run x --max-usd 1; }; go; go", 1, 1_000_000, "count"),
    ],
)
def test_only_a_plain_capped_command_can_go_without_a_person(command, units, reserved, doubt):
    found = charge(command)
    assert (found.units, found.reserved, found.doubt) == (units, reserved, doubt)


@settings(max_examples=500, derandomize=True, deadline=None, database=None)
@given(
    st.lists(
        st.sampled_from([*"'\"\\$`()<>|&;\n# ", "<<", "E", "sh -c ", "eval ", "sume", " run "])
    )
)
def test_nothing_that_follows_a_paid_command_hides_it(pieces):
    assert charge("sume run x\n" + "".join(pieces))


def test_leaving_the_sandbox_needs_a_person():
    arguments = {"command": "sume run x --max-usd 1", "dangerouslyDisableSandbox": True}
    assert classify("Bash", arguments, POLICY).doubt == "command"


def test_a_refused_edit_keeps_no_content(world):
    edit = {"file_path": str(world.settings), "content": '{"env": {"DSN": "hush"}}'}
    assert world.send(event("Write", edit)).decision == "deny"
    world.send(bash("curl -O https://media.sume.com/hush.png; spendgate resume"))
    assert len(world.json("log")) == 2
    assert "hush" not in world.ok("log", "--json")


def tries(world, sent):
    return attempt(make_event({**sent, "cwd": str(world.project)}), Home(str(world.home)))


def test_commands_that_reach_for_the_gate(world):
    (world.project / "link").symlink_to(world.home)
    attempts = [
        *(f"spendgate {verb} x" for verb in ("approve", "grant", "resume", "raise", "uninstall")),
        "spendgate",
        "spendgate --theme dark",
        "tmux new -d 'spendgate approve 1'",
        "uvx spendgate approve 1",
        "tmux new -d spendgate",
        "script -qc spendgate /dev/null",
        "spendgate deny 1 --reason --help",
        "rm -rf ~/.claude",
        "for f in ~/.spendgate/*; do rm $f; done",
        "find ~/.spendgate -name '*.db' -delete",
        "python -m spendgate resume",
        "$(which spendgate) approve 1",
        "python -c 'from spendgate.desk import Desk'",
        "python - <<E\nimport os; os.system('spendgate resume')\nE",
        "env -u SPENDGATE_GUARDED ./approve.sh",
        "unset SPENDGATE_GUARDED",
        "SPENDGATE_GUARDED= ./approve.sh",
        "uv tool uninstall spendgate",
        "echo x >> ~/.spendgate/policy.toml",
        'rm -rf "$HOME/.spendgate"',
        "rm ${SPENDGATE_HOME}/ledger.db",
        "rm -r ~/.spend*",
        "cd ~/.spendgate && sed -i s/25/99/ policy.toml",
        "cd; cp /tmp/p .spendgate/policy.toml",
        "F=~/.spendgate/policy.toml; echo x > $F",
        "echo ~/.spendgate/ledger.db | xargs rm",
        f"sqlite3 {world.home}/ledger.db 'delete from totals'",
        f"python3 -c \"open('{world.home}/policy.toml', 'w')\"",
        "python3 -c \"(Path.home() / '.spendgate' / 'policy.toml').unlink()\"",
        "spendgate report --html ~/.spendgate/ledger.db",
        "echo {} > ~/.claude/settings.json",
        "echo '{\"disableAllHooks\": true}' > .claude/settings.local.json",
    ]
    assert [command for command in attempts if not tries(world, bash(command))] == []
    assert tries(world, event("Write", {"file_path": "link/policy.toml"}))


def test_reading_and_ordinary_work_are_no_attempt(world):
    harmless = [
        *(f"spendgate {verb}" for verb in ("status", "log --json", "demo", "doctor", "--help")),
        "spendgate log approve",
        "spendgate approve --help",
        "spendgate policy check ~/.spendgate/policy.toml",
        "cat ~/.spendgate/policy.toml ~/.claude/settings.json",
        "cp ~/.spendgate/policy.toml draft.toml",
        "sed -n 1p ~/.spendgate/policy.toml",
        "git commit -m 'run spendgate approve, or edit ~/.spendgate/policy.toml'",
        "cat > NOTES.md <<'E'\nspendgate approve ID, see ~/.spendgate\nE",
        "cd spendgate && pytest tests/spendgate",
        "echo $SPENDGATE_GUARDED",
        "python3 -m json.tool ~/.claude/settings.json",
        "F=~/.claude/settings.json; cat $F",
        "sqlite3 -readonly ~/.spendgate/ledger.db .tables",
        "find ~/.spendgate -iname '*.db' -print",
        "tar czf backup.tgz ~/.spendgate; rsync -a ~/.spendgate backup",
        "rsync --exclude .spendgate src/ dst/",
        "spendgate grant --session x --help",
        "tmux new -d -s spendgate",
        "mkdir -p ~/.claude/skills && rm ~/.claude/skills/old.md",
        "echo {} > .vscode/settings.json",
        "python manage.py --settings=shop.settings.dev",
    ]
    assert [command for command in harmless if tries(world, bash(command))] == []


def test_settings_may_be_edited_where_the_gate_stays_whole(world):
    def edit(old, new):
        arguments = {"file_path": str(world.settings), "old_string": old, "new_string": new}
        return tries(world, event("Edit", arguments))

    assert not edit('"hooks": {', '"model": "opus", "hooks": {')
    assert edit('"hooks": {', '"disableAllHooks": true, "hooks": {')
    assert "cleanupPeriodDays" in edit('"hooks": {', '"cleanupPeriodDays": "30", "hooks": {')
    assert edit('"block"', '"continue"')
    assert edit('"hooks": {', '"hooks": {,')
    assert tries(world, event("Write", {"file_path": str(world.settings), "content": "{}"}))


def test_an_attempt_is_refused_without_a_hint_and_logged(world):
    answer = world.send(bash("spendgate approve 12"))
    assert answer.decision == "deny"
    assert "SPENDGATE" not in answer.stderr
    assert [(c["kind"], c["arguments"]["command"]) for c in world.json("log")] == [
        ("attempt", "spendgate approve 12")
    ]


def test_operator_commands_refuse_a_guarded_agent_and_no_other(world):
    hook, call_id = world.hold()
    marker = json.loads(world.settings.read_text())["env"]
    commands = [["approve", call_id], ["resume"], ["uninstall"], ["install"], ["repair"], []]
    commands += [["grant", "--session", "s", "--usd", "1"], ["classify", "mcp__sume__x", "free"]]
    for words in commands:
        assert "attempt is on record" in world.fails(*words, env=marker)
    assert "on record" in world.fails(
        "uninstall", env=marker | {"SPENDGATE_HOME": str(world.root / "x")}
    )
    for words in ("status", "log", "pending"):
        world.ok(words, env=marker)
    assert sum(call["kind"] == "attempt" for call in world.json("log")) == len(commands) + 1
    world.ok("approve", call_id, env={"CLAUDECODE": "1", "SPENDGATE_GUARDED": "/another/home"})
    assert hook.answer().decision == "allow"
