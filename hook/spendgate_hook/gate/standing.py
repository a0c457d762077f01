"""Reading from the ledger where things stand now."""

import time

from spendgate_hook.core.clock import MINUTE_MS, local_day, month_of, now_ms
from spendgate_hook.core.history import Entry, Notice
from spendgate_hook.core.usage import Grant, Usage, grant_left, raises_left
from spendgate_hook.store.ledger import Ledger

MAX_GRANT_MINUTES = 24 * 60


def is_paused(ledger: Ledger) -> bool:
    last = ledger.latest(Notice.PAUSED)
    return last is not None and last.kind == Notice.PAUSED


def usage_of(ledger: Ledger, session_id: str, loop: str | None = None) -> Usage:
    now = now_ms()
    today = local_day(now)
    grants = [grant for grant in live_grants(ledger) if grant.session_id == session_id]
    return Usage(
        paused=is_paused(ledger),
        loop_refused=bool(loop and ledger.latest(Notice.LOOP_REFUSED, loop)),
        session=ledger.session_total(session_id),
        day=ledger.day_total(today),
        month=ledger.month_total(month_of(today)),
        raised=raises_left(ledger.latest(Notice.RAISED, session_id), now),
        grants=tuple(grant for grant in grants if grant.loop in (None, loop)),
    )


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
