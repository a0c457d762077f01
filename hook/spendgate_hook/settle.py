"""What follows a verdict: the permission prompt, the reply, and in the end the bill."""

from __future__ import annotations

from contextlib import closing

from spendgate_hook.call import Call, call_id, fingerprint, new_call, stored
from spendgate_hook.charge import Charge
from spendgate_hook.event import Event
from spendgate_hook.gate import Gate
from spendgate_hook.hold import is_unused
from spendgate_hook.home import Home
from spendgate_hook.ledger import Ledger
from spendgate_hook.record import Json
from spendgate_hook.replies import Reply
from spendgate_hook.rules import denial
from spendgate_hook.values import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from spendgate_hook.policy_schema import Policy


def claim(event: Event, charge: Charge, home: Home) -> bool:
    """Spend a fresh approval of just this session, tool and input on a permission prompt."""
    with closing(Gate(home).ledger) as ledger, ledger.transaction():
        candidates = ledger.calls(
            "INDEXED BY by_fingerprint WHERE outcome = 'approved' AND fingerprint = ?"
            " AND session_id = ? AND tool = ? AND approved_digest = ? ORDER BY n DESC LIMIT 100",
            *(fingerprint(charge), event.session_id, event.tool, digest(event.arguments)),
        )
        call = next(filter(is_unused, candidates), None)
        if call:
            ledger.change(call, "permitted", used=1)
    return call is not None


def settle(
    event: Event, charge: Charge | None, profile: str, reply: Reply, policy: Policy, home: Home
) -> None:
    with closing(Gate(home).ledger) as ledger, ledger.transaction():
        call = ledger.call(call_id(event)) if charge else None
        ran = event.name == "PostToolUse" and event.use_id
        if ran and charge and not charge.preview and call is None:
            unseen = denial("error", "fault", "It never came to the gate as a paid call.")
            call = ledger.add(new_call(event, charge, policy).but(**vars(unseen)))
        if charge and call:
            _note_sending(ledger, call, event, charge, reply, policy)
        elif charge and charge.preview and reply.quote is not None:
            topic = f"quote:{fingerprint(charge)}"
            ledger.note("quote", topic, amount=reply.quote, label=charge.label)
        owner = _owner(ledger, profile, reply.job) or (None if reply.job else call)
        # One job's bill says nothing of the other jobs of a batch or script.
        if owner and reply.bill not in (None, owner.billed) and _is_single(owner):
            ledger.change(ledger.call(owner.id) or owner, "billed", billed=reply.bill)


def _note_sending(
    ledger: Ledger, call: Call, event: Event, charge: Charge, reply: Reply, policy: Policy
) -> None:
    fields: Json = {"used": 1}
    if call.outcome in ("denied", "waiting"):
        if event.name == "PostToolUse":
            fields["flag"] = "unapproved"
    elif digest(event.arguments) != (call.approved_digest or call.digest):
        fields |= {
            "flag": "changed",
            "sent_arguments": stored(event.arguments, policy),
            "units": max(call.units, charge.units),
            "reserved": max(call.reserved or 0, charge.reserved or 0) or None,
            "doubt": "cost" if charge.reserved is None else charge.doubt,
        }
    if reply.job:
        owner = _owner(ledger, call.profile, reply.job)
        if owner is None or owner.id == call.id:
            fields["job"] = reply.job
        elif owner.label == call.label and call.doubt != "tool" and _is_single(call.but(**fields)):
            fields |= {"job": reply.job, "billed": 0}  # a replay of a job that is already counted
    elif reply.refusal and _is_single(call.but(**fields)):
        fields["billed"] = 0
    if any(getattr(call, name) != value for name, value in fields.items()):
        ledger.change(call, "sent", **fields)


def _owner(ledger: Ledger, profile: str, job: str | None) -> Call | None:
    """Return the call that a job's cost is counted on: the one that was tied to it first."""
    tied = ledger.calls("WHERE job = ? AND profile = ? ORDER BY n", job, profile)
    return next((call for call in tied if call.billed != 0), tied[0] if tied else None)


def _is_single(call: Call) -> bool:
    return call.units == 1 and call.doubt != "count"
