"""Telling the operator of the gateway's troubles, through the ledger."""

from contextlib import closing, suppress

from spendgate_hook.core.clock import MINUTE_MS, now_ms
from spendgate_hook.core.errors import FAULTS
from spendgate_hook.core.history import Notice
from spendgate_hook.core.values import storable
from spendgate_hook.gate.gate import Gate
from spendgate_hook.home import Home
from spendgate_hook.store.ledger import Ledger

_REPEAT_MS = 5 * MINUTE_MS  # a loop may meet the same trouble a thousand times
_PATIENCE_S = 0.2  # a command may be waiting to start


def note_fault(home: Home, why: str, session_id: str) -> None:
    why = storable(why)
    with suppress(*FAULTS), closing(Gate(home, Ledger(home.ledger, _PATIENCE_S))) as gate:
        last = gate.ledger.latest(Notice.GATEWAY_FAULT)
        if last and last.body["why"] == why and now_ms() - last.at_ms < _REPEAT_MS:
            return
        with gate.ledger.transaction():
            gate.ledger.note(Notice.GATEWAY_FAULT, why=why, session_id=session_id)
