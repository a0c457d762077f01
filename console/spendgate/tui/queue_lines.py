"""What each row of the queue says. It is worked out when the ledger changes, not for each key."""

from dataclasses import dataclass

from spendgate.view import costs, describe
from spendgate.view.overruns import Overrun
from spendgate.view.surroundings import Surroundings
from spendgate_hook.core.call import Call

_MOST_PROMPTS = 8  # of a loop; more than any row has room for


@dataclass(frozen=True)
class QueueLine:
    calls: list[Call]  # one call, or a loop's waiting requests with the oldest first
    cost: str
    cost_micros: int | None  # None if any of it is unknown
    project: str
    about: str
    overrun: Overrun | None  # of the first call
    later: list[Overrun]  # of a loop's requests, once those before them are approved


def queue_lines(rows: list[list[Call]], around: Surroundings) -> list[QueueLine]:
    shown = [call for calls in rows for call in calls[:_MOST_PROMPTS]]
    compared = {call.id: call for call in (*around.calls, *shown)}
    abouts = dict(zip(compared, describe.abouts(list(compared.values())), strict=True))
    return [_line(calls, abouts, around) for calls in rows]


def _line(calls: list[Call], abouts: dict[str, str], around: Surroundings) -> QueueLine:
    prompts = dict.fromkeys(abouts[call.id] for call in calls[:_MOST_PROMPTS])
    cost_micros = None
    if not any(call.reserved is None for call in calls):
        cost_micros = sum(call.reserved or 0 for call in calls)
    later = []
    if len(calls) > 1:
        later = around.overruns.in_turn(calls)
    return QueueLine(
        calls=calls,
        cost=costs.in_column(costs.total(calls)),
        cost_micros=cost_micros,
        project=around.names.of(calls[0]),
        about=" | ".join(filter(None, prompts)),
        overrun=around.overruns.of(calls[0]),
        later=later,
    )
