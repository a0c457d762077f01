"""The questions that a report asks. Each is answered from an index that holds all its columns."""

from collections.abc import Iterator
from typing import NamedTuple

from spendgate_hook.core.call import Call
from spendgate_hook.core.counting import has_spent
from spendgate_hook.core.money import CENT
from spendgate_hook.core.states import Flag, Outcome
from spendgate_hook.store.ledger import Ledger
from spendgate_hook.store.rows import as_call
from spendgate_hook.store.search import Filter, condition_for, source_for


class Figures(NamedTuple):
    calls: int
    bills: int  # how many of them have a final bill
    caps: float
    billed: float
    unbilled_caps: float


class DayGroup(NamedTuple):
    day: str
    tool: str
    outcome: str
    cause: str
    decided_by: str
    flag: str | None
    overbilled: int
    figures: Figures


_FIGURES = (
    "count(*), count(billed), total(reserved), total(billed),"
    " total(reserved) FILTER (WHERE billed IS NULL)"
)
_COST = "coalesce(billed, reserved)"
_COSTED = "outcome != 'denied'"  # the rows of the index by_cost
_LOOSE = "billed > 0 AND reserved >= 10 * billed"  # the rows of the index by_slack


def _spent_condition() -> str:
    """Put `has_spent` into SQL."""
    cases = []
    for flag, test in ((None, "flag IS NULL"), (Flag.CHANGED, "flag IS NOT NULL")):
        outcomes = ", ".join(f"'{outcome}'" for outcome in Outcome if has_spent(outcome, flag))
        cases.append(f"{test} AND outcome IN ({outcomes})")
    return f"({' OR '.join(cases)})"


_SPENT = _spent_condition()


class Sums:
    def __init__(self, ledger: Ledger, wanted: Filter) -> None:
        self._ledger = ledger
        self._wanted = wanted
        self._where, self._values = condition_for(wanted, ledger)

    def _source(self, index: str, condition: str) -> str:
        """A report's own indexes hold the time, but not what the other filters read."""
        chosen = source_for(self._wanted)
        if self._wanted._replace(since=None, until=None) == Filter():
            chosen = f"INDEXED BY {index}"
        return f"{chosen} WHERE {condition} AND {self._where}"

    def by_day(self) -> Iterator[DayGroup]:
        groups = "day, label, outcome, cause, decided_by, flag"
        overbilled = f"count(*) FILTER (WHERE billed > reserved + {CENT})"
        source = self._source("by_day", "1")
        query = f"SELECT {groups}, {overbilled}, {_FIGURES} FROM calls {source} GROUP BY {groups}"
        first_figure = len(DayGroup._fields) - 1
        for row in self._ledger.db.stream(query, *self._values):
            yield DayGroup._make((*row[:first_figure], Figures._make(row[first_figure:])))

    def spent_by_session(self) -> Iterator[tuple[str, str, Figures]]:
        groups = "session_id, project"
        source = self._source("by_session", _SPENT)
        query = f"SELECT {groups}, {_FIGURES} FROM calls {source} GROUP BY {groups}"
        for session_id, project, *figures in self._ledger.db.stream(query, *self._values):
            yield session_id, project, Figures._make(figures)

    def maybe_unbounded(self) -> Iterator[Call]:
        """No index holds `doubt`, so these are sought only in sessions whose totals count one."""
        sessions = "SELECT substr(key, 9) FROM totals WHERE key > 'session:' AND unknown > 0"
        unbilled = f"billed IS NULL AND session_id IN ({sessions}) AND {_SPENT}"
        return self._calls(f"INDEXED BY by_session WHERE {unbilled} AND {self._where}")

    def replays(self) -> Iterator[Call]:
        return self._calls(
            self._source("by_cost", f"{_COSTED} AND {_COST} = 0 AND doubt = 'replay'")
        )

    def largest(self, most: int) -> list[Call]:
        source = self._source("by_cost", f"{_COSTED} AND {_SPENT} AND {_COST} > 0")
        return list(self._calls(f"{source} ORDER BY {_COST} DESC LIMIT {most}"))

    def loosest(self, most: int) -> list[Call]:
        """Return calls that were capped at ten times their bill or more."""
        source = self._source("by_slack", _LOOSE)
        return list(self._calls(f"{source} ORDER BY reserved - billed DESC LIMIT {most}"))

    def waits_ms(self, longer_shares: dict[str, float]) -> dict[str, int]:
        """Return, for each share, the time to a person's answer which that share of them took."""
        db = self._ledger.db
        source = "FROM calls " + self._source("by_wait", "cause = 'operator'")
        answered = db.value(f"SELECT count(*) {source}", *self._values)
        if not answered:
            return {}
        query = f"SELECT waited_ms {source} ORDER BY waited_ms DESC LIMIT 1 OFFSET ?"
        return {
            name: db.value(query, *self._values, int(answered * share))
            for name, share in longer_shares.items()
        }

    def _calls(self, clause: str) -> Iterator[Call]:
        return map(as_call, self._ledger.db.stream(f"SELECT * FROM calls {clause}", *self._values))
