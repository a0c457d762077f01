"""The totals and standing decisions that a draft policy would have led to."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from sys import intern
from typing import Any, NamedTuple

from spendgate_hook.core.call import Call
from spendgate_hook.core.charge import Doubt
from spendgate_hook.core.clock import month_of
from spendgate_hook.core.counting import (
    Total,
    day_key,
    grant_key,
    session_key,
    total_of,
    total_rows,
)
from spendgate_hook.core.history import Entry, Notice
from spendgate_hook.core.project import Project
from spendgate_hook.core.states import Cause, Flag, Outcome, Step
from spendgate_hook.core.usage import (
    Grant,
    ProjectUsage,
    Usage,
    grant_left,
    grants_for,
    raises_left,
)
from spendgate_hook.policy.projects import Projects
from spendgate_hook.policy.schema import Policy


class _Counted(NamedTuple):
    """What `counting` reads of a call, without the rest: a year may hold a million."""

    session_id: str
    day: str
    project: str
    root: str | None
    outcome: Outcome
    cause: Cause | None
    decided_by: str | None
    flag: Flag | None
    limit_hit: str | None
    units: int
    doubt: Doubt | None
    reserved: int | None
    billed: int | None


_COUNTED_FIELDS = frozenset(_Counted._fields)


class DraftBooks:
    def __init__(self, draft: Policy) -> None:
        self._project_of = cache(Projects(draft).of)
        self._totals: defaultdict[str, Total] = defaultdict(Total)
        self._calls: dict[int, _Counted] = {}
        # By project or else session, and then by id.
        self._grants: defaultdict[str, dict[str, Entry]] = defaultdict(dict)
        self._raised: dict[str, Entry] = {}
        self._paused = False
        self._refused_loops: set[str] = set()
        self.hands_over = False  # whether the policy of the time did, when no console was open

    def note(self, entry: Entry) -> None:
        body = entry.body
        match entry.kind:
            case Notice.GRANTED:
                self._grants[body.get("project") or body["session_id"]][body["id"]] = entry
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
        project = self._project_of(call.project, call.root)
        periods = {"total": "", "day": call.day, "month": month_of(call.day)}
        spent = {name: self._totals[f"{when} {project.key}"] for name, when in periods.items()}
        return Usage(
            paused=self._paused,
            loop_refused=call.loop in self._refused_loops,
            session=self._totals[session_key(call.session_id)],
            day=self._totals[day_key(call.day)],
            month=self._totals[day_key(month_of(call.day))],
            raised=raises_left(self._raised.get(call.session_id), call.asked_at_ms),
            grants=grants_for(call, project, self._live_grants(call, project)),
            project=ProjectUsage(project=project, **spent),
        )

    def _live_grants(self, call: Call, project: Project) -> Iterator[Grant]:
        entries: dict[str, Entry] = {}
        for whose in (project.key, call.root or call.project, call.session_id):
            entries |= self._grants.get(whose, {})
        for grant_id, entry in entries.items():
            # A call is timed before it gets the lock, so a grant may be recorded in between.
            moment_ms = max(call.asked_at_ms, entry.at_ms)
            if grant := grant_left(entry, self._totals[grant_key(grant_id)], moment_ms):
                yield grant

    def enter(self, call: Call) -> None:
        counted = _Counted._make(_shared(getattr(call, name)) for name in _Counted._fields)
        self._calls[call.n] = counted
        self._add(counted, +1)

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
        if total_rows(before) != total_rows(after):
            self._add(before, -1)
            self._add(after, +1)

    def _add(self, call: _Counted, sign: int) -> None:
        """The ledger adds months and projects up when asked, which would be too slow here."""
        keys = [key for key in total_rows(call) if not key.startswith("place:")]
        if not keys:
            return
        month = month_of(call.day)
        keys.append(day_key(month))
        project = self._project_of(call.project, call.root)
        if project.limits:
            keys += [f"{when} {project.key}" for when in ("", call.day, month)]
        own = total_of(call)
        for key in keys:
            self._totals[key] = self._totals[key].plus(own, sign)


def _shared(value: Any) -> Any:
    """Keep one copy of each session id, day and name."""
    return intern(value) if type(value) is str else value
