"""Adding up what a whole line of shell may spend."""

from __future__ import annotations

from spendgate_hook.core.charge import Charge, Doubt
from spendgate_hook.core.line import Line
from spendgate_hook.core.money import MOST
from spendgate_hook.pricing.api_calls import CLIENTS, api_charge, code_charge
from spendgate_hook.pricing.listed_commands import ListedCommands
from spendgate_hook.shell.code import Code
from spendgate_hook.shell.command import Command, Script
from spendgate_hook.shell.launch import inline_code
from spendgate_hook.shell.names import program_name
from spendgate_hook.shell.reader import MAX_NESTING, read_line
from spendgate_hook.shell.rough import split_roughly

TYPE_CHECKING = False
if TYPE_CHECKING:
    from spendgate_hook.policy.schema import Policy

_HOW_TO_LOOP = (
    "Send each paid command by itself, or loop over a written-out list, as in "
    '`for p in "a fox" "a cat"; do ...; done` or `for i in {1..5}; do ...; done`.'
)
_HOW_TO_REPEAT_IN_POWERSHELL = "Write each paid command on a line of its own, outside any braces."
_NOT_UNDERSTOOD = (
    f"The line has a syntax error, unusual syntax, or more than {MAX_NESTING} levels of nesting. "
    "Send each paid command by itself."
)
_FROM_CODE = "Code may start it any number of times. Run it as a shell command instead."


def price_commands(line: Line, policy: Policy) -> Charge | None:
    listed = ListedCommands(policy)

    def is_wanted(word: str) -> bool:
        return listed.is_program(word) or program_name(word) in CLIENTS

    script = read_line(line.text, is_wanted, line.is_powershell)
    found = [(command, _charge(command, listed, policy)) for command in script.commands]
    charges = [(command, charge) for command, charge in found if charge]
    if not charges:
        return None
    # An allow covers the whole line, so only a line that does nothing else may go unseen.
    plain = not line.has_extras and script.is_flat and all(_is_plain(*pair) for pair in found)
    paid = [(command, charge) for command, charge in charges if not charge.preview]
    if not paid:
        return charges[0][1].but(plain=plain)
    if not script.is_understood:  # it was read twice, so only one command is sure to be there
        paid = paid[:1]
    total = _added_up(paid, plain)
    if len(paid) > 1:
        total = total.but(work={"command": line.text})
    if advice := _why_uncountable(paid, script, line):
        from spendgate_hook.pricing.wire_loops import meets_gateway

        total = total.but(meets_gateway=meets_gateway(paid, script, line, policy))
        return total.but(uncountable=advice, doubt=Doubt.COUNT, estimate=None)
    return total


def _charge(command: Command, listed: ListedCommands, policy: Policy) -> Charge | None:
    if not command.words:
        return None
    if charge := listed.charge(command):
        return charge
    if command.name in CLIENTS:
        return api_charge(command, policy)
    if text := inline_code(command):
        code = Code(text)
        for started in split_roughly("\n".join(code.started_commands())):
            charge = _charge(started, listed, policy)
            if charge and not charge.preview:
                return charge.but(uncountable=_FROM_CODE, plain=False)
        return code_charge(code, policy)
    return None


def _is_plain(command: Command, charge: Charge | None) -> bool:
    if command.writes or not command.words:
        return False
    if charge:
        return charge.plain
    if command.is_launcher:  # what it starts is judged in its place
        return command.words[0].text == "npx"
    return command.words[0].text == "cd" and not command.via


def _added_up(paid: list[tuple[Command, Charge]], plain: bool) -> Charge:
    runs = [((command.times or 1) * charge.units, charge) for command, charge in paid]
    known = [count * charge.reserved for count, charge in runs if charge.reserved is not None]
    caps = {charge.cap for _, charge in runs}
    cap = None
    if len(caps) == 1:
        (cap,) = caps
    elif None not in caps:
        cap = min(sum(count * (charge.cap or 0) for count, charge in runs), MOST)
    estimates = [count * each for count, charge in runs if (each := charge.estimate) is not None]
    models = {charge.model for _, charge in runs}
    doubt: Doubt | None = None
    if len(known) < len(runs):
        doubt = Doubt.COST
    elif not plain:
        doubt = Doubt.COMMAND
    return paid[0][1].but(
        units=sum(count for count, _ in runs),
        cap=cap,
        model=models.pop() if len(models) == 1 else None,
        estimate=min(sum(estimates), MOST) if len(estimates) == len(runs) else None,
        reserved=min(sum(known), MOST) if known else None,
        missing=tuple(dict.fromkeys(text for _, charge in runs for text in charge.missing)),
        doubt=doubt,
        plain=plain,
    )


def _why_uncountable(paid: list[tuple[Command, Charge]], script: Script, line: Line) -> str | None:
    if not script.is_understood:
        return _NOT_UNDERSTOOD
    for command, charge in paid:
        if charge.uncountable:
            return charge.uncountable
        if command.times is None:
            return _HOW_TO_REPEAT_IN_POWERSHELL if line.is_powershell else _HOW_TO_LOOP
    return None
