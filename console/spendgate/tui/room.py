"""How the queue, the card and Recent share the screen's lines."""

from typing import NamedTuple

from spendgate.tui.chrome import SHORT_FROM_LINES, TALL_FROM_LINES, WIDE_FROM_COLUMNS

_CHROME_LINES = 3  # the top bar, the status line and the keys


class _Needs(NamedTuple):
    """Lines, with borders."""

    border: int
    least_list: int
    least_card: int  # the queue grows until the card is down to this
    easy_card: int  # Recent has only what is left once the card has this


_TINY = _Needs(border=1, least_list=2, least_card=8, easy_card=8)
_SHORT = _Needs(border=1, least_list=4, least_card=11, easy_card=13)
_TALL = _Needs(border=2, least_list=6, least_card=15, easy_card=16)


class Room(NamedTuple):
    queue: int
    recent: int  # 0 if there is no room for it


def share(columns: int, lines: int, notices: int, queue_rows: int, has_changes: bool) -> Room:
    """What waits comes first, and the card has all that the two lists leave.

    `has_changes` says that the card marks changed words, which must not be cut off.
    """
    needs = _needs(lines)
    body = lines - _CHROME_LINES - notices
    wanted = queue_rows + needs.border
    if columns >= WIDE_FROM_COLUMNS:
        queue = max(2 * body // 5, min(wanted, body))
        recent = body - queue
    elif queue_rows:
        queue = max(needs.least_list, min(wanted, body - needs.least_card))
        spare = body - queue - needs.easy_card
        if has_changes and needs is _TINY:
            spare = 0
        recent = min(needs.least_list, spare)
    else:
        queue = recent = needs.least_list
    if recent <= needs.border:
        return Room(queue, 0)
    return Room(queue, recent)


def _needs(lines: int) -> _Needs:
    if lines < SHORT_FROM_LINES:
        return _TINY
    if lines < TALL_FROM_LINES:
        return _SHORT
    return _TALL
