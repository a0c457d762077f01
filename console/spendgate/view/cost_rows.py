"""A table of costs, for a terminal and for a spreadsheet."""

from collections.abc import Iterator

from spendgate.audit.cost import Footing
from spendgate.audit.cost_table import CostTable, Split
from spendgate.view.report_rows import scope
from spendgate.view.text import Row, cells, pad, plural, wrap
from spendgate_hook.core.money import dollars, to_usd
from spendgate_hook.core.record import Json

_NARROWEST_SPLIT = 24  # fits "$1,234.567 estimate,"


def fields(table: CostTable) -> list[str]:
    return [table.by, "calls", "cost_usd", "cost_basis"]


def objects(table: CostTable) -> Iterator[Json]:
    """Give each footing of a group its own row, and no total, so that the column can be summed."""
    for name, split in table.groups.items():
        for footing, calls, amount_micros in split.parts():
            values = (name, calls, to_usd(amount_micros), footing)
            yield dict(zip(fields(table), values, strict=True))


def rows(table: CostTable, width: int) -> Iterator[Row]:
    yield [("Cost", "heading"), (f"  {scope(table.wanted)}", "dim")]
    if not table.groups:
        yield [("No call that matches has run.", "dim")]
        return
    lines = [(name, split, "") for name, split in table.groups.items()]
    lines.append(("Total", table.total, "strong"))
    names = max(cells(table.by), *(cells(name) for name, _, _ in lines))
    figures = max(len(_cost(split)) for _, split, _ in lines) + 2
    yield [(f"{pad(table.by, names)}{'calls':>9}{'cost':>{figures}}  rests on", "dim")]
    indent = names + 9 + figures + 2
    for name, split, role in lines:
        first, *rest = wrap(_footings(split), max(_NARROWEST_SPLIT, width - indent))
        yield [
            (f"{pad(name, names)}{split.calls.total():>9,}", role),
            (f"{_cost(split):>{figures}}  ", "money"),
            (first, "dim"),
        ]
        yield from ([(" " * indent + line, "dim")] for line in rest)


def _cost(split: Split) -> str:
    """Unknown is never zero: a sum that leaves calls out has a plus."""
    if not split.calls[Footing.UNKNOWN]:
        return dollars(split.known_micros)
    if split.known_micros:
        return f"{dollars(split.known_micros)}+"
    return Footing.UNKNOWN


def _footings(split: Split) -> str:
    parts = split.parts()
    if len(parts) == 1:
        return parts[0][0]
    words = []
    for footing, calls, amount_micros in parts:
        if amount_micros is None:
            words.append(f"{plural(calls, 'call')} {footing}")
        else:
            words.append(f"{dollars(amount_micros)} {footing}")
    return ", ".join(words)
