"""Giving a recorded call its verdict. The caller holds the transaction."""

from spendgate_hook.core.call import Call
from spendgate_hook.core.clock import local_day, now_ms
from spendgate_hook.core.history import Notice
from spendgate_hook.core.rules import Ruling, over_limit
from spendgate_hook.core.states import Cause, IllegalChange, Outcome, Step
from spendgate_hook.store.ledger import Ledger


def rule_on(ledger: Ledger, call: Call, ruling: Ruling, **fields: object) -> Call:
    """Give a waiting call its one verdict."""
    if not call.is_waiting:
        raise IllegalChange(f"a call that is {call.outcome} already has its verdict")
    waited_ms = max(0, now_ms() - call.asked_at_ms)
    if call.limit_hit and ruling.cause == Cause.TIMEOUT:
        ruling = over_limit(call.limit_hit, call.reason)
        ledger.note(
            Notice.UNANSWERED, call.session_id, session_id=call.session_id, limit=call.limit_hit
        )
    elif call.limit_hit:  # whatever ends the wait, it is not the limit
        ruling = ruling.but(limit_hit=None, reason=ruling.reason)
    return ledger.change(call, Step.DECIDED, **vars(ruling), waited_ms=waited_ms, **fields)


def record_denial(ledger: Ledger, call: Call) -> None:
    """Record a denial that the agent was already given, whatever the ledger says so far."""
    known = ledger.call(call.id)
    ruling = Ruling(
        outcome=Outcome.DENIED,
        cause=call.cause,
        decided_by=call.decided_by,
        reason=call.reason,
    )
    if known is None:
        ledger.add(call.but(day=local_day(call.asked_at_ms)))  # it may have been in another zone
    elif known.is_waiting:
        rule_on(ledger, known, ruling)
    elif known.outcome != Outcome.DENIED and not known.used:
        ledger.change(known, Step.DECIDED, **vars(ruling))
