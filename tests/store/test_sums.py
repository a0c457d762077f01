"""A report's figures, on histories small enough to add up by hand."""

import pytest

from spendgate_hook.store.places import Places
from spendgate_hook.store.search import Filter
from spendgate_hook.store.sums import Sums
from support.calls import add, ids
from support.office import usd


@pytest.fixture(
    params=[Filter(since=1000), Filter(places=Places(("/srv/shop",))), Filter(session="s")], ids=str
)
def sums(ledger, request):
    """Each filter reads another index, and must leave out the calls that are added here."""
    outside = {"asked_at_ms": 1, "project": "/srv/blog", "session_id": "t"}
    add(ledger, **outside, reserved=900, billed=90, cause="operator", waited_ms=99_000)
    add(ledger, **outside, billed=0, doubt="replay")
    add(ledger, **outside)
    return Sums(ledger, request.param)


def test_a_day_has_its_calls_caps_and_bills(ledger, sums):
    for billed in (None, usd(0.5), usd(2.01), usd(2.02)):
        add(ledger, reserved=usd(2), billed=billed, decided_by="policy")
    add(ledger, reserved=usd(3), day="2027-01-16", outcome="denied", cause="limit", flag="changed")
    first, second = sums.by_day()
    assert first[:6] == ("2027-01-15", "generate_image", "approved", "auto", "policy", None)
    assert first.overbilled == 1  # a cent over is only rounding
    assert first.figures == (4, 3, usd(8), usd(4.53), usd(2))
    assert (second.day, second.flag, second.figures.caps) == ("2027-01-16", "changed", usd(3))


def test_a_session_has_spent_on_whatever_ran(ledger, sums):
    add(ledger, reserved=1)
    add(ledger, reserved=20, billed=7, outcome="handed_over")
    add(ledger, reserved=300, outcome="denied", flag="unapproved")
    add(ledger, reserved=4000, outcome="denied")
    add(ledger, reserved=50_000, outcome="waiting")
    assert list(sums.spent_by_session()) == [("s", "/srv/shop", (3, 1, 321, 7, 301))]


def test_calls_without_a_bound_are_sought_among_those_that_ran_unbilled(ledger, sums):
    add(ledger, "no cap")
    add(ledger, "billed", billed=5)
    add(ledger, "denied", outcome="denied")
    assert ids(sums.maybe_unbounded()) == ["no cap"]


def test_a_replay_is_told_from_a_refund(ledger, sums):
    add(ledger, "replay", reserved=9, billed=0, doubt="replay")
    add(ledger, "refund", reserved=9, billed=0)
    assert ids(sums.replays()) == ["replay"]


def test_the_largest_calls_go_by_their_bill_or_else_their_cap(ledger, sums):
    add(ledger, "small", reserved=80, billed=1)
    add(ledger, "unbilled", reserved=5)
    add(ledger, "large", reserved=8, billed=7)
    add(ledger, "refunded", reserved=90, billed=0)
    add(ledger, "waiting", reserved=90, outcome="waiting")
    assert ids(sums.largest(9)) == ["large", "unbilled", "small"]
    assert ids(sums.largest(1)) == ["large"]


def test_a_cap_is_loose_from_ten_times_its_bill(ledger, sums):
    for reserved, billed in ((99, 10), (100, 10), (500, 50), (700, 0)):
        add(ledger, f"{billed} of {reserved}", reserved=reserved, billed=billed)
    assert ids(sums.loosest(9)) == ["50 of 500", "10 of 100"]


def test_times_to_answer_are_those_of_a_person(ledger, sums):
    shares = {"median": 0.5, "slowest": 0}
    add(ledger, cause="timeout", waited_ms=60_000)
    assert sums.waits_ms(shares) == {}
    for waited_ms in (30, 10, 50, 20, 40):
        add(ledger, cause="operator", waited_ms=waited_ms)
    assert sums.waits_ms(shares) == {"median": 30, "slowest": 50}
