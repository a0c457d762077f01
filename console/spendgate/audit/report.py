"""Summing the ledger up."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any

from spendgate import describe, exports
from spendgate.audit.history import Filter
from spendgate_hook.call import GUARD, Call
from spendgate_hook.ledger import Ledger
from spendgate_hook.money import to_usd
from spendgate_hook.record import Json

TOP = 10
_SPENT = "(outcome IN ('approved', 'handed_over') OR flag IS NOT NULL)"
_SUMS = "count(*), total(reserved), total(billed), total(reserved) FILTER (WHERE billed IS NULL)"


@dataclass(slots=True)
class Sum:
    calls: int = 0
    caps: int = 0
    billed: int = 0
    open_caps: int = 0  # of the calls with no final bill

    @property
    def at_most(self) -> int:
        return self.billed + self.open_caps

    def add(self, calls: int, caps: float, billed: float, open_caps: float) -> None:
        self.calls += calls
        self.caps += int(caps)
        self.billed += int(billed)
        self.open_caps += int(open_caps)

    def json(self) -> Json:
        return {
            "calls": self.calls,
            "caps_usd": to_usd(self.caps),
            "billed_usd": to_usd(self.billed),
            "unbilled_caps_usd": to_usd(self.open_caps),
        }


def _sums() -> defaultdict[str, Sum]:
    return defaultdict(Sum)


@dataclass
class Report:
    wanted: Filter
    approved: Sum = field(default_factory=Sum)  # with the calls that were handed over
    denied: Sum = field(default_factory=Sum)
    attempts: int = 0
    flagged: int = 0
    overbilled: int = 0
    handed_over: int = 0
    uncapped: int = 0  # approved with neither cap nor bill
    days: defaultdict[str, Sum] = field(default_factory=_sums)
    projects: defaultdict[str, Sum] = field(default_factory=_sums)
    sessions: defaultdict[str, Sum] = field(default_factory=_sums)
    tools: defaultdict[str, Sum] = field(default_factory=_sums)
    approvers: defaultdict[str, Sum] = field(default_factory=_sums)
    causes: defaultdict[str, Sum] = field(default_factory=_sums)
    project_of: dict[str, str] = field(default_factory=dict)  # by session
    waits_ms: dict[str, int] = field(default_factory=dict)
    largest: list[Call] = field(default_factory=list)
    loose: list[Call] = field(default_factory=list)  # capped at ten times their bill or more

    def last_days(self, most: int) -> list[tuple[str, Sum]]:
        """Return a run of days without gaps, ending with the last that had a call."""
        if not self.days:
            return []
        first, last = date.fromisoformat(min(self.days)), date.fromisoformat(max(self.days))
        count = min(most, max(7, (last - first).days + 1))
        names = [str(last - timedelta(back)) for back in reversed(range(count))]
        return [(name, self.days.get(name, Sum())) for name in names]

    def json(self) -> Json:
        def table(key: str, sums: Iterable[tuple[str, Sum]]) -> list[Json]:
            return [{key: name, **total.json()} for name, total in sums]

        return {
            "since": exports.rfc3339(self.wanted.since),
            "until": exports.rfc3339(self.wanted.until),
            "approved": self.approved.json(),
            "denied": {"calls": self.denied.calls, "caps_usd": to_usd(self.denied.caps)},
            "denials_by_cause": {cause: total.calls for cause, total in self.causes.items()},
            "attempts": self.attempts,
            "flagged": self.flagged,
            "billed_above_cap": self.overbilled,
            "handed_over": self.handed_over,
            "unknown_cost": self.uncapped,
            "time_to_answer_s": {name: ms / 1000 for name, ms in self.waits_ms.items()},
            "by_day": table("day", sorted(self.days.items())),
            "by_project": table("project", ranked(self.projects)),
            "by_session": table("session_id", ranked(self.sessions)),
            "by_tool": table("tool", ranked(self.tools)),
            "by_approver": table("decided_by", ranked(self.approvers)),
            "largest": [exports.call_json(call) for call in self.largest],
            "caps_far_above_bills": [exports.call_json(call) for call in self.loose],
        }


def ranked(sums: dict[str, Sum]) -> list[tuple[str, Sum]]:
    return sorted(sums.items(), key=lambda item: (-item[1].at_most, -item[1].calls))


def build_report(ledger: Ledger, wanted: Filter) -> Report:
    where, values = wanted.sql(ledger)
    by_time_only = wanted._replace(since=None, until=None) == Filter()

    def source(index: str, condition: str) -> str:
        chosen = f"INDEXED BY {index}" if by_time_only else wanted.source()
        return f"{chosen} WHERE {condition} AND {where}"

    def select(columns: str, clause: str, *more: object) -> Any:
        return ledger.db.execute(f"SELECT {columns} FROM calls {clause}", [*values, *more])

    report = Report(wanted)
    ledger.db.execute("BEGIN")
    with ledger.db:
        groups = "day, label, outcome, cause, decided_by, flag"
        oddities = (
            "count(*) FILTER (WHERE reserved IS NULL AND billed IS NULL), "
            f"count(*) FILTER (WHERE billed > reserved + {describe.CENT})"
        )
        for row in select(
            f"{groups}, {oddities}, {_SUMS}", f"{source('by_day', '1')} GROUP BY {groups}"
        ):
            _tally(report, *row)
        groups = "session_id, project"
        for session, project, *sums in select(
            f"{groups}, {_SUMS}", f"{source('by_session', _SPENT)} GROUP BY {groups}"
        ):
            report.sessions[session].add(*sums)
            report.projects[project].add(*sums)
            report.project_of[session] = project

        answered = source("by_wait", "cause = 'operator'")
        (count,) = select("count(*)", answered).fetchone()
        for name, share in (("median", 0.5), ("p90", 0.1), ("longest", 0)) if count else ():
            order = "ORDER BY waited_ms DESC LIMIT 1 OFFSET ?"
            (report.waits_ms[name],) = select(
                "waited_ms", f"{answered} {order}", int(count * share)
            ).fetchone()

        dear = source(
            "by_cost", f"outcome != 'denied' AND {_SPENT} AND coalesce(billed, reserved) > 0"
        )
        report.largest = ledger.calls(
            f"{dear} ORDER BY coalesce(billed, reserved) DESC LIMIT {TOP}", *values
        )
        loose = source("by_slack", "billed > 0 AND reserved >= 10 * billed")
        report.loose = ledger.calls(f"{loose} ORDER BY reserved - billed DESC LIMIT {TOP}", *values)
    return report


def _tally(
    report: Report,
    day: str,
    tool: str,
    outcome: str,
    cause: str,
    who: str,
    flag: str | None,
    uncapped: int,
    overbilled: int,
    *sums: Any,
) -> None:
    if who == GUARD:
        report.attempts += sums[0]
    elif outcome in ("approved", "handed_over") or flag:
        approver = {"grant": "grants", "no_console": "handed over"}.get(cause, who)
        if flag == "unapproved":
            approver = "nobody"
        for total in (
            report.approved,
            report.days[day],
            report.tools[tool],
            report.approvers[approver],
        ):
            total.add(*sums)
        report.uncapped += uncapped
        report.overbilled += overbilled
        report.handed_over += sums[0] if outcome == "handed_over" else 0
        report.flagged += sums[0] if flag else 0
    elif outcome == "denied":
        report.denied.add(*sums)
        report.causes[cause].add(*sums)
