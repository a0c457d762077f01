"""The dialogs that the queue's keys open, each tied to the call that it was opened on."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from spendgate.desk.changes import late_refusal, require_cap, require_changeable, with_cap
from spendgate.tui.board import Board
from spendgate.tui.dialogs import Action, Answer, Choice, Dialog, Prompt
from spendgate.tui.grant_dialog import GrantDialog, Terms
from spendgate.tui.wiring import Wiring
from spendgate.view import costs, describe
from spendgate.view.card import Card
from spendgate.view.text import fit, plural, usd
from spendgate_hook.core.call import Call, short
from spendgate_hook.core.charge import Doubt, ToolRef
from spendgate_hook.core.clock import now_ms
from spendgate_hook.core.errors import GateError
from spendgate_hook.core.money import dollars, typed
from spendgate_hook.core.record import Json
from spendgate_hook.core.rules import limit_value, limits
from spendgate_hook.core.states import Outcome
from spendgate_hook.core.usage import RAISED_FOR, Grant

Say = Callable[[str], None]

# Each stays on one line of a dialog in a terminal of 60 columns.
_REMARK_COLUMNS = 50
_MARKED_CALL_COLUMNS = 52

_NUMBERED_ANSWERS = 9  # an answer is one key
_COUNT_DIGITS = 9  # a longer number of calls can only be a slip
_RAISE_FACTOR = 2  # so that the session does not hit the limit again with its next call


def deny_with_message(wiring: Wiring, calls: list[Call], deny: Callable[[str], object]) -> Dialog:
    lines = []
    if len(calls) == 1:
        name = calls[0].label
        lines.append(fit(describe.remark(calls[0]), _REMARK_COLUMNS))
    else:
        name = plural(len(calls), "marked call")
    lines.append("What should the agent be told?")
    return Prompt(wiring, f"Deny {name}", lines, "deny", deny)


def approve_marked(wiring: Wiring, calls: list[Call], room: int, approve: Action) -> Dialog:
    lines = [_marked_line(call) for call in calls[:room]]
    if len(calls) > room:
        lines.append(f"and {len(calls) - room} more")
    lines.append(f"Total: {costs.total(calls)}")
    title = f"Approve {plural(len(calls), 'marked call')}?"
    return Choice(wiring, title, lines, {"y": Answer("approve them", approve)})


def _marked_line(call: Call) -> str:
    tool = call.label
    if call.doubt == Doubt.TOOL:
        tool += " (unknown tool)"
    cost = costs.in_column(costs.cost(call))
    line = f"{cost:>{costs.COST_COLUMNS}}  {tool}  {describe.remark(call)}"
    return fit(line, _MARKED_CALL_COLUMNS)


def lower_cap(wiring: Wiring, call: Call, card: Card, edit: Callable[[Json], object]) -> Dialog:
    def submit(text: str) -> None:
        edit(with_cap(wiring.board.desk.gate, call, card.arguments, usd(text)))

    require_cap(wiring.board.desk.gate, call)
    quote = card.call.quote
    if call.cap:
        line = f"The cap is {dollars(call.cap)}."
    else:
        line = "The cap is not set."
    if quote is not None:
        line += f" A dry run quoted {dollars(quote)}."
    if card.call.estimate is not None:
        line += f" The estimate is {dollars(card.call.estimate)}."
    return Prompt(
        wiring,
        f"Lower the cap of {call.label}",
        [line],
        "put on the card",
        submit,
        value=_offered_cap(call.cap, quote),
    )


def _offered_cap(cap: int | None, quote: int | None) -> str:
    known = [amount for amount in (cap, quote) if amount]
    if not known:
        return ""
    return typed(min(known))


def edit_arguments(wiring: Wiring, card: Card, edit: Callable[[Json], object]) -> Dialog:
    from spendgate.tui.editor import Editor  # its text area would slow the first paint

    require_changeable(wiring.board.desk.gate, card.call)
    return Editor(wiring, f"Edit {card.call.label}", card.arguments, edit)


def grant(wiring: Wiring, call: Call, say: Say) -> Dialog:
    def submit(terms: Terms) -> None:
        calls, amount, minutes, tool = terms
        wiring.board.desk.grant(call.session_id, calls, amount, minutes, tool)
        if call.outcome == Outcome.WAITING:
            say("Granted. The call on screen still needs its own a.")
        else:
            say("Granted.")

    offered_tool = ""
    if call.doubt is None and call.units:
        offered_tool = call.label
    session = describe.session(call.session_id, call.project)
    return GrantDialog(wiring, session, offered_tool, call.reserved or 0, submit)


class _Standing(NamedTuple):
    """A grant, or a session's raised limits."""

    session_id: str
    text: str
    end: Action


def revoke(wiring: Wiring, say: Say) -> Dialog:
    board = wiring.board

    def end(grants: list[Grant], sessions: list[str]) -> None:
        board.desk.revoke(grants)
        board.desk.lower_limits(sessions)
        ended = []
        if grants:
            ended.append(plural(len(grants), "grant"))
        if sessions:
            ended.append(plural(len(sessions), "raised limit"))
        text = f"Revoked {' and '.join(ended)}."
        if any(grant.loop for grant in grants):
            text += " The loop's next request will wait."
        say(text)

    standing = []
    for grant in board.grants:
        text = describe.grant_left(grant, now_ms())
        standing.append(_Standing(grant.session_id, text, partial(end, [grant], [])))
    for session_id, raised in board.raises.items():
        text = f"raised to {describe.raised_limits(raised)}"
        standing.append(_Standing(session_id, text, partial(end, [], [session_id])))
    if not standing:
        raise GateError("There is no grant or raised limit to revoke.")

    numbered = dict(enumerate(standing[:_NUMBERED_ANSWERS], start=1))
    lines = [f"{number}  {short(one.session_id)}: {one.text}" for number, one in numbered.items()]
    end_all = partial(end, board.grants, list(board.raises))
    if len(standing) == 1:
        answers = {"y": Answer("revoke", end_all)}
    else:
        answers = {str(number): Answer("this one", one.end) for number, one in numbered.items()}
        answers["y"] = Answer("revoke all", end_all)
    return Choice(wiring, "Revoke", lines, answers)


def raise_limit(wiring: Wiring, say: Say, selected: Call | None) -> Dialog:
    board = wiring.board
    call = _call_at_a_limit(board, selected)
    name = call.limit_hit or "session_calls"
    usage = board.desk.gate.usage(call.session_id)
    limit = limits(board.policy, usage).get(name, 0)

    read: Callable[[str], int]
    write: Callable[[int], str]
    if name == "session_calls":
        read = _whole_calls
        write = str
        share = call.units
    else:
        read = usd
        write = typed
        share = call.reserved or 0

    needed = usage.used(name)
    if not call.counts or name == "call_usd":  # a waiting call is in the totals already
        needed += share

    def submit(text: str) -> None:
        raised = read(text)
        board.desk.raise_limits(call.session_id, {name: raised})
        say(f"{name} is now {text} for this session. Tell the agent to go on.")

    extent = "for this session only"
    if name in RAISED_FOR:
        extent += f", until the {RAISED_FOR[name]} ends"
    return Prompt(
        wiring,
        f"Raise a limit for {describe.session(call.session_id, call.project)}",
        [f"{name} is {limit_value(name, limit)}. The new limit, {extent}:"],
        "raise",
        submit,
        value=write(max(_RAISE_FACTOR * limit, needed)),
    )


def _call_at_a_limit(board: Board, selected: Call | None) -> Call:
    """Prefer a limit that stops the call on screen to one that another session hit."""
    if selected:
        in_the_way = late_refusal(board.desk.gate, selected)
        if in_the_way and in_the_way.limit_hit:
            return selected.but(limit_hit=in_the_way.limit_hit)
    if board.blocked:
        return board.blocked[0]
    if selected:
        return selected
    raise GateError("No session has hit a limit.")


def _whole_calls(text: str) -> int:
    if not text.isdecimal() or len(text) > _COUNT_DIGITS:
        raise ValueError("Give a whole number of calls.")
    return int(text)


def class_tool(wiring: Wiring, call: Call, say: Say) -> Dialog:
    def choose(kind: str) -> None:
        tool = ToolRef(profile=call.profile, name=call.label)
        wiring.board.desk.class_tool(tool, kind, wiring.rewire)
        say(f"Listed as {kind} in the policy. This call still needs a verdict.")

    if call.doubt != Doubt.TOOL:
        raise GateError(f"{call.label} is already known to be paid.")
    lines = [
        "Free tools pass unasked from now on.",
        "Paid ones wait here, and must carry the server's required fields.",
    ]
    answers = {
        "f": Answer("free", partial(choose, "free")),
        "p": Answer("paid", partial(choose, "paid")),
    }
    return Choice(wiring, f"Is {call.label} free or paid?", lines, answers)


def resume(wiring: Wiring, say: Say) -> Dialog:
    def end_pause() -> None:
        wiring.board.desk.resume()
        say("Resumed.")

    return Choice(
        wiring,
        "Resume?",
        ["Paid calls will wait for a verdict again."],
        {"y": Answer("resume", end_pause)},
    )
