"""Reading from the ledger where things stand now."""

from __future__ import annotations

import time

from spendgate_hook.core.call import Call
from spendgate_hook.core.clock import MINUTE_MS, local_day, month_of, now_ms
from spendgate_hook.core.counting import Total
from spendgate_hook.core.history import Entry, Notice
from spendgate_hook.core.project import Project
from spendgate_hook.core.usage import (
    Grant,
    ProjectUsage,
    Usage,
    grant_left,
    grants_for,
    raises_left,
)
from spendgate_hook.policy.projects import Projects
from spendgate_hook.store.ledger import Ledger

TYPE_CHECKING = False
if TYPE_CHECKING:
    from spendgate_hook.policy.schema import Policy

MAX_GRANT_MINUTES = 24 * 60


def is_paused(ledger: Ledger) -> bool:
    last = ledger.latest(Notice.PAUSED)
    return last is not None and last.kind == Notice.PAUSED


def is_away(ledger: Ledger) -> bool:
    last = ledger.latest(Notice.AWAY)
    return last is not None and last.kind == Notice.AWAY


def usage_of(ledger: Ledger, session_id: str, loop: str | None = None) -> Usage:
    """Return where a session stands, apart from its project."""
    grants = [grant for grant in live_grants(ledger) if grant.is_for(session_id, None)]
    own = tuple(grant for grant in grants if grant.loop in (None, loop))
    return _without_grants(ledger, session_id, loop).but(grants=own)


def usage_for(ledger: Ledger, call: Call, policy: Policy) -> Usage:
    """Return all that bears on a call. Its project is added up only if that has limits."""
    projects = Projects(policy)
    project = projects.of(call.project, call.root)
    spent = ProjectUsage(project=project)
    if project.limits:
        spent = project_usage(ledger, project, projects)
    grants = grants_for(call, project, live_grants(ledger))
    return _without_grants(ledger, call.session_id, call.loop).but(grants=grants, project=spent)


def _without_grants(ledger: Ledger, session_id: str, loop: str | None) -> Usage:
    now = now_ms()
    today = local_day(now)
    return Usage(
        paused=is_paused(ledger),
        loop_refused=bool(loop and ledger.latest(Notice.LOOP_REFUSED, loop)),
        session=ledger.session_total(session_id),
        day=ledger.day_total(today),
        month=ledger.month_total(month_of(today)),
        raised=raises_left(ledger.latest(Notice.RAISED, session_id), now),
    )


def project_usage(ledger: Ledger, project: Project, projects: Projects) -> ProjectUsage:
    today = local_day(now_ms())
    places = set()
    total = day_total = month_total = Total()
    for _, folder, root, spent in ledger.place_totals():
        if projects.of(folder, root).key == project.key:
            places.add((folder, root))
            total = total.plus(spent)
    for day, folder, root, spent in ledger.place_totals(month_of(today)):
        if (folder, root) in places:
            month_total = month_total.plus(spent)
            if day == today:
                day_total = day_total.plus(spent)
    return ProjectUsage(project=project, total=total, day=day_total, month=month_total)


def unanswered_limit(ledger: Ledger, session_id: str) -> str | None:
    """Return the limit that a session waited on in vain, unless the operator has acted since."""
    last = ledger.latest(Notice.UNANSWERED, session_id)
    if last is None or local_day(last.at_ms) != local_day(now_ms()):
        return None
    since = (
        ledger.latest(Notice.RAISED, session_id),
        *map(ledger.latest, (Notice.POLICY, Notice.AWAY)),
    )
    if any(entry and entry.seq > last.seq for entry in since):
        return None
    return str(last.body["limit"])


def live_grants(ledger: Ledger) -> list[Grant]:
    """Return the grants with something left, oldest first."""
    now = now_ms()
    entries = ledger.grant_notices(since_ms=now - MAX_GRANT_MINUTES * MINUTE_MS)
    revoked = {entry.body["id"] for entry in entries if entry.kind == Notice.REVOKED}
    live = []
    for entry in reversed(entries):
        grant_id = entry.body["id"]
        if grant_id in revoked or _has_run_out(entry):
            continue
        if grant := grant_left(entry, ledger.grant_total(grant_id), now):
            live.append(grant)
    return live


def _has_run_out(granted: Entry) -> bool:
    """Heed the monotonic clock too, so that a wall clock set back cannot stretch a grant."""
    age_s = time.monotonic() - granted.body["monotonic_s"]
    return not 0 <= age_s < granted.body["minutes"] * 60  # negative after a restart


def live_raises(ledger: Ledger) -> dict[str, dict[str, int]]:
    """Return the raised limits that are in force, by session."""
    return {
        session_id: raised
        for session_id, entry in ledger.latest_limits().items()
        if (raised := raises_left(entry, now_ms()))
    }


def has_ended(ledger: Ledger, session_id: str) -> bool:
    """A session that has made a call since its end was resumed."""
    ended = ledger.latest(Notice.SESSION_ENDED, session_id)
    if ended is None:
        return False
    last = ledger.last_call_of(session_id)
    return last is None or last.n < ended.seq
