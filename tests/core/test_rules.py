"""The order of the rules, as a table."""

import pytest

from spendgate_hook.core.counting import Total
from spendgate_hook.core.rules import Setting, decide
from spendgate_hook.core.usage import Grant, Usage
from support.pricing import charge, policy
from support.world import paid

GRANT = Grant(
    id="g", session_id="s", tool=None, calls_left=2, amount_left_micros=10**6, expires_at_ms=0
)
AUTO = '[auto_approve]\ntools = ["generate_image", "brand_new"]\nmax_usd = 0.5\n'


@pytest.mark.parametrize(
    ("text", "tool", "arguments", "usage", "expected"),
    [
        ("", "generate_image", paid(), Usage(), None),
        ("", "brand_new", {}, Usage(), None),
        ("", "generate_image", {}, Usage(paused=True), "paused"),
        ("", "generate_image", {}, Usage(session=Total(calls=25)), "rule"),
        ("", "generate_image", paid(), Usage(session=Total(calls=25), grants=(GRANT,)), "limit"),
        (
            "",
            "generate_image",
            paid(),
            Usage(session=Total(calls=25), raised={"session_calls": 26}),
            None,
        ),
        ("limits.call_usd = 0.49", "generate_image", paid(), Usage(), "limit"),
        ("limits.call_usd = 0.5", "generate_image", paid(), Usage(), None),
        ("limits.day_usd = 1", "generate_image", paid(), Usage(day=Total(billed=500_001)), "limit"),
        (
            "limits.month_usd = 1",
            "generate_image",
            paid(),
            Usage(month=Total(reserved=500_001)),
            "limit",
        ),
        ("limits.day_usd = 1", "brand_new", {}, Usage(day=Total(billed=10**6)), "limit"),
        ("", "generate_image", paid(), Usage(grants=(GRANT,)), "grant"),
        ("", "generate_image", paid(1.01), Usage(grants=(GRANT,)), None),
        ("", "generate_image", paid(), Usage(grants=(GRANT.but(tool="tts_create"),)), None),
        ("", "script_run", paid(0.1, max_paid_calls=3), Usage(grants=(GRANT,)), None),
        ("", "brand_new", paid(), Usage(grants=(GRANT,)), None),
        (AUTO, "generate_image", paid(0.5), Usage(), "auto"),
        (AUTO, "generate_image", paid(0.51), Usage(), None),
        (AUTO, "generate_video", paid(0.1), Usage(), None),
        (AUTO, "brand_new", paid(0.1), Usage(), None),
    ],
)
def test_the_order_of_the_rules(text, tool, arguments, usage, expected):
    ruling = decide(tool, charge(tool, arguments), policy(text), usage, Setting(console_open=False))
    assert ruling.cause == expected


@pytest.mark.parametrize(
    ("error", "changes", "cause", "rule", "told"),
    [
        ("", {"uncountable": "Unroll the loop."}, "rule", "rule:count", "Unroll the loop."),
        ("", {"missing": ("a", "b"), "can_preview": None}, "rule", "rule:required", "a and b."),
        ("", {"missing": ("a",), "can_preview": "-n"}, "rule", "rule:required", "a. Preview"),
        ("No such key.", {}, "error", "rule:policy", "No such key."),
    ],
)
def test_a_refusal_names_its_rule_and_says_what_to_mend(error, changes, cause, rule, told):
    in_force = policy().model_copy(update={"error": error})
    asked = charge("generate_image", paid()).but(**changes)
    ruling = decide("generate_image", asked, in_force, Usage(grants=(GRANT,)))
    assert (ruling.outcome, ruling.cause, ruling.decided_by) == ("denied", cause, rule)
    assert told in ruling.reason


@pytest.mark.parametrize("listed", ["generate_image", "mcp__sume__generate_image"])
def test_auto_approve_takes_a_tools_short_name_or_its_full_one(listed):
    in_force = policy(f'auto_approve = {{tools = ["{listed}"], max_usd = 1}}')
    asked = charge("generate_image", paid())
    assert decide("mcp__sume__generate_image", asked, in_force, Usage()).outcome == "approved"
