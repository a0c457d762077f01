"""Shell commands that spend."""

from __future__ import annotations

import re
from functools import partial

from spendgate_hook.api_calls import CLIENTS, code_posts, command_posts
from spendgate_hook.charge import Charge
from spendgate_hook.money import MOST, micros, read_amount
from spendgate_hook.programs import inline_code, program, repeats, starts, unfold
from spendgate_hook.record import Json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from spendgate_hook.charge import Doubt
    from spendgate_hook.policy_schema import Policy
    from spendgate_hook.shell import Command

# Flags that take no value.
_SWITCH = r"--(json|wait|async|quiet|verbose|yes|dry-run|help|no-.*)|-[qvy]|--.*=.*"


def classify_command(arguments: Json, policy: Policy) -> Charge | None:
    text = str(arguments["command"])
    script = unfold(text)
    found = [_charge(command, text, policy) for command in script.commands]
    charges = [charge for charge in found if charge]
    if not charges:
        return None
    # An allow covers the whole line, so only a line that does nothing else may go unseen.
    plain = not (script.expands or arguments.get("dangerouslyDisableSandbox")) and all(
        not command.writes and (command.words[0] == "cd" or (charge and charge.plain))
        for command, charge in zip(script.commands, found, strict=True)
    )
    paid = [charge for charge in charges if not charge.preview]
    if not paid:
        return charges[0].but(plain=plain)
    caps = [charge.cap for charge in paid if charge.cap is not None]
    known = [charge.reserved for charge in paid if charge.reserved is not None]
    doubt: Doubt | None = None if plain else "command"
    if len(known) < len(paid):
        doubt = "cost"
    if (times := repeats(script)) is None:
        doubt, times = "count", 1
    return paid[0].but(
        work=paid[0].work if len(paid) == 1 else {"command": text},
        units=len(paid) * times,
        cap=sum(caps) if len(caps) == len(paid) else None,
        reserved=min(sum(known) * times, MOST) if known else None,
        doubt=doubt,
        plain=plain,
    )


def _charge(command: Command, line: str, policy: Policy) -> Charge | None:
    """Return the first reading under which one simple command may spend."""
    words, is_fed = command.words, "xargs" in command.words
    paid_first = sorted(policy.commands, key=lambda label: policy.commands[label].free)
    labels = [(label, label.split()[0], label.split()[1:]) for label in paid_first]
    programs = {first: program(first) for _, first, _ in labels}
    for at in starts(command):
        name, is_computed = program(words[at]), words[at].startswith(("$", "`"))
        names = (name, program(words[at].rpartition("/")[2]))  # its package's, and its own
        for label, first, subcommand in labels:
            if programs[first] in names or (is_computed and subcommand and _names(first, line)):
                arguments = words[at + 1 :]
                open_ended = (
                    is_fed and not is_computed and all(a.startswith("-") for a in arguments)
                )
                if open_ended or _leads(subcommand, arguments, not is_computed):
                    return _priced(label, arguments, policy).but(
                        plain=at == 0 and words[0] == first
                    )
        if name in CLIENTS:
            return _api_charge(partial(command_posts, name, command, line), words, policy)
    code = inline_code(command)
    if code and re.search(r"system|subprocess|exec|spawn|popen", code):
        for label, first, subcommand in labels:
            pattern = r"\W+(--[\w-]+\W+)*".join(map(re.escape, [first, *subcommand]))
            if not policy.commands[label].free and re.search(rf"\b{pattern}\b", code):
                return Charge(profile="", label=label, work={"command": code}, plain=False)
    return _api_charge(partial(code_posts, code), [code], policy)


def _names(name: str, line: str) -> bool:
    return bool(re.search(rf"(?<![\w.])(?<!\w-){re.escape(name)}(?![\w./-])", line))


def _api_charge(posts_to: Callable[[str], bool], words: list[str], policy: Policy) -> Charge | None:
    for name, profile in policy.servers.items():
        for host in filter(posts_to, profile.hosts):
            return Charge(profile=name, label=f"POST {host}", work={"command": words}, plain=False)
    return None


def _leads(subcommand: list[str], words: list[str], may_be_computed: bool) -> bool:
    """Say whether the words begin with the subcommand, stepping over flags and their values."""
    wanted, may_be_value = list(subcommand), False
    for word in words:
        if wanted and word == wanted[0]:
            wanted.pop(0)
        elif wanted and not word.startswith("-") and not may_be_value:
            return may_be_computed and word.startswith(("$", "`", "{}"))
        may_be_value = _takes_value(word)
    return not wanted


def _takes_value(word: str) -> bool:
    return word.startswith("-") and not re.fullmatch(_SWITCH, word)


def _priced(label: str, words: list[str], policy: Policy) -> Charge:
    entry = policy.commands[label]
    caps, work, preview = [], [], False
    ended = words.index("--") if "--" in words else len(words)
    for at, word in enumerate(words):
        before, after = words[at - 1] if at else "", words[at + 1 : at + 2]
        is_flag = at < ended and (before in entry.preview or not _takes_value(before))
        asks = word in ("--help", *entry.preview) or (word == "-h" and not after)
        if is_flag and asks and after not in (["false"], ["0"]):
            preview = True
        elif is_flag and word == entry.cap:
            caps.append(read_amount(after[0]) if after else None)
        elif is_flag and word.partition("=")[0] == entry.cap:
            caps.append(read_amount(word.partition("=")[2]))
        elif before != entry.cap:
            work.append(word)
    undone = any(
        w.startswith((f"{flag}=", f"--no-{flag[2:]}")) for flag in entry.preview for w in words
    )
    cap = max(filter(None, caps)) if caps and all(caps) else None
    return Charge(
        profile=entry.server or "",
        label=label,
        work={"command": work},
        preview=entry.free or (preview and not undone),
        free=entry.free,
        can_preview=entry.preview[0] if entry.preview else None,
        cap=cap,
        reserved=cap if entry.price_usd is None else max(micros(entry.price_usd), cap or 0),
    )
