"""Making a grant, and saying which limits would stop it before it runs out."""

from __future__ import annotations

from operator import itemgetter
from typing import TYPE_CHECKING, NamedTuple

from spendgate.desk.desk import Desk
from spendgate_hook.core.call import Call, retry_key, short
from spendgate_hook.core.errors import GateError
from spendgate_hook.core.money import dollars
from spendgate_hook.core.project import PROJECT_LIMITS, Project
from spendgate_hook.core.rules import limit_name, limits
from spendgate_hook.core.states import Cause, Outcome
from spendgate_hook.core.usage import UNCOUNTED, Grant, Usage
from spendgate_hook.gate.gate import Gate
from spendgate_hook.gate.standing import MAX_GRANT_MINUTES, has_ended, project_usage
from spendgate_hook.policy import cache as policies
from spendgate_hook.policy.projects import Projects
from spendgate_hook.store.search import recently_decided

if TYPE_CHECKING:
    from spendgate_hook.policy.schema import Policy

_LOOKED_BACK = 50  # verdicts; a session with none among them has hardly just been at work
# Nobody gave these a verdict on their merits.
_MISSED = (Cause.TIMEOUT, Cause.NO_CONSOLE, Cause.LIMIT, Cause.PAUSED, Cause.WITHDRAWN)


class Stop(NamedTuple):
    """A limit that would end a grant's work early."""

    limit: str
    text: str
    to: int  # what it would have to be
    can_lift: bool  # for as long as the grant lasts; a project's budget changes only in the policy
    project: Project


def stops(gate: Gate, draft: Grant) -> list[Stop]:
    """Return them in the order in which they are likely to be met."""
    policy = policies.load(gate.home)
    usage = _usage_under(gate, draft, policy)
    found = []
    for name, limit in limits(policy, usage).items():
        used = usage.used(name)
        room = max(0, limit - used)
        wanted = draft.calls_left if name == "session_calls" else draft.amount_left_micros
        if room < wanted and name != "call_usd":
            text = _stop_text(name, limit, room, draft, usage)
            can_lift = name not in PROJECT_LIMITS.values()
            stop = Stop(name, text, used + wanted, can_lift, usage.project.project)
            found.append((room / wanted, stop))
    return [stop for _, stop in sorted(found, key=itemgetter(0))]


def _stop_text(name: str, limit: int, room: int, draft: Grant, usage: Usage) -> str:
    whom = "a session" if draft.project and name.startswith("session") else "it"
    if name == "session_calls":
        return f"session_calls ({limit:,}) will stop {whom} after {room:,} calls."
    called = limit_name(name, usage.project.project)
    return f"{called} ({dollars(limit)}) will stop {whom} after {dollars(room)}."


def _usage_under(gate: Gate, draft: Grant, policy: Policy) -> Usage:
    """A project's grant is judged for its last session, unless that has ended."""
    if draft.project:
        projects = Projects(policy)
        project = projects.named.get(draft.project) or Project(key=draft.project)
        recent = recently_decided(gate.ledger, _LOOKED_BACK)
        own = [c.session_id for c in recent if projects.of(c.project, c.root).key == project.key]
        running = own[0] if own and not has_ended(gate.ledger, own[0]) else ""
        return gate.usage(running).but(
            grants=(), project=project_usage(gate.ledger, project, projects)
        )
    if last := gate.ledger.last_call_of(draft.session_id):
        return gate.usage_for(last, policy).but(grants=())
    return gate.usage(draft.session_id).but(grants=())


def lifting(draft: Grant, in_the_way: list[Stop]) -> Grant:
    return draft.but(lifts={stop.limit: stop.to for stop in in_the_way if stop.can_lift})


def draft_for(
    session_id: str,
    project: Project | None,
    amount_micros: int,
    calls: int | None,
) -> Grant:
    return Grant(
        id="",
        session_id=session_id,
        project=project.key if project else None,
        tool=None,
        calls_left=UNCOUNTED if calls is None else min(calls, UNCOUNTED),
        amount_left_micros=amount_micros,
        expires_at_ms=0,
    )


def is_missed(call: Call) -> bool:
    return call.outcome == Outcome.DENIED and call.cause in _MISSED and call.flag is None


def approve_retry(desk: Desk, call: Call) -> Grant:
    """Let just this call through once, at no higher cost, from any session of its project."""
    if not is_missed(call):
        raise GateError(f"Call {short(call.id)} did not miss its verdict, so it has no retry.")
    project = Projects(policies.load(desk.home)).of(call.project, call.root)
    draft = draft_for("", project, call.reserved or 0, call.units).but(retry=retry_key(call))
    with desk.ledger.transaction():
        for earlier in desk.gate.grants():
            if (earlier.retry, earlier.project) == (draft.retry, draft.project):
                return earlier  # a call that timed out five times is still one call
        return desk.note_grant(draft, MAX_GRANT_MINUTES)
