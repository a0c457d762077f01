"""A call as it arrives: its record, who may answer it, and its twins."""

import os
import shutil
import stat
from contextlib import closing

import pytest

from spendgate_hook.core.call import new_call
from spendgate_hook.core.errors import GateError
from spendgate_hook.core.history import Notice
from spendgate_hook.core.rules import Rule, denial
from spendgate_hook.core.states import Cause
from spendgate_hook.gate.gate import Gate, set_up
from spendgate_hook.store.pipes import CONSOLE
from support.office import AUTO, costing, request, usd
from support.world import paid


def claims(office, asked):
    return office.gate.claim(asked, office.charge(asked))


def test_the_record_says_who_asked_for_what_and_holds_no_secret(office):
    arguments = paid(2, api_key="hush", idempotency_key="k1")
    asked = request(arguments=arguments, agent_id="a1", agent_type="Explore")
    office.ask(asked)
    call = office.ledger.call(asked.id)
    assert (call.project, call.agent_id, call.agent_type) == ("/srv/shop", "a1", "Explore")
    assert (call.profile, call.label, call.cap) == ("sume", "generate_image", usd(2))
    assert "k1" in call.key
    assert "a cat" in call.arguments
    assert "hush" not in call.arguments
    assert office.ledger.latest(Notice.POLICY)


@pytest.mark.parametrize(
    ("mode", "console_open", "can_prompt", "expected"),
    [
        ("wait", False, True, ("waiting", None, None)),
        ("deny", True, True, ("waiting", None, None)),
        ("deny", False, True, ("denied", "no_console", "rule:when_no_console")),
        ("ask", False, True, ("handed_over", "no_console", "rule:when_no_console")),
        ("ask", False, False, ("denied", "no_console", "rule:when_no_console")),
    ],
)
def test_who_answers(office, mode, console_open, can_prompt, expected):
    office.set_policy(f'when_no_console = "{mode}"')
    with open(office.gate.pipes.hold(CONSOLE if console_open else "other")):
        call = office.ask(request(can_prompt=can_prompt)).call
    assert (call.outcome, call.cause, call.decided_by) == expected


def test_the_hosts_veto_comes_before_a_standing_approval(office):
    office.set_policy(AUTO)
    veto = denial(Cause.RULE, Rule.VETO, "It would be refused.")
    assert office.ask(request(veto=veto)).call.decided_by == Rule.VETO


def test_an_automatic_approval_sends_the_call_as_it_is(office):
    office.set_policy(AUTO)
    verdict = office.ask(asked := request())
    assert (verdict.call.decided_by, verdict.arguments) == ("rule:auto_approve", asked.arguments)


def test_two_copies_of_a_hook_wait_as_one_call(office):
    office.ask(asked := request())
    with closing(office.gate.admit(asked, office.charge(asked), office.policy)) as twin:
        office.desk.approve(asked.id)
        assert twin.poll() == office.tickets[asked.id].poll()
    assert office.gate.usage("s").session.calls == 1


def test_a_late_copy_shares_a_denial(office):
    denied = office.desk.deny(office.ask(asked := request()).call.id)
    assert office.ask(asked).call == denied


@pytest.mark.parametrize(
    ("seconds", "outcome"),
    [(0, "approved"), (59.999, "approved"), (60, "denied"), (-0.001, "denied")],
)
def test_a_late_copy_shares_an_approval_for_a_minute_after_the_verdict(office, seconds, outcome):
    office.ask(asked := request())
    office.pass_time(30)
    office.desk.approve(asked.id)
    office.pass_time(seconds)
    assert office.ask(asked).call.outcome == outcome


@pytest.mark.parametrize("other", [{"arguments": paid(9)}, {"tool": "mcp__sume__generate_video"}])
def test_an_id_cannot_carry_its_approval_to_another_call(office, other):
    approved = office.approved(asked := request())
    assert office.ask(asked.but(**other)).call.decided_by == Rule.REUSED_ID
    assert office.ledger.call(asked.id) == approved


def test_an_approval_is_not_shared_once_it_has_run(office):
    office.bought(asked := request())
    assert office.ask(asked).call.decided_by == Rule.REUSED_ID


def test_an_approval_with_changes_is_not_shared(office):
    office.ask(asked := costing(2))
    office.desk.approve(asked.id, paid(1))
    assert office.ask(asked).call.decided_by == Rule.REUSED_ID


def test_an_approval_answers_one_permission_prompt_for_just_that_call(office):
    office.set_policy(AUTO)
    office.ask(asked := request())
    assert not claims(office, asked.but(session_id="other"))
    assert not claims(office, asked.but(arguments=paid(9)))
    assert claims(office, asked)
    assert not claims(office, asked)


def test_a_stale_approval_answers_no_prompt(office):
    office.approved(asked := request())
    office.pass_time(60)
    assert not claims(office, asked)


def test_a_rehearsal_leaves_no_trace(office):
    office.gate.rehearse(request())
    assert office.ledger.head()[0] == 0
    assert office.files() == []


def test_a_rehearsal_finds_a_spool_that_cannot_be_written(office):
    os.rmdir(office.home.spool)
    os.mkfifo(office.home.spool)
    with pytest.raises(GateError, match="should be a folder"):
        office.gate.rehearse(request())


def test_a_home_is_private_and_setting_it_up_again_keeps_its_ledger(office):
    call = office.approved(request())
    set_up(office.home)
    with closing(Gate(office.home)) as gate:
        assert gate.ledger.call(call.id) == call
    assert os.path.exists(office.home.had_ledger)
    for path in (office.home.path, office.home.ledger):
        assert not os.stat(path).st_mode & (stat.S_IRWXG | stat.S_IRWXO)


@pytest.mark.parametrize(("lost", "remove"), [("spool", os.rmdir), ("zone", os.unlink)])
def test_setting_up_again_puts_back_what_was_lost(office, lost, remove):
    path = getattr(office.home, lost)
    remove(path)
    set_up(office.home)
    assert os.path.exists(path)


def test_a_gate_makes_neither_a_lost_ledger_nor_a_lost_home_anew(office):
    os.unlink(office.home.ledger)
    with pytest.raises(GateError, match=r"ledger .* is missing"):
        Gate(office.home)
    shutil.rmtree(office.home.path)
    with pytest.raises(GateError, match=r"folder .* is missing"):
        Gate(office.home)


@pytest.mark.parametrize(
    ("tool", "label"),
    [("mcp__sume__jobs_status", "jobs_status"), ("Bash", "Bash"), ("", "unreadable")],
)
def test_a_call_without_a_charge_is_named_after_its_tool_and_counts_as_nothing(tool, label):
    call = new_call(request().but(tool=tool), None, None)
    assert (call.label, call.units) == (label, 0)


def test_a_link_to_a_servers_own_result_is_masked_on_record(office):
    path = "renders/out.png"
    own, other = (
        office.ask(request(arguments=paid(image=f"https://{host}/{path}"))).call
        for host in ("media.sume.com", "example.org")
    )
    assert path not in own.arguments
    assert path in other.arguments


def test_a_gate_takes_the_homes_time_zone_over_its_own(office, monkeypatch):
    zone = os.environ["TZ"]
    monkeypatch.setenv("TZ", "EAST-14")
    Gate(office.home).close()
    assert os.environ["TZ"] == zone


def test_a_rehearsal_finds_a_ledger_that_cannot_take_a_call(office):
    office.ledger.db.rows("DROP TABLE calls")
    with pytest.raises(GateError):
        office.gate.rehearse(request())
