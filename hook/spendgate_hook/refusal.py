"""Denying what never reaches the rules: unreadable events, and attempts on the gate."""

from contextlib import closing, suppress

from spendgate_hook import policy as policies
from spendgate_hook.answer import Answer
from spendgate_hook.call import GUARD, new_call
from spendgate_hook.errors import GateError
from spendgate_hook.event import FILE_TOOLS, Event
from spendgate_hook.gate import Gate
from spendgate_hook.home import Home
from spendgate_hook.rules import Ruling
from spendgate_hook.spool import Spool
from spendgate_hook.verdicts import not_approved


def refuse(event: Event, ruling: Ruling, home: Home) -> Answer:
    if event.tool in FILE_TOOLS:  # a settings file's content includes its environment
        event = event.but(arguments={k: v for k, v in event.arguments.items() if "path" in k})
    policy = None
    with suppress(GateError):
        policy = policies.load(home)
    call = new_call(event, None, policy).but(**vars(ruling))
    try:
        gate = Gate(home)
        with closing(gate.ledger), gate.ledger.transaction():
            gate.record_denial(call)
    except Exception:
        Spool(home).leave_denial(call)
    return not_approved(call)


def refuse_attempt(event: Event, what: str, home: Home) -> Answer:
    reason = f"The agent tried to {what}."
    return refuse(
        event, Ruling(outcome="denied", cause="rule", decided_by=GUARD, reason=reason), home
    )
