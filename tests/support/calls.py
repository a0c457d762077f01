"""Calls put straight into a ledger, for tests of what reads it."""

from spendgate_hook.core.call import Call, fresh_id

_USUAL = {
    "asked_at_ms": 1000,
    "day": "2027-01-15",
    "session_id": "s",
    "project": "/srv/shop",
    "tool": "mcp__sume__generate_image",
    "label": "generate_image",
    "outcome": "approved",
    "cause": "auto",
    "digest": "",
    "arguments": "{}",
}


def add(ledger, name=None, **fields):
    return ledger.add(Call(id=name or fresh_id(), **_USUAL | fields))


def ids(calls):
    return [call.id for call in calls]
