"""Hooks that arrive together share a budget or a grant exactly."""

import pytest

from support.world import event, paid, until


def test_with_90_cents_left_twenty_racing_calls_admit_exactly_three(world):
    world.policy("[limits]\nday_usd = 0.9")
    hooks = [world.start(event(arguments=paid(0.3), session=f"s{n}")) for n in range(20)]
    until(lambda: sum(hook.running for hook in hooks) == 3 == len(world.spooled()))
    assert all("$0.00 is left of the $0.90" in h.answer().stderr for h in hooks if not h.running)


@pytest.mark.parametrize(("calls", "usd"), [(3, 99), (99, 1.5)])
def test_a_grant_ends_with_whichever_runs_out_first(world, calls, usd):
    world.ok("grant", "--session", "session-1", "--calls", calls, "--usd", usd, "--minutes", 5)
    world.hold(event(session="other"))
    hooks = [world.start(event()) for _ in range(8)]
    until(lambda: sum(hook.running for hook in hooks) == 5 == len(world.spooled()) - 1)
    assert [hook.answer().decision for hook in hooks if not hook.running] == ["allow"] * 3
    assert not any(grant["usd_left"] for grant in world.json("status")[0]["grants"])
