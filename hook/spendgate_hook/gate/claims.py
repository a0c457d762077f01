"""One call, one card: a command that was approved may send what its card said, unasked."""

from __future__ import annotations

import json
import re
from collections.abc import Callable

from spendgate_hook.core.call import Call, charge_fields
from spendgate_hook.core.charge import Charge, Doubt
from spendgate_hook.core.clock import DAY_MS, MINUTE_MS, now_ms
from spendgate_hook.core.record import Json
from spendgate_hook.core.request import Request
from spendgate_hook.core.states import Step
from spendgate_hook.gate.standing import usage_of
from spendgate_hook.store.ledger import Ledger

_STARTS_WITHIN_MS = 10 * MINUTE_MS  # of its approval, if the host asks its own user first
# What the ledger has masked, and what a shell may have filled in.
_NOT_LITERAL = r"\[masked\]|\[\d+ bytes, sha256 \w+\]|\$\w+|\$\{[^}]*\}"


def claim(
    ledger: Ledger,
    request: Request,
    charge: Charge,
    shell_line: Callable[[], str],
) -> Call | None:
    """Return the approved command that covers a request, once it has been drawn on.

    `shell_line` gives the command line of the shell that the request comes from. The caller holds
    the transaction.
    """
    commands = _recent_commands(ledger, request.session_id)
    command = next((call for call in commands if call.loop == request.loop), None)
    if command is None and (unclaimed := [call for call in commands if call.loop is None]):
        command = _run_by(shell_line(), unclaimed)
    if command is None or not (drawn := _drawn(command, charge)):
        return None
    usage = usage_of(ledger, request.session_id, request.loop)
    if usage.paused or usage.loop_refused:
        return None
    return ledger.change(command, Step.CLAIMED, loop=request.loop, **drawn)


def just_approved(ledger: Ledger, session_id: str, shell_line: str) -> Call | None:
    """Return the approved command that a shell is about to run."""
    since_ms = now_ms() - _STARTS_WITHIN_MS
    commands = _recent_commands(ledger, session_id)
    return _run_by(shell_line, [call for call in commands if call.decided_at_ms >= since_ms])


def _recent_commands(ledger: Ledger, session_id: str) -> list[Call]:
    return ledger.approved_commands(session_id, since_ms=now_ms() - DAY_MS)


def _run_by(shell_line: str, commands: list[Call]) -> Call | None:
    """Find the command that a shell runs. Hosts quote it, so only letters and digits count."""
    running = _letters(shell_line)
    pieces = {call.id: _literal_pieces(call) for call in commands}
    found = [call for call in commands if _holds_in_order(running, pieces[call.id])]
    return max(found, key=lambda call: len("".join(pieces[call.id])), default=None)


def _literal_pieces(command: Call) -> list[str]:
    text = json.loads(command.approved_arguments or command.arguments).get("command", "")
    return list(filter(None, map(_letters, re.split(_NOT_LITERAL, str(text)))))


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text))


def _holds_in_order(text: str, pieces: list[str]) -> bool:
    for piece in pieces:
        _, found, text = text.partition(piece)
        if not found:
            return False
    return bool(pieces)


def _drawn(command: Call, charge: Charge) -> Json | None:
    """Return the command's fields after one more request, unless that is beyond its card."""
    units = (command.claimed_units or 0) + charge.units
    is_for_this_service = command.profile in ("", charge.profile)  # a user's command names none
    if units > command.units or not is_for_this_service:
        return None
    if command.reserved is None:
        return {"claimed_units": units, **_price_learnt(command, charge)}
    amount = charge.reserved
    if amount is None:  # then the command's own cap or price is all that is known
        amount = command.reserved * charge.units // command.units
    amount += command.claimed_amount or 0
    if amount > command.reserved:
        return None
    return {"claimed_units": units, "claimed_amount": amount}


def _price_learnt(command: Call, charge: Charge) -> Json:
    """A single command of unknown cost counts at the price of the request that it sent."""
    if command.units > 1 or charge.reserved is None or command.doubt == Doubt.COUNT:
        return {}
    fields = charge_fields(charge)
    return {name: fields[name] for name in ("model", "estimate", "reserved")} | {"doubt": None}
