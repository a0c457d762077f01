"""Amounts in words. A cap, an estimate, a quote, a flat price and a bill each keep their name."""

from collections.abc import Iterable

from spendgate.audit.cost import Footing, cost_of
from spendgate_hook.core.basis import Basis, basis_of
from spendgate_hook.core.call import Call
from spendgate_hook.core.charge import Doubt
from spendgate_hook.core.money import dollars
from spendgate_hook.store.search import Alike

COST_COLUMNS = 12  # fits "$0.211 quote"
UNKNOWN = "cost unknown"


def cost(call: Call) -> str:
    """Give the figure that counts, and say what kind of figure it is."""
    if call.doubt == Doubt.REPLAY:
        return "replay"
    if not call.units and call.reserved is None and call.billed is None:
        return ""
    if call.entered_by:
        return f"{dollars(call.billed or 0)} {Footing.ENTERED}"
    return total([call])


def for_invoice(call: Call) -> str:
    """Give what a call cost, as far as that is known. Until the bill, limits count `cost`."""
    found = cost_of(call)
    if found is None or found.footing != Footing.ESTIMATE or found.amount_micros == call.reserved:
        return cost(call)
    return f"{dollars(found.amount_micros or 0)} {Footing.ESTIMATE}"


def counted_instead(call: Call) -> str:
    """Give what the limits count, if that is not what the call is thought to have cost."""
    counted = cost(call)
    if counted == for_invoice(call):
        return ""
    return counted


def total(calls: Iterable[Call]) -> str:
    return total_of_alike(map(Alike.alone, calls))


def total_of_alike(groups: Iterable[Alike]) -> str:
    """Unknown is never zero: a sum that leaves something out has a plus."""
    amount_micros = 0
    names = set()
    more = ""
    for group in groups:
        call = group.call
        amount_micros += group.amount_micros
        if call.billed is not None:
            names.add("bill")
            continue
        if call.reserved is not None:
            names.add(basis_of(call))
        if call.unbounded:
            more = "+"
    if not names:
        return UNKNOWN
    return f"{dollars(amount_micros)}{more} {_name_of_sum(names)}"


def _name_of_sum(names: set[str]) -> str:
    if Basis.ESTIMATE in names:  # one estimate makes an estimate of the whole
        return Basis.ESTIMATE
    if len(names) == 1:
        return min(names)
    return "total"


def in_column(words: str) -> str:
    return words.replace(Basis.ESTIMATE, "est.").replace(Footing.ENTERED, "ent.")
