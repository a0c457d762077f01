"""Where a request stands in its loop, and the rows that tell of it."""

from dataclasses import dataclass

from spendgate.desk.loop_plan import Loop, requests_of
from spendgate.view import costs, describe
from spendgate.view.text import Row, flow
from spendgate_hook.core.call import Call, short
from spendgate_hook.core.counting import has_spent
from spendgate_hook.core.states import Outcome
from spendgate_hook.store import search
from spendgate_hook.store.ledger import Ledger
from spendgate_hook.store.search import Alike


@dataclass(frozen=True)
class LoopStory:
    place: int  # of this request, counted from 1
    approved: list[Alike]
    denied: int
    others: list[Call]  # that wait, oldest first


def story_of(ledger: Ledger, loop: Loop, call: Call) -> LoopStory:
    approved = []
    denied = 0
    place = search.requests_up_to(ledger, call)
    for group in search.loop_so_far(ledger, *loop):
        if not group.call.is_request:
            claimed = _claimed(group.call)
            approved.append(claimed)
            place += claimed.times
        elif has_spent(group.call.outcome, group.call.flag):
            approved.append(group)
        elif group.call.outcome == Outcome.DENIED:
            denied += group.times
    others = [other for other in requests_of(loop, ledger.waiting()) if other.id != call.id]
    return LoopStory(place, approved, denied, others)


def _claimed(command: Call) -> Alike:
    """What went out on the command's own approval has no calls of its own, and no bills."""
    amount = command.claimed_amount or None
    like = command.but(cap=None, quote=None, billed=None, estimate=amount, reserved=amount)
    return Alike(like, command.claimed_units or 0, amount or 0)


def _place(story: LoopStory) -> Row:
    return [("loop request ", "dim"), (str(story.place), "strong")]


def _had(story: LoopStory) -> Row:
    times = sum(group.times for group in story.approved)
    if not times:
        return [("none approved yet", "dim")]
    spent = costs.in_column(costs.total_of_alike(story.approved))
    return [(f"{times} approved, ", ""), (spent, "money")]


def _waiting(story: LoopStory) -> Row:
    if len(story.others) == 1:
        return [("1 more waits", "warn")]
    return [(f"{len(story.others)} more wait", "warn")]


def summary(story: LoopStory, width: int) -> list[Row]:
    groups = [_place(story), _had(story)]
    if story.others:
        groups.append(_waiting(story))
    if story.denied:
        groups.append([(f"{story.denied} denied", "bad")])
    return flow(groups, width, " · ")


def others_waiting(story: LoopStory, most_rows: int) -> list[Row]:
    """List the others under a heading, if there is room for at least one."""
    room = most_rows - 1
    if room < 1 or not story.others:
        return []
    worth = costs.total(story.others)
    heading: Row = [("Also waiting", "heading"), (f"  {worth}", "money")]
    if len(story.others) > room:
        heading.append((f"  the next {room} of {len(story.others)}:", "dim"))
    return [heading, *request_rows(story.others[:room])]


def request_rows(calls: list[Call]) -> list[Row]:
    figures = [costs.in_column(costs.cost(call)) for call in calls]
    columns = max(map(len, figures), default=0)
    is_mixed = len({describe.name(call) for call in calls}) > 1
    rows = []
    for call, figure, about in zip(calls, figures, describe.tellings(calls), strict=True):
        row: Row = [(f"{short(call.id)}  ", "dim"), (f"{figure:>{columns}}  ", "money")]
        if is_mixed:
            row.append((f"{describe.name(call)}  ", ""))
        rows.append([*row, (about, "")])
    return rows
