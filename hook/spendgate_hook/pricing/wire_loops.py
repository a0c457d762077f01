"""Telling whether every request of a loop must pass the gateway. In doubt, it need not."""

from __future__ import annotations

import re

from spendgate_hook.core.charge import Charge
from spendgate_hook.core.dns_names import is_dns_name
from spendgate_hook.core.line import Line
from spendgate_hook.shell.command import Command, Script
from spendgate_hook.shell.launch import inline_code

TYPE_CHECKING = False
if TYPE_CHECKING:
    from spendgate_hook.policy.schema import Policy

_LONGEST_LINE = 8000  # the ledger must keep all of it, to know the command when it runs
# These hand their environment on to what they start, on this machine.
_FAITHFUL_LAUNCHERS = (
    *("xargs", "find", "fd", "timeout", "time", "nohup", "nice", "watch", "npx"),
    *("sh", "bash", "zsh", "python", "python3"),
)
_OBEY_THE_PROXY = ("curl", "python", "node")
_WAYS_ROUND = (
    r"(?i)proxy|http://|\bunset\b|NODE_OPTIONS|(base|api)[-_]?url[= ]|\b(source|eval) "
    r"|\s(?-i:-[a-zA-Z]*[xK]|--config)\s"
    r"|aiohttp|urllib3|http\.client|trust_env|transport|subprocess|child_process|os\.system"
)


def meets_gateway(
    paid: list[tuple[Command, Charge]],
    script: Script,
    line: Line,
    policy: Policy,
) -> bool:
    if line.is_powershell or line.has_extras or not script.is_understood:
        return False
    if len(line.text) > _LONGEST_LINE or re.search(_WAYS_ROUND, line.text):
        return False
    launchers = {command.name for command in script.commands if command.is_launcher}
    if not launchers <= set(_FAITHFUL_LAUNCHERS):
        return False
    return all(_obeys_the_proxy(command, charge, line, policy) for command, charge in paid)


def _obeys_the_proxy(command: Command, charge: Charge, line: Line, policy: Policy) -> bool:
    if command.guessed or command.is_remote:
        return False
    if listed := policy.commands.get(charge.label):
        return listed.obeys_proxy and not listed.open_ended and not inline_code(command)
    host = charge.label.removeprefix("POST ")
    is_decrypted = is_dns_name(host) and f"https://{host}" in line.text
    return is_decrypted and command.name.rstrip("0123456789.") in _OBEY_THE_PROXY
