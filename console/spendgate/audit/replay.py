"""Running the history through a draft policy."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from spendgate.audit.history import last_record
from spendgate.audit.verify import Progress
from spendgate_hook.call import Call
from spendgate_hook.classify import classify
from spendgate_hook.ledger import Ledger, Total
from spendgate_hook.policy_schema import Policy
from spendgate_hook.rules import Usage, decide

ASKS = "asks a person"


class Change(NamedTuple):
    call: Call
    was: str
    would: str
    reason: str | None


class _Share(NamedTuple):
    keys: tuple[str, str, str]
    calls: int
    amount: int
    automatic: bool  # the draft approves it, whatever the person said


def replay_history(ledger: Ledger, draft: Policy, progress: Progress) -> Iterator[Change]:
    """Go through the records in order, so that each call meets the totals of its moment.

    People are taken to answer as they did, and not to approve what they were never asked.
    """
    totals: defaultdict[str, Total] = defaultdict(Total)
    raised: dict[str, dict[str, int]] = {}
    counted: dict[int, _Share] = {}

    def count(share: _Share, sign: int) -> None:
        for key in share.keys:
            old = totals[key]
            totals[key] = Total(
                calls=old.calls + sign * share.calls, reserved=old.reserved + sign * share.amount
            )

    records = ledger.db.execute("SELECT kind, call, body FROM records ORDER BY seq")
    for kind, n, text in progress(records, lambda: last_record(ledger), "Replaying"):
        body = json.loads(text)
        if kind == "raised":
            raised[body["session_id"]] = body["limits"]
        elif kind == "asked" and (was := _verdict(call := Call(n=n, **body))):
            keys = (f"session:{call.session_id}", call.day, call.day[:7])
            session, day, month = (totals[key] for key in keys)
            usage = Usage(
                session=session, day=day, month=month, raised=raised.get(call.session_id, {})
            )
            charge = classify(
                call.tool, json.loads(call.arguments), draft, (call.profile, call.label)
            )
            would, reason = "passes unchecked", None
            if charge and not charge.preview:
                ruling = decide(call.tool, charge, draft, usage)
                would, reason = _verdict(call.but(**vars(ruling))) or "", ruling.reason
                if ruling.outcome == "approved" or (ruling.outcome == "waiting" and call.counts):
                    counted[n] = _Share(
                        keys, charge.units, charge.reserved or 0, ruling.cause == "auto"
                    )
                    count(counted[n], +1)
                if call.cause == "grant" and ruling.outcome != "denied":
                    would = was
            if would != was:
                yield Change(ledger.call(call.id) or call, was, would, reason)
        elif share := counted.get(n):
            count(counted.pop(n), -1)
            if body.get("outcome") != "denied" or share.automatic:
                amount = body.get("billed", body.get("reserved", share.amount))
                counted[n] = share._replace(amount=amount or 0)
                count(counted[n], +1)


def _verdict(call: Call) -> str | None:
    """Say what the rules made of a call on arrival, or None if the policy had no part in it."""
    if call.cause == "limit":
        return "denied by a limit"
    if call.decided_by == "rule:required":
        return "denied for a missing field"
    if call.outcome == "approved":
        return f"approved by {'a grant' if call.cause == 'grant' else 'auto_approve'}"
    return ASKS if call.cause in (None, "no_console") else None
