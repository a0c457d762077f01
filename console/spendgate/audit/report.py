"""Summing the ledger up."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date, timedelta
from heapq import nlargest

from spendgate.audit.directory import Directory
from spendgate_hook.core.call import Call
from spendgate_hook.core.counting import has_spent, total_of
from spendgate_hook.core.rules import Rule
from spendgate_hook.core.states import Cause, Flag, Outcome
from spendgate_hook.store.ledger import Ledger
from spendgate_hook.store.search import Filter
from spendgate_hook.store.sums import DayGroup, Figures, Sums

TOP = 10
_WAITS = {"median": 0.5, "p90": 0.1, "longest": 0}  # by the share of answers that took longer
_WEEK = 7  # the fewest days on a chart, so that one bar does not fill it


@dataclass(slots=True)
class Sum:
    calls: int = 0
    bills: int = 0  # how many of them have a final bill
    caps: int = 0
    billed: int = 0
    unbilled_caps: int = 0  # of the calls with no final bill
    unknown: int = 0  # calls with no bill that nothing bounds, so that the sums fall short

    @property
    def at_most(self) -> int:
        return self.billed + self.unbilled_caps

    def add(self, figures: Figures) -> None:
        self.calls += figures.calls
        self.bills += figures.bills
        self.caps += int(figures.caps)
        self.billed += int(figures.billed)
        self.unbilled_caps += int(figures.unbilled_caps)


def _sums() -> defaultdict[str, Sum]:
    return defaultdict(Sum)


@dataclass
class Report:
    wanted: Filter
    directory: Directory
    approved: Sum = field(default_factory=Sum)  # with the calls that were handed over
    denied: Sum = field(default_factory=Sum)
    attempts: int = 0
    flagged: int = 0
    overbilled: int = 0
    handed_over: int = 0
    replays: int = 0  # calls that got an earlier call's job back, and are in none of the dollars
    days: defaultdict[str, Sum] = field(default_factory=_sums)
    projects: defaultdict[str, Sum] = field(default_factory=_sums)  # by key
    sessions: defaultdict[str, Sum] = field(default_factory=_sums)
    tools: defaultdict[str, Sum] = field(default_factory=_sums)
    approvers: defaultdict[str, Sum] = field(default_factory=_sums)
    causes: defaultdict[str, Sum] = field(default_factory=_sums)
    project_of: dict[str, str] = field(default_factory=dict)  # start folders, by session
    waits_ms: dict[str, int] = field(default_factory=dict)
    largest: list[Call] = field(default_factory=list)
    unbounded: list[Call] = field(default_factory=list)  # the newest of unknown cost
    loose: list[Call] = field(default_factory=list)  # capped at ten times their bill or more

    def sums_of(self, call: Call) -> list[Sum]:
        """Return the sums that a call which has spent is in."""
        by_session = [self.sessions[call.session_id], self.projects[self.directory.key_of(call)]]
        approver = _approver(call.cause, call.decided_by, call.flag)
        return [*self.sums_by_day(call.day, call.label, approver), *by_session]

    def sums_by_day(self, day: str, tool: str, approver: str) -> list[Sum]:
        return [self.approved, self.days[day], self.tools[tool], self.approvers[approver]]

    def last_days(self, most: int) -> list[tuple[str, Sum]]:
        """Return a run of days without gaps, ending with the last that had a call."""
        if not self.days:
            return []
        first, last = date.fromisoformat(min(self.days)), date.fromisoformat(max(self.days))
        count = min(most, max(_WEEK, (last - first).days + 1))
        names = [str(last - timedelta(back)) for back in reversed(range(count))]
        return [(name, self.days.get(name, Sum())) for name in names]


def ranked(sums: dict[str, Sum]) -> list[tuple[str, Sum]]:
    """Put the costliest first, and before them any whose cost is not known."""
    return sorted(
        sums.items(), key=lambda item: (not item[1].unknown, -item[1].at_most, -item[1].calls)
    )


def build_report(ledger: Ledger, wanted: Filter, directory: Directory) -> Report:
    report = Report(wanted, directory)
    with ledger.snapshot():
        sums = Sums(ledger, wanted)
        for group in sums.by_day():
            _tally(report, group)
        for session_id, project, figures in sums.spent_by_session():
            report.sessions[session_id].add(figures)
            report.project_of[session_id] = project
        for place, figures in sums.spent_by_place():
            report.projects[directory.key_at(place)].add(figures)
        _tally_unknown(report, sums.maybe_unbounded())
        _tally_replays(report, sums.replays())
        report.waits_ms = sums.waits_ms(_WAITS)
        report.largest = sums.largest(TOP)
        report.loose = sums.loosest(TOP)
    return report


def _approver(cause: str | None, decided_by: str | None, flag: str | None) -> str:
    if flag == Flag.UNAPPROVED:
        return "nobody"
    if cause == Cause.GRANT:
        return "grants"
    if cause == Cause.NO_CONSOLE:
        return "handed over"
    return decided_by or ""


def _tally(report: Report, group: DayGroup) -> None:
    calls = group.figures.calls
    if has_spent(group.outcome, group.flag):
        approver = _approver(group.cause, group.decided_by, group.flag)
        for total in report.sums_by_day(group.day, group.tool, approver):
            total.add(group.figures)
        report.overbilled += group.overbilled
        if group.outcome == Outcome.HANDED_OVER:
            report.handed_over += calls
        if group.flag:
            report.flagged += calls
    elif group.decided_by == Rule.GUARD:
        report.attempts += calls
    elif group.outcome == Outcome.DENIED:
        report.denied.add(group.figures)
        report.causes[group.cause].add(group.figures)


def _tally_unknown(report: Report, unbilled: Iterable[Call]) -> None:
    for call in unbilled:
        if total_of(call).unknown:
            for total in report.sums_of(call):
                total.unknown += 1
            report.unbounded = nlargest(TOP, [*report.unbounded, call], key=lambda call: call.n)


def _tally_replays(report: Report, replays: Iterable[Call]) -> None:
    """A replay has no bill of its own, so its cap is not set against one."""
    for call in replays:
        report.replays += 1
        for total in report.sums_of(call):
            total.bills -= 1
            total.caps -= call.reserved or 0
