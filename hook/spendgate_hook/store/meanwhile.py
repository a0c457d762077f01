"""What the console looks back on: the calls that nobody attended, and what such a call cost."""

from spendgate_hook.core.call import Call
from spendgate_hook.store.ledger import Ledger

_LOOKED_BACK = 20_000  # records; a tool that was never billed must not cost a scan of years
_UNATTENDED = (
    "(cause IN ('timeout', 'no_console', 'limit', 'rule', 'paused', 'error', 'grant')"
    " OR cause = 'withdrawn' AND loop IS NOT NULL)"  # a script that gave up, and not an Esc
)
_LAST_RECORD_BY = "SELECT seq FROM records WHERE time <= ? ORDER BY seq DESC LIMIT 1"


def unattended_since(ledger: Ledger, since_ms: int, most: int) -> list[Call]:
    """Return the calls that a rule, the clock or a grant has decided since then, newest first."""
    ruled_on = (
        f"SELECT call FROM records WHERE seq > coalesce(({_LAST_RECORD_BY}), 0) "
        "AND kind IN ('asked', 'decided')"
    )
    clause = f"WHERE n IN ({ruled_on}) AND outcome != 'handed_over' AND {_UNATTENDED}"
    return ledger.calls_where(f"{clause} ORDER BY n DESC LIMIT ?", since_ms, most)


def last_billed(ledger: Ledger, like: Call) -> Call | None:
    """Return the last call of this tool, model and count that has a bill."""
    same = "label = ? AND model IS ? AND units = ? AND billed > 0"
    values = (like.n - _LOOKED_BACK, like.label, like.model, like.units)
    found = ledger.calls_where(f"WHERE n > ? AND {same} ORDER BY n DESC LIMIT 1", *values)
    return next(iter(found), None)
