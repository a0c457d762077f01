"""The rows of the queue screen's lists and notices."""

from collections.abc import Collection
from functools import lru_cache
from json import loads

from spendgate.tui.board import Board
from spendgate.view import costs, describe
from spendgate.view.arguments import gist
from spendgate.view.table import Table
from spendgate.view.text import Row, Span, countdown, headed, marked, pad, spread, wrap
from spendgate_hook.core.call import Call, short
from spendgate_hook.core.charge import Doubt
from spendgate_hook.core.clock import now_ms
from spendgate_hook.core.money import dollars

COST_COLUMNS = 11  # as in the table of calls

_ROOMY_COLUMNS = 70  # wider than this, a row has room for a long tool name or a key
_NAMED_SESSION_COLUMNS = 90  # wider than this, a notice has room for the project as well
_TOOL_COLUMNS = 15
_ROOMY_TOOL_COLUMNS = 20
_PROJECT_COLUMNS = 10
_URGENT_MS = 15_000  # about the least in which a card can be read and answered
_GISTS_KEPT = 512  # more than ever wait at once
_BELOW_TO_ABOVE = 2  # text looks centred when it has more space below it than above


@lru_cache(maxsize=_GISTS_KEPT)
def _gist(arguments: str) -> str:
    return gist(loads(arguments))


def queue_row(call: Call, is_selected: bool, is_marked: bool, width: int) -> Row:
    if is_selected:
        cursor = (">", "cursor")
        tool_role = "strong"
    else:
        cursor = (" ", "")
        tool_role = ""
    mark = "*" if is_marked else " "
    if width > _ROOMY_COLUMNS:
        tool_columns = _ROOMY_TOOL_COLUMNS
    else:
        tool_columns = _TOOL_COLUMNS

    left: Row = [
        cursor,
        (mark, "warn"),
        (pad(call.label, tool_columns), tool_role),
        (f" {costs.cost(call):>{COST_COLUMNS}}  ", "money"),
        (f"{pad(describe.project(call.project), _PROJECT_COLUMNS)} ", "accent"),
    ]
    if call.doubt == Doubt.TOOL:
        left.append(("unknown tool  ", "warn"))
    left.append((_gist(call.arguments), "dim"))
    return spread(left, [_time_left(call)], width)


def _time_left(call: Call) -> Span:
    left_ms = (call.expires_at_ms or 0) - now_ms()
    if left_ms < _URGENT_MS:
        return countdown(left_ms), "bad"
    return countdown(left_ms), "dim"


def total_of(calls: Collection[Call]) -> str:
    total = f"{dollars(sum(call.reserved or 0 for call in calls))} of caps"
    if unknown := sum(call.unbounded for call in calls):
        total += f" + {unknown} of unknown cost"
    return total


def recent_rows(board: Board, width: int, height: int) -> list[Row]:
    table = Table(width, dates=False)
    rows = [table.row(call) for call in board.recent[:height]]
    return rows or [[("No verdicts yet.", "dim")]]


def notices(board: Board, width: int, most: int) -> list[Row]:
    """As many notices as fit in `most` rows, with a sign if there are more."""
    rows = all_notices(board, width)
    if len(rows) <= most:
        return rows
    *above, last = rows[:most]
    return [*above, marked(last, " [!: more]", width)]


def all_notices(board: Board, width: int) -> list[Row]:
    """What is wrong, then what stands: limits that were hit, grants and raised limits."""
    revoke_key: Row = []
    if width > _ROOMY_COLUMNS:
        revoke_key = [("r", "key"), (" revoke", "dim")]

    rows: list[Row] = []
    for text in _problems(board):
        rows += headed([(" PROBLEM ", "alarm"), (" ", "")], text, "bad", width)
    for call in board.blocked:
        text = f"{_named_session(board, call.session_id)} hit {call.limit_hit}"
        raise_key = [("L", "key"), (" raise", "dim")]
        rows.append(spread([("LIMIT ", "bad"), (text, "")], raise_key, width))
    for grant in board.grants:
        text = f"{_session(board, grant.session_id, width)}: {describe.grant_left(grant, now_ms())}"
        rows.append(spread([("GRANT ", "good"), (text, "")], revoke_key, width))
    for session_id, limits in board.raises.items():
        text = f"{_session(board, session_id, width)}: {describe.raised_limits(limits)}"
        rows.append(spread([("RAISED ", "warn"), (text, "")], revoke_key, width))
    return rows


def _problems(board: Board) -> list[str]:
    """The doctor is quoted only when the board sees no fault, or it would repeat it."""
    problems = []
    if board.fault:
        problems.append(board.fault)
    if board.policy.error:
        problems.append(f"The policy is broken. {board.policy.error}")
    return problems or board.findings


def _session(board: Board, session_id: str, width: int) -> str:
    if width > _NAMED_SESSION_COLUMNS:
        return _named_session(board, session_id)
    return short(session_id)


def _named_session(board: Board, session_id: str) -> str:
    for call in (*board.waiting, *board.recent):
        if call.session_id == session_id:
            return f"{describe.project(call.project)} {short(session_id)}"
    return f"session {short(session_id)}"


def empty_card(board: Board, scopes: list[str] | None, width: int, height: int) -> list[Row]:
    """Say what to do next. `scopes` is where the hook is installed, or None in the demo."""
    if board.usage.paused:
        lines = [("Paused.", "strong"), ("Every paid call is denied until you press p.", "dim")]
    elif board.fault or board.policy.error:
        lines = [("Paid calls are denied until the problem above is fixed.", "strong")]
    elif scopes is None:
        lines = [
            ("Nothing waits.", "strong"),
            ("The scripted agents will be back in a moment.", "dim"),
        ]
    elif scopes:
        lines = [
            ("Nothing waits.", "strong"),
            (f"The hook is installed ({', '.join(scopes)}).", "good"),
            ("Use Claude Code as usual: each paid call will appear here, with a bell.", "dim"),
        ]
    else:
        lines = [
            ("The hook is not installed, so nothing is gated yet.", "warn"),
            ("Quit and run:  spendgate install", "strong"),
            ("Or look around first:  spendgate demo", "dim"),
        ]
    rows: list[Row] = []
    for text, role in lines:
        rows += [[(line.center(width), role)] for line in wrap(text, width)]
    lines_above = (height - len(rows)) // (1 + _BELOW_TO_ABOVE)
    gap: list[Row] = [[] for _ in range(lines_above)]
    return gap + rows
