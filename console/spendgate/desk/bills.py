"""Entering and correcting bills."""

from itertools import islice
from typing import NamedTuple

from spendgate.desk.desk import Desk
from spendgate_hook.core.call import Call, short
from spendgate_hook.core.charge import Doubt
from spendgate_hook.core.counting import has_spent
from spendgate_hook.core.errors import GateError
from spendgate_hook.core.states import Step
from spendgate_hook.store.ledger import Ledger
from spendgate_hook.store.search import Filter, oldest_first

MOST_AT_ONCE = 2000  # paid calls wait for the ledger meanwhile, and only for a few seconds


class Bill(NamedTuple):
    call: Call  # as the operator saw it
    amount_micros: int


def why_not_settleable(call: Call) -> str | None:
    if not has_spent(call.outcome, call.flag):
        return f"is {call.outcome}, so it has cost nothing"
    if call.doubt == Doubt.REPLAY:
        return "is a replay. Its job is billed on the call that made it"
    return None


def require_settleable(call: Call) -> None:
    if why := why_not_settleable(call):
        raise GateError(f"Call {short(call.id)} {why}.")


def settleable(ledger: Ledger, wanted: Filter) -> list[Call]:
    matching = (call for call in oldest_first(ledger, wanted) if not why_not_settleable(call))
    calls = list(islice(matching, MOST_AT_ONCE + 1))
    if len(calls) > MOST_AT_ONCE:
        raise GateError(f"More than {MOST_AT_ONCE:,} calls match. Settle a shorter period.")
    return calls


def enter_bills(desk: Desk, bills: list[Bill]) -> list[Call]:
    """Enter all of them or none, and return the calls as they then stand."""
    with desk.ledger.transaction():
        return [_enter(desk, bill) for bill in bills]


def _enter(desk: Desk, bill: Bill) -> Call:
    call = desk.ledger.call(bill.call.id)
    if call is None or call.billed != bill.call.billed:
        name = short(bill.call.id)
        raise GateError(f"Nothing was entered: the bill of call {name} has just changed.")
    require_settleable(call)
    if call.entered_by and call.billed == bill.amount_micros:
        return call
    return desk.ledger.change(call, Step.SETTLED, billed=bill.amount_micros, entered_by=desk.who)
