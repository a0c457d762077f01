"""A script's requests on the command line, and the name that each kind of figure keeps."""

import csv
from contextlib import closing

import pytest

from spendgate.desk import changes
from spendgate.view import costs
from spendgate_hook.core.call import new_call
from spendgate_hook.core.charge import Doubt
from spendgate_hook.core.history import Notice
from spendgate_hook.core.states import Step
from spendgate_hook.gate.notify import facts
from spendgate_hook.home import Home
from support.office import LOOP, Script, estimated, sent, usd
from support.world import bash


@pytest.fixture
def script(world):
    with closing(Script(Home(str(world.home)))) as opened:
        yield opened


def call_with(**fields):
    return new_call(sent(), None, None).but(**{"units": 1, **fields})


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"cap": 2, "estimate": 1, "reserved": 2}, "$2.00 cap"),
        ({"estimate": 1, "reserved": 1}, "$1.00 estimate"),
        ({"estimate": 1, "quote": 2, "reserved": 2}, "$2.00 quote"),
        ({"quote": 2, "reserved": 3}, "$3.00 price"),
        ({"estimate": 1, "reserved": 1, "billed": 2}, "$2.00 bill"),
        ({}, "cost unknown"),
    ],
)
def test_each_figure_keeps_its_name(fields, words):
    call = call_with(**{name: usd(amount) for name, amount in fields.items()})
    assert costs.cost(call) == words
    if call.billed is None:
        assert sorted(facts(call)["cost"].split()) == sorted(words.split())


def test_a_sum_with_an_estimate_is_one_and_unknown_is_not_zero():
    capped = call_with(cap=usd(2), reserved=usd(2))
    guessed = call_with(estimate=usd(1), reserved=usd(1))
    assert costs.total([capped, guessed, call_with()]) == "$3.00+ estimate"
    assert costs.total([call_with(), call_with()]) == "cost unknown"


def test_an_estimate_is_never_called_a_cap(world, script):
    call = script.send()
    outputs = [world.ok("pending"), world.ok("approve", call.id), world.ok("show", call.id)]
    outputs += [world.ok("log"), world.ok("report")]
    for output in outputs:
        assert "gpt-image-2" in output
        assert "estimate" in output or "$0.211 est." in output
    assert "cap" not in "".join([*outputs, world.ok("status")]).lower()


def test_exports_have_the_model_the_estimate_and_the_loop(world, script):
    script.send()
    expected = [("model", "gpt-image-2"), ("estimate_usd", 0.211), ("loop", LOOP)]
    for command in ("pending", "log"):
        (call,) = world.json(command)
        assert [(name, call[name]) for name, _ in expected] == expected
    heading, row = csv.reader(world.ok("log", "--csv").splitlines())
    assert row[heading.index("loop")] == LOOP
    assert len(world.json("log", "GPT-image")) == len(world.json("log", LOOP[:8])) == 1


def test_pending_gives_a_loop_one_card_and_json_each_request(world, script):
    script.burst(60)
    world.hold()
    text = world.ok("pending")
    assert text.count("denied in") == 2
    assert "24 more wait · 35 denied" in text
    assert len(text.splitlines()) < 35
    assert len(world.json("pending")) == 26


def test_session_calls_is_raised_only_on_request(world, script):
    first = script.send()
    reply = world.ok("approve", first.id, "--more", "40")
    assert "40 more, up to $8.44: 1 approved now" in reply
    assert "session_calls will stop the loop" in reply
    assert world.json("status")[0]["raised"] == []

    (result,) = world.json("approve", first.id, "--more", "40", "--usd", "5", "--raise-calls")
    assert (result["session_calls_raised_to"], result["will_be_stopped_by"]) == (42, [])
    assert (result["grant"]["usd_left"], result["grant"]["loop"]) == (5, LOOP)
    assert "1 loop allowed 40 more" in world.ok("status")


def test_a_loop_that_runs_under_a_grant_can_be_refused(world, script):
    first = script.send(estimate=None)
    assert "3 more at an unknown price" in world.ok("approve", first.id, "--more", "3")
    assert world.json("status")[0]["grants"][0]["usd_left"] is None
    assert world.json("deny", first.id, "--rest") == [{"loop": LOOP, "denied": []}]
    assert script.send(estimate=None).outcome == "denied"
    granted, _, refused = (event["text"] for event in world.json("log", "--events")[-3:])
    assert "3 requests of unknown price" in granted
    assert "$" not in granted
    assert f"the rest of loop {LOOP[:8]}" in refused


def test_options_that_do_not_fit_decide_nothing(world, script):
    request = script.send(sent(can_change=False)).id
    _, call = world.hold()
    assert "no loop" in world.fails("approve", call, "--more", "3")
    assert "no loop" in world.fails("deny", call, "--rest")
    assert "with --more" in world.fails("approve", request, "--usd", "3")
    assert "without --set" in world.fails("approve", request, "--more", "3", "--set", "n=1")
    assert "not JSON" in world.fails("approve", request, "--set", "prompt=x")
    assert "no cap" in world.fails("approve", request, "--cap", "0.1")
    assert len(world.json("pending")) == 2


def test_a_command_of_unreadable_length_says_how_far_its_approval_goes(world, script):
    asked = sent(tool="Bash", loop=None, arguments={"command": "while :; do render; done"})
    charge = estimated(asked).but(units=3, doubt=Doubt.LOOP)
    ticket = script.gate.admit(asked, charge, changes.policies.load(script.gate.home))
    with closing(ticket):
        ticket.poll()
        assert "only the first 3 runs" in world.json("pending")[0]["notes"][0]


def test_what_an_approved_command_sent_is_in_its_story_and_its_loops(world, script):
    world.approved(bash("sume run x --max-usd 1", session="s"))
    ledger = script.gate.ledger
    command = ledger.call(world.json("log")[0]["id"])
    with ledger.transaction():
        ledger.change(command, Step.CLAIMED, loop=LOOP, claimed_units=2, claimed_amount=usd(0.4))
    script.send()
    assert "2 calls so far, an estimated $0.40" in world.ok("show", command.id)
    assert "loop request 3 · 2 approved, $0.40 est." in world.ok("pending")


def test_a_gateway_fault_is_in_the_events(world, script):
    with script.gate.ledger.transaction():
        script.gate.ledger.note(Notice.GATEWAY_FAULT, why="The port is taken.", session_id="s")
    assert "gateway_fault: in session s: The port is taken." in world.ok("log", "--events")
