"""Spending by day, as columns of block characters."""

from collections.abc import Iterator

from spendgate.audit.report import Report, Sum
from spendgate.view.text import Row, Span
from spendgate_hook.core.money import CENT, dollars

_HEIGHT = 6
_WIDEST_DAY = 6
_AXIS = len("$9,999.99 │ ")
_EIGHTHS = " ▁▂▃▄▅▆▇█"


def rows(report: Report, width: int) -> Iterator[Row]:
    yield _legend(report)
    days = report.last_days(max(1, (width - _AXIS) // 2))  # each takes a column and a gap
    most = max(1, *(total.at_most for _, total in days))
    scale = _scale(most)
    margin = len(scale) + 1
    day_width = max(1, min(_WIDEST_DAY, (width - margin - 1) // len(days) - 1))
    for level in reversed(range(_HEIGHT)):
        label = scale if level == _HEIGHT - 1 else ""
        cells = [_cell(total, most, level) for _, total in days]
        columns = [(char * day_width + " ", role) for char, role in cells]
        yield [(label.ljust(margin), "dim"), ("│", "faint"), *columns]
    first, last = days[0][0], days[-1][0]
    span = len(days) * (day_width + 1) - 1
    yield [(" " * (margin + 1) + first.ljust(span - len(last)) + last, "dim")]


def _legend(report: Report) -> Row:
    row = [
        ("By day", "heading"),
        ("  █", "money"),
        (" billed  ", "dim"),
        ("▒", "money"),
        (" reserved, not billed yet", "dim"),
    ]
    if report.approved.unknown:
        row += [("  ?", "warn"), (" unknown", "dim")]
    return row


def _scale(most: int) -> str:
    if most <= 1:  # no day has a known cost
        return ""
    return dollars(round(most / CENT) * CENT or most)


def _cell(total: Sum, most: int, level: int) -> Span:
    """Draw one level of a day's column. `filled` and `billed` are in cells above its floor."""
    filled = total.at_most / most * _HEIGHT - level
    billed = total.billed / most * _HEIGHT - level
    is_ground = level == 0
    if filled <= 0:
        is_just_above = is_ground or filled > -1
        if total.unknown and is_just_above:
            return "?", "warn"
        return " ", "money"
    if total.unknown and level == _HEIGHT - 1:  # there is no room above
        return "?", "warn"
    if billed < min(filled, 1) / 2:  # mostly reserved, whose shade comes only in whole cells
        return "▒" if filled >= 0.5 or is_ground else " ", "money"
    eighths = min(8, round(filled * 8))
    if is_ground:  # however little, it is seen
        eighths = max(1, eighths)
    return _EIGHTHS[eighths], "money"
