"""Amounts in words. A cap, an estimate, a quote, a flat price and a bill each keep their name."""

from collections.abc import Iterable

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
    return total([call])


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
    return words.replace(Basis.ESTIMATE, "est.")
