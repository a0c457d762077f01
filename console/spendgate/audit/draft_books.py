"""The totals and standing decisions that a draft policy would have led to."""

from collections import defaultdict
from collections.abc import Iterator
from sys import intern
from typing import Any, NamedTuple

from spendgate_hook.core.call import Call
from spendgate_hook.core.charge import Doubt
from spendgate_hook.core.clock import month_of
from spendgate_hook.core.counting import Total, day_key, grant_key, session_key, total_rows
from spendgate_hook.core.history import Entry, Notice
from spendgate_hook.core.states import Cause, Flag, Outcome, Step
from spendgate_hook.core.usage import Grant, Usage, grant_left, raises_left


class _Counted(NamedTuple):
    """What `counting` reads of a call, without the rest: a year may hold a million."""

    session_id: str
    day: str
    outcome: Outcome
    cause: Cause | None
    decided_by: str | None
    flag: Flag | None
    units: int
    doubt: Doubt | None
    reserved: int | None
    billed: int | None


_COUNTED_FIELDS = frozenset(_Counted._fields)


class DraftBooks:
    def __init__(self) -> None:
        self._totals: defaultdict[str, Total] = defaultdict(Total)
        self._calls: dict[int, _Counted] = {}
        self._grants: defaultdict[str, dict[str, Entry]] = defaultdict(dict)  # by session and id
        self._raised: dict[str, Entry] = {}
        self._paused = False
        self._refused_loops: set[str] = set()
        self.hands_over = False  # whether the policy of the time did, when no console was open

    def note(self, entry: Entry) -> None:
        body = entry.body
        match entry.kind:
            case Notice.GRANTED:
                self._grants[body["session_id"]][body["id"]] = entry
            case Notice.REVOKED:
                for grants in self._grants.values():
                    grants.pop(body["id"], None)
            case Notice.RAISED | Notice.LOWERED:
                self._raised[body["session_id"]] = entry
            case Notice.LOOP_REFUSED:
                self._refused_loops.add(body["loop"])
            case Notice.POLICY:
                self.hands_over = body["settings"].get("when_no_console") == "ask"
            case Notice.PAUSED | Notice.RESUMED:
                self._paused = entry.kind == Notice.PAUSED

    def usage(self, call: Call) -> Usage:
        return Usage(
            paused=self._paused,
            loop_refused=call.loop in self._refused_loops,
            session=self._totals[session_key(call.session_id)],
            day=self._totals[day_key(call.day)],
            month=self._totals[day_key(month_of(call.day))],
            raised=raises_left(self._raised.get(call.session_id), call.asked_at_ms),
            grants=tuple(self._live_grants(call)),
        )

    def _live_grants(self, call: Call) -> Iterator[Grant]:
        for grant_id, entry in self._grants.get(call.session_id, {}).items():
            # A call is timed before it gets the lock, so a grant may be recorded in between.
            moment_ms = max(call.asked_at_ms, entry.at_ms)
            grant = grant_left(entry, self._totals[grant_key(grant_id)], moment_ms)
            if grant and grant.loop in (None, call.loop):
                yield grant

    def enter(self, call: Call) -> None:
        counted = _Counted._make(_shared(getattr(call, name)) for name in _Counted._fields)
        self._calls[call.n] = counted
        self._add(total_rows(counted), counted.day, +1)

    def follow(self, n: int, entry: Entry) -> None:
        """Apply what later became of a call. A person's verdict holds only if it would wait."""
        before = self._calls.get(n)
        changes = {name: _shared(entry.body[name]) for name in _COUNTED_FIELDS & entry.body.keys()}
        if before is None or not changes:
            return
        is_verdict_unneeded = entry.kind == Step.DECIDED and before.outcome != Outcome.WAITING
        is_hooks_last_word = changes.get("cause") in (Cause.ERROR, Cause.WITHDRAWN)
        if is_verdict_unneeded and not is_hooks_last_word:
            return
        after = before._replace(**changes)
        self._calls[n] = after
        old_rows = total_rows(before)
        new_rows = total_rows(after)
        if old_rows != new_rows:
            self._add(old_rows, before.day, -1)
            self._add(new_rows, after.day, +1)

    def _add(self, rows: dict[str, Total], day: str, sign: int) -> None:
        if rows:  # the ledger adds a month up from its days, which is too slow for every call here
            rows = rows | {day_key(month_of(day)): rows[day_key(day)]}
        for key, total in rows.items():
            self._totals[key] = self._totals[key].plus(total, sign)


def _shared(value: Any) -> Any:
    """Keep one copy of each session id, day and name."""
    return intern(value) if type(value) is str else value
