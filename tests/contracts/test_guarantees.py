"""One test for each promise in docs/guarantees.md that no fault or guard test is about."""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest

from spendgate_hook.core.rules import TIMEOUT
from spendgate_hook.core.states import IllegalChange
from spendgate_hook.gate.rulings import rule_on
from support.office import request
from support.world import after, bash, event, paid, until

GENEROUS = '[auto_approve]\ntools = ["generate_image"]\nmax_usd = 9\n'


def run_first(world, code, name="PreToolUse"):
    """Return the installed command, with some Python run before the hook."""
    return world.command(name).replace("from spendgate_hook", f"{code}; from spendgate_hook", 1)


def seconds_later(seconds):
    return f"import time; t = time.time_ns; time.time_ns = lambda: t() + {seconds} * 10**9"


def permission_request(call):
    fields = {name: value for name, value in call.items() if name != "tool_use_id"}
    return {**fields, "hook_event_name": "PermissionRequest"}


@pytest.mark.parametrize(
    "sabotage",
    [
        "import os; os.path.realpath = None",
        "import hashlib; hashlib.sha256 = None",
        "import _sqlite3; _sqlite3.connect = None",
        "import os; os.mkfifo = None",
        "import select; select.poll = None",
    ],
    ids=["reading", "describing", "opening", "admitting", "waiting"],
)
def test_an_internal_error_denies_the_call(world, sabotage):
    answer = world.send(bash("sume run m --max-usd 1"), command=run_first(world, sabotage))
    assert answer.decision == "deny"
    assert "Internal error" in answer.stderr


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_an_approval_is_synced_to_disk_before_the_hook_answers(world):
    world.policy(GENEROUS)
    trace = world.root / "trace"
    command = f'exec strace -fy -e trace=fsync,fdatasync,write,pwrite64 -o {trace} sh -c "$HOOK"'
    # With another connection open, closing makes no checkpoint that would sync in its place.
    with closing(sqlite3.connect(world.home / "ledger.db")) as other:
        other.execute("SELECT count(*) FROM calls").fetchall()
        world.send(event())
        answer = world.send(event(), command=command, env={"HOOK": world.command()})
    assert answer.decision == "allow"
    before_answer = trace.read_text().partition("hookSpecificOutput")[0].splitlines()
    assert "sync(" in [line for line in before_answer if "ledger.db-wal" in line][-1]


def test_a_lost_change_never_sends_the_original_cap(world):
    hook, call_id = world.hold(event(arguments=paid(2)))
    os.kill(hook.python_pid(), signal.SIGSTOP)
    world.ok("approve", call_id, "--cap", "0.5")
    (world.home / f"run/{call_id}.edit").write_text(json.dumps({"arguments": paid(2)}))
    os.kill(hook.python_pid(), signal.SIGCONT)
    answer = hook.answer()
    assert answer.decision == "deny"
    assert "updatedInput" not in answer.output


def test_the_months_limit_counts_its_other_days(world):
    world.policy(GENEROUS + "[limits]\nmonth_usd = 1")

    def on_day(month, day):
        shift = round(time.mktime((2030, month, day, 12, 0, 0, 0, 0, -1)) - time.time())
        return world.send(event(), command=run_first(world, seconds_later(shift))).decision

    days = [(1, 1), (1, 31), (1, 15), (2, 1)]
    assert [on_day(*day) for day in days] == ["allow", "allow", "deny", "allow"]


@pytest.mark.parametrize(("seconds", "stands"), [(30, True), (61, False), (-3600, False)])
def test_an_approval_answers_a_prompt_for_one_minute(world, seconds, stands):
    call = event()
    world.approved(call)
    command = run_first(world, seconds_later(seconds), "PermissionRequest")
    assert bool(world.send(permission_request(call), command=command).output) is stands


def test_an_old_approval_does_not_let_the_same_call_through_again(world):
    call = event()
    world.approved(call)
    assert world.send(call, command=run_first(world, seconds_later(61))).decision == "deny"


def test_the_hook_does_not_wait_for_the_notifier(world):
    release = world.root / "release"
    os.mkfifo(release)
    script = f"touch {world.root}/started; read line < {release}"
    world.policy(f"notify = {json.dumps(['sh', '-c', script])}")
    hook, call_id = world.hold()
    until((world.root / "started").exists)
    world.ok("approve", call_id)
    assert hook.answer().decision == "allow"
    release.write_text("\n")  # only now can the notifier end


def test_a_denial_that_cannot_be_written_anywhere_is_still_a_denial(world):
    shutil.rmtree(world.home)
    assert world.send(event()).decision == "deny"
    assert not world.home.exists()


def test_a_reply_that_cannot_be_kept_anywhere_is_reported_to_the_user(world):
    call = event()
    world.approved(call)
    shutil.rmtree(world.home)
    assert "could not record" in json.loads(world.send(after(call, {})).stdout)["systemMessage"]


def test_a_guarded_agent_may_read_and_run_the_listed_commands(world):
    marker = json.loads(world.settings.read_text())["env"]
    call_id = world.approved()
    for words in ("status", "pending", "log", f"show {call_id}", "report", "verify", "policy"):
        world.ok(*words.split(), env=marker)
    assert len(world.json("log")) == 1


def test_a_script_cannot_operate_the_gate_through_its_python_package(world):
    marker = json.loads(world.settings.read_text())["env"]
    script = "from spendgate.desk.desk import Desk; from spendgate_hook.home import Home; "
    script += "Desk(Home.from_environment()).pause()"
    done = subprocess.run(
        [world.bin / "python", "-c", script], env=world.env | marker, capture_output=True, text=True
    )
    assert "attempt is on record" in done.stderr
    assert not world.json("status")[0]["paused"]


def test_ones_own_server_is_blocked_even_if_the_hook_has_never_been_able_to_start(bare):
    bare.home.mkdir()
    bare.policy('[servers.acme]\npaid = ["render"]')
    bare.ok("install")
    broken = bare.command().replace(str(bare.bin), "/gone")
    assert bare.send(event("mcp__acme__render", {}), command=broken).decision == "blocked"
    assert bare.send(event("mcp__github__search", {}), command=broken).decision == "silent"


def test_an_unreadable_prompt_is_never_answered_with_an_approval(world):
    call = event("brand_new", {})
    world.approved(call)
    assert world.send(permission_request(call) | {"tool_input": [1]}).output == {}
    assert world.send(permission_request(call)).output


def test_an_unknown_tool_that_was_changed_and_names_an_earlier_job_is_not_free(office):
    for sent in ({"take": 1}, {"take": 2}):
        asked = request("brand_new", {"take": 1})
        office.approved(asked)
        call = office.ran(asked.but(arguments=sent), job="job_1")
    assert (call.flag, call.billed) == ("changed", None)


def test_a_call_gets_one_verdict(office):
    call = office.approved(request())
    with pytest.raises(IllegalChange), office.ledger.transaction():
        rule_on(office.ledger, call, TIMEOUT)
