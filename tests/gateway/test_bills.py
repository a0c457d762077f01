"""A service's quote goes on the card, and what it reports is the bill."""

import json

import pytest

from support.requests import APPROVE_ALL, IMAGE, IMAGES, curl
from support.world import until

RUNWAY = "https://api.dev.runwayml.com/v1"
SUME = "https://api.sume.com/v1/video-router/generate"


def billed(world):
    return until(lambda: [call["billed_usd"] for call in world.json("log") if call["billed_usd"]])


def test_reported_tokens_are_the_bill_even_in_a_compressed_reply(world, session):
    world.policy(APPROVE_ALL)
    details = {"text_tokens": 10, "image_tokens": 0}
    usage = {"input_tokens": 10, "input_tokens_details": details, "output_tokens": 4000}
    said = session.run(curl(IMAGES, IMAGE, "--compressed", X_Reply=json.dumps({"usage": usage})))
    assert '"output_tokens": 4000' in said
    assert billed(world) == [0.12005]


def test_a_later_poll_brings_the_bill(world, session):
    world.policy(APPROVE_ALL)
    video = {"model": "gen4_turbo", "duration": 5}
    session.run(curl(f"{RUNWAY}/image_to_video", video, X_Reply='{"id": "t1"}'))
    session.run(curl(f"{RUNWAY}/tasks/t1", None, X_Reply='{"id": "t1", "cost": {"credits": 20}}'))
    assert billed(world) == [0.2]
    assert [call["estimate_usd"] for call in world.json("log")] == [0.25]


@pytest.mark.parametrize(("status", "bill"), [(400, 0), (500, None)])
def test_a_refusal_costs_nothing_and_a_failure_stays_reserved(world, session, status, bill):
    world.policy(APPROVE_ALL)
    assert session.run(curl(X_Status=status)).endswith(f" {status}")
    until(lambda: "the server answered" in world.ok("show", world.json("log")[0]["id"]))
    assert world.json("log")[0]["billed_usd"] == bill


def test_a_free_quote_is_asked_with_the_scripts_key_and_shown(world, network, session):
    session.start(curl(SUME, {"model": "brand-new", "prompt": "a cat"}, Authorization="Bearer k"))
    (card,) = session.waiting()
    assert (card["estimate_usd"], card["quote_usd"], card["reserved_usd"]) == (None, 1.25, 1.25)
    (asked,) = network.received()
    assert (asked["path"], asked["headers"]["authorization"]) == ("/v1/open/estimate", "Bearer k")


def test_an_unknown_price_needs_a_person_whatever_is_granted(world, network, session):
    world.policy(APPROVE_ALL)
    world.ok("grant", "--session", session.name, "--calls", 9, "--usd", 99)
    session.start(curl(IMAGES, {**IMAGE, "model": "gpt-image-99"}))
    assert session.waiting()[0]["reserved_usd"] is None
    assert network.received() == []


def test_a_replay_prices_requests_by_the_draft(world, session):
    world.policy(APPROVE_ALL)
    session.run(curl())
    draft = world.project / "draft.toml"
    draft.write_text(APPROVE_ALL)
    assert world.json("policy", "replay", draft) == []
    draft.write_text(APPROVE_ALL + "[prices.gpt-image-2]\nusd_per_image = 51")
    (change,) = world.json("policy", "replay", draft)
    assert change["would_be"] == "asks a person"
