"""The one cost of a call, as an invoice would give it, and what that rests on."""

from enum import StrEnum, auto
from typing import NamedTuple

from spendgate_hook.core.call import Call
from spendgate_hook.core.charge import Doubt
from spendgate_hook.core.counting import has_spent, is_unbounded
from spendgate_hook.core.states import Flag
from spendgate_hook.store.sums import Unbilled


class Footing(StrEnum):
    """What a cost rests on, from the firmest down."""

    BILL = auto()  # the service reported it as final
    ENTERED = auto()  # a person typed it in
    ESTIMATE = auto()  # the service's quote, the price table's figure or the policy's flat price
    CAP = auto()  # only the most that it can have cost is known
    UNKNOWN = auto()


class Cost(NamedTuple):
    amount_micros: int | None  # None if unknown, which is never zero
    footing: Footing


def cost_of(call: Call) -> Cost | None:
    """Return None for a call that has not run."""
    if not has_spent(call.outcome, call.flag):
        return None
    if call.billed is None:
        return cost_before_bill(call)
    if call.entered_by:
        return Cost(call.billed, Footing.ENTERED)
    return Cost(call.billed, Footing.BILL)


def cost_before_bill(call: Call | Unbilled) -> Cost:
    doubt = Doubt(call.doubt) if call.doubt else None
    if call.reserved is None or is_unbounded(call.reserved, doubt):
        return Cost(None, Footing.UNKNOWN)
    was_priced_as_sent = call.flag != Flag.CHANGED
    for figure in (call.quote, call.estimate):
        if figure is not None and figure <= call.reserved and was_priced_as_sent:
            return Cost(figure, Footing.ESTIMATE)
    if call.cap is None:
        return Cost(call.reserved, Footing.ESTIMATE)
    return Cost(call.reserved, Footing.CAP)


def estimate_of(call: Call) -> int | None:
    """Return the estimate that a call's cost rests on, if it rests on one."""
    cost = cost_of(call)
    if cost and cost.footing == Footing.ESTIMATE:
        return cost.amount_micros
    return None
