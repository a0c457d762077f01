"""The report, as JSON."""

from collections.abc import Iterable

from spendgate.audit.report import Report, Sum, ranked
from spendgate.view import exports
from spendgate_hook.core.money import to_usd
from spendgate_hook.core.record import Json


def report_json(report: Report) -> Json:
    return {
        "since": exports.rfc3339(report.wanted.since),
        "until": exports.rfc3339(report.wanted.until),
        "approved": _sum_json(report.approved),
        "denied": {"calls": report.denied.calls, "caps_usd": to_usd(report.denied.caps)},
        "denials_by_cause": {cause: total.calls for cause, total in report.causes.items()},
        "attempts": report.attempts,
        "flagged": report.flagged,
        "billed_above_cap": report.overbilled,
        "handed_over": report.handed_over,
        "unknown_cost": report.approved.unknown,
        "replays": report.replays,
        "time_to_answer_s": {name: ms / 1000 for name, ms in report.waits_ms.items()},
        "by_day": _table("day", sorted(report.days.items())),
        "by_project": [
            row | {"project_name": report.directory.name(row["project"])}
            for row in _table("project", ranked(report.projects))
        ],
        "by_session": _table("session_id", ranked(report.sessions)),
        "by_tool": _table("tool", ranked(report.tools)),
        "by_approver": _table("decided_by", ranked(report.approvers)),
        "largest": [exports.audit_json(call, report.directory) for call in report.largest],
        "unknown_cost_calls": [
            exports.audit_json(call, report.directory) for call in report.unbounded
        ],
        "caps_far_above_bills": [
            exports.audit_json(call, report.directory) for call in report.loose
        ],
    }


def _table(key: str, sums: Iterable[tuple[str, Sum]]) -> list[Json]:
    return [{key: name, **_sum_json(total), "unknown_cost": total.unknown} for name, total in sums]


def _sum_json(total: Sum) -> Json:
    return {
        "calls": total.calls,
        "caps_usd": to_usd(total.caps),
        "billed_usd": to_usd(total.billed),
        "unbilled_caps_usd": to_usd(total.unbilled_caps),
    }
