"""Changing a waiting call before it is approved."""

import re

from spendgate.text import typed
from spendgate_hook import policy as policies
from spendgate_hook.call import Call, charge_fields, local_day, now_ms, stored
from spendgate_hook.classify import classify
from spendgate_hook.errors import GateError
from spendgate_hook.event import SHELL_TOOLS
from spendgate_hook.gate import Gate
from spendgate_hook.money import PER_USD, dollars, to_usd
from spendgate_hook.record import Json
from spendgate_hook.rules import Usage, refusal
from spendgate_hook.values import digest, put


def shifted(usage: Usage, call: Call, sign: int) -> Usage:
    """Return the usage with a waiting call's reservation added (+1) or taken out (-1)."""
    today = local_day(now_ms())
    counted = {"session": True, "day": call.day == today, "month": call.day[:7] == today[:7]}
    for name in filter(counted.get, counted):
        total = getattr(usage, name)
        calls = total.calls + sign * call.units
        reserved = total.reserved + sign * (call.reserved or 0)
        usage = usage.but(**{name: total.but(calls=calls, reserved=reserved)})
    return usage


def revision(gate: Gate, call: Call, changed: Json) -> Json:
    """Return the fields that changed arguments give a call, if the rules allow them."""
    policy = policies.load(gate.home)
    charge = classify(call.tool, changed, policy, (call.profile, call.label))
    if charge is None or charge.preview:
        raise GateError("Changed like this it is no paid call. Deny it with a message instead.")
    if refused := refusal(charge, policy, shifted(gate.usage(call.session_id), call, -1)):
        raise GateError(f"The rules refuse the changed call. {refused.reason or ''}")
    fields = charge_fields(charge)
    return fields | {
        "quote": call.quote if fields["fingerprint"] == call.fingerprint else None,
        "approved_arguments": stored(changed, policy),
        "approved_digest": digest(changed),
    }


def with_cap(gate: Gate, call: Call, arguments: Json, cap: int) -> Json:
    """Return the arguments with a lower cap."""
    if cap <= 0 or cap > (call.cap or cap):
        most = f" and at most {dollars(call.cap)}" if call.cap else ""
        raise GateError(f"The new cap must be above $0{most}.")
    policy = policies.load(gate.home)
    command, server = policy.commands.get(call.label), policy.servers.get(call.profile)
    if call.tool in SHELL_TOOLS and command and command.cap and call.units == 1:
        arguments = put(arguments, "command", _with_flag(arguments["command"], command.cap, cap))
    elif call.tool not in SHELL_TOOLS and server and server.cap:
        arguments = put(arguments, server.cap, to_usd(cap) if cap % PER_USD else cap // PER_USD)
    charge = classify(call.tool, arguments, policy, (call.profile, call.label))
    if charge is None or charge.cap != cap:
        raise GateError("This call has no cap that can be set. Edit its arguments instead.")
    return arguments


def _with_flag(command: str, flag: str, cap: int) -> str:
    setting = f"{flag} {typed(cap)}"
    replaced, count = re.subn(rf"(?<=\s){re.escape(flag)}[ =][\d.]+(?!\S)", setting, command)
    return replaced if count == 1 else f"{command} {setting}"
