"""Where a project stands, in one line and as JSON."""

from spendgate_hook.core.counting import Total
from spendgate_hook.core.money import dollars, to_usd
from spendgate_hook.core.record import Json
from spendgate_hook.core.usage import ProjectUsage


def _periods(spent: ProjectUsage) -> list[tuple[str, Total, int | None]]:
    limits = spent.project.limits
    return [
        ("", spent.total, limits.get("project_total_usd")),
        (" this month", spent.month, limits.get("project_month_usd")),
        (" today", spent.day, limits.get("project_day_usd")),
    ]


def project_line(spent: ProjectUsage) -> str:
    """Give each budget that it has, or else what it has used. A + stands for unknown costs."""
    parts = [
        f"{_used(total)} of {dollars(limit)}{period}"
        for period, total, limit in _periods(spent)
        if limit is not None
    ]
    return ", ".join(parts) or _used(spent.total)


def _used(total: Total) -> str:
    return dollars(total.held) + ("+" if total.unknown else "")


def project_json(spent: ProjectUsage) -> Json:
    value: Json = {"name": spent.project.key}
    for name, (_, total, limit) in zip(("total", "month", "day"), _periods(spent), strict=True):
        value |= {
            f"{name}_billed_usd": to_usd(total.billed),
            f"{name}_reserved_usd": to_usd(total.reserved),
            f"{name}_unpriced_calls": total.unknown,
            f"{name}_limit_usd": to_usd(limit),
        }
    return value
