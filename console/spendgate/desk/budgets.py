"""Projects' budgets, and raising whichever limit is in a call's way."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING, NamedTuple

from spendgate.desk.changes import charge_of, usage_without_waiting
from spendgate.desk.desk import Desk
from spendgate_hook.core.call import Call
from spendgate_hook.core.errors import GateError
from spendgate_hook.core.money import PER_USD
from spendgate_hook.core.project import PROJECT_LIMITS, Project
from spendgate_hook.core.rules import limits, refusal
from spendgate_hook.gate.gate import Gate
from spendgate_hook.gate.policy_history import note_policy
from spendgate_hook.hosts.claude.wiring import portable
from spendgate_hook.policy import cache as policies
from spendgate_hook.policy.projects import Projects

if TYPE_CHECKING:
    from spendgate_hook.policy.schema import Policy

_KEY_OF = {limit: key for key, limit in PROJECT_LIMITS.items()}


class Need(NamedTuple):
    limit: str
    in_force: int
    used: int  # without what only waits
    to: int  # the least that lets the call pass, with all else of its session that waits


def set_budget(desk: Desk, name: str, limits: dict[str, int], paths: list[str]) -> Project:
    """Write a project into the policy. `limits` has the policy's own keys, such as total_usd."""
    from spendgate.desk import policy_edit

    known = policies.load(desk.home).projects
    if not paths and name not in known:
        others = f" The projects are {', '.join(known)}." if known else ""
        raise GateError(f"{name} is a new project, so it needs the path of its folder.{others}")
    policy_edit.set_project(desk.home, name, limits, list(map(_folder, paths)))
    policy = policies.load(desk.home)
    with desk.ledger.transaction():
        note_policy(desk.ledger, policy)
    return Projects(policy).named[name]


def _folder(path: str) -> str:
    folder = os.path.abspath(os.path.expanduser(path))
    if not os.path.isdir(folder):  # a slip would leave the client's work without its budget
        raise GateError(f"There is no folder {folder}.")
    return portable(folder)


def suggested_name(project: Project, policy: Policy) -> str:
    """Return its name, or for a folder one that no project has yet."""
    if project.is_named:
        return project.key
    words = [re.sub(r"[^\w-]+", "-", part).strip("-") for part in project.key.split("/")]
    names = ["-".join(filter(None, words[-count:])) for count in range(1, len(words) + 1)]
    return next((name for name in names if name and name not in policy.projects), "project")


def needed(gate: Gate, call: Call) -> Need | None:
    """Return the first limit that is in a call's way now, whether it waits or was denied."""
    policy = policies.load(gate.home)
    usage = usage_without_waiting(gate, call, policy)
    refused = refusal(charge_of(call), policy, usage)
    if refused is None or refused.limit_hit is None:
        return None
    limit = refused.limit_hit
    waiting = [other for other in gate.ledger.waiting() if other.session_id == call.session_id]
    calls = {other.id: other for other in (*waiting, call)}.values()
    # A call of unknown cost needs only that something be left, so it is offered a round dollar.
    amounts = [PER_USD if other.reserved is None else other.reserved for other in calls]
    more = sum(amounts)
    if limit == "session_calls":
        more = sum(other.units for other in calls)
    elif limit == "call_usd":
        more = call.reserved or PER_USD
    used = usage.used(limit)
    return Need(limit, limits(policy, usage)[limit], used, used + more)


def raise_for(desk: Desk, call: Call, limit: str, to: int) -> None:
    """A project's limit is raised for good, in the policy, and any other for the call's session."""
    if limit not in _KEY_OF:
        return desk.raise_limits(call.session_id, {limit: to})
    project = Projects(policies.load(desk.home)).of(call.project, call.root)
    return raise_project_limit(desk, project, limit, to)


def raise_project_limit(desk: Desk, project: Project, limit: str, to: int) -> None:
    if to <= project.limits.get(limit, to):
        raise GateError(f"{project.name}'s {_KEY_OF[limit]} is no lower than that. Give more.")
    set_budget(desk, project.key, {_KEY_OF[limit]: to}, [])
