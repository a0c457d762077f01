"""What a call is spent on: a named project, or else a repository or a folder."""

from __future__ import annotations

import os

from spendgate_hook.core.record import Record

# The limits of a project, by the names that the policy gives them.
PROJECT_LIMITS = {
    "total_usd": "project_total_usd",
    "day_usd": "project_day_usd",
    "month_usd": "project_month_usd",
}


class Project(Record):
    key: str  # its name in the policy, or else its folder, which starts with a slash
    limits: dict[str, int] = {}
    is_named: bool = False

    @property
    def name(self) -> str:
        """What to call it where there is little room. Two folders may share this."""
        return os.path.basename(self.key.rstrip("/")) or self.key or "-"
