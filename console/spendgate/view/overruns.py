"""Which limit is in the way of a waiting call right now, and by how much."""

from collections import defaultdict
from dataclasses import dataclass
from functools import reduce
from typing import TYPE_CHECKING

from spendgate.desk.changes import charge_of, shifted
from spendgate.view.project_names import ProjectNames
from spendgate_hook.core.call import Call
from spendgate_hook.core.clock import local_day, month_of, now_ms
from spendgate_hook.core.counting import Total, total_of
from spendgate_hook.core.rules import limit_name, limit_value, limits, refusal
from spendgate_hook.core.usage import Usage
from spendgate_hook.gate.gate import Gate

if TYPE_CHECKING:
    from spendgate_hook.policy.schema import Policy


@dataclass(frozen=True)
class Overrun:
    name: str
    called: str  # with its project, if it is a project's
    limit: int
    used: int
    needs: int | None  # None if the cost is unknown

    def sentence(self) -> str:
        limit = limit_value(self.name, self.limit)
        needs = "cost unknown"
        if self.needs is not None:
            needs = f"needs {limit_value(self.name, self.needs)}"
        if self.name == "call_usd":
            return f"Over call_usd of {limit}: {needs}"
        return f"Over {self.called}: {limit_value(self.name, self.used)} of {limit} used, {needs}"

    def marks(self) -> list[str]:
        """Return ways to say it in a row, longest first."""
        over = f"OVER {self.name.removeprefix('project_')}"
        figures = f"{self._brief(self.used)}+{self._brief(self.needs)}"
        if self.name == "call_usd":
            figures = self._brief(self.needs)
        return [f"{over} {figures} of {self._brief(self.limit)}", over, "OVER"]

    def _brief(self, value: int | None) -> str:
        if value is None:
            return "?"
        return limit_value(self.name, value).removesuffix(".00")


def overrun_of(call: Call, policy: "Policy", usage: Usage) -> Overrun | None:
    """`usage` leaves out all that only waits, as an approval's own check does."""
    refused = refusal(charge_of(call), policy, usage)
    if refused is None or refused.limit_hit is None:
        return None
    name = refused.limit_hit
    return Overrun(
        name=name,
        called=limit_name(name, usage.project.project),
        limit=limits(policy, usage)[name],
        used=usage.used(name),
        needs=call.units if name == "session_calls" else call.reserved,
    )


class Overruns:
    """What `late_refusal` finds, for a whole queue: the ledger is read once for each session."""

    def __init__(
        self, gate: Gate, policy: "Policy", names: ProjectNames, waiting: list[Call]
    ) -> None:
        self._gate = gate
        self._policy = policy
        self._names = names
        self._usages: dict[tuple[str, str | None, str], Usage] = {}
        self._today = local_day(now_ms())
        self._waiting: dict[tuple[str, ...], Total] = defaultdict(Total)
        alike: dict[tuple[object, ...], list[Call]] = defaultdict(list)
        for call in waiting:
            alike[call.session_id, call.loop, call.project, call.root, call.day].append(call)
        for calls in alike.values():
            together = reduce(Total.plus, map(total_of, calls))
            for key in self._keys(calls[0], calls[0].day):
                self._waiting[key] = self._waiting[key].plus(together)
        for calls in alike.values():  # now, so that drawing a row never reads the ledger
            self._usage(calls[0])

    @property
    def waiting_today(self) -> Total:
        return self._waiting["all", self._today]

    def of(self, call: Call) -> Overrun | None:
        return overrun_of(call, self._policy, self._usage(call))

    def in_turn(self, calls: list[Call]) -> list[Overrun]:
        """Return what would stop a loop's requests, were they approved one after another."""
        usage = self._usage(calls[0])
        found = []
        for call in calls:
            if overrun := overrun_of(call, self._policy, usage):
                found.append(overrun)
            else:
                usage = shifted(usage, call.session_id, call.but(limit_hit=None), +1)
        return found

    def _keys(self, call: Call, day: str) -> list[tuple[str, ...]]:
        project = self._names.key_of(call)
        return [
            ("session", call.session_id),
            ("all", day),
            ("all", month_of(day)),
            ("project", project),
            ("project", project, day),
            ("project", project, month_of(day)),
        ]

    def _usage(self, call: Call) -> Usage:
        whose = (call.session_id, call.loop, self._names.key_of(call))
        if whose not in self._usages:
            self._usages[whose] = self._without_waiting(call)
        return self._usages[whose]

    def _without_waiting(self, call: Call) -> Usage:
        usage = self._gate.usage_for(call, self._policy)
        waiting = [self._waiting[key] for key in self._keys(call, self._today)]
        session, day, month, its_total, its_day, its_month = waiting
        project = usage.project
        return usage.but(
            session=usage.session.plus(session, -1),
            day=usage.day.plus(day, -1),
            month=usage.month.plus(month, -1),
            project=project.but(
                total=project.total.plus(its_total, -1),
                day=project.day.plus(its_day, -1),
                month=project.month.plus(its_month, -1),
            ),
        )
