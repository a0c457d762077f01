"""Shell commands that spend."""

from __future__ import annotations

import re

from spendgate_hook.charge import Charge
from spendgate_hook.money import micros, read_amount
from spendgate_hook.programs import inline_code, program, repeats, starts, unfold

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from spendgate_hook.charge import Doubt
    from spendgate_hook.policy_schema import Policy
    from spendgate_hook.shell import Command

_SWITCH = r"--(json|wait|quiet|verbose|yes|dry-run|help|no-.*)|-[qvy]|--.*=.*"  # takes no value
_SENDS_DATA = (
    r"(-[a-zA-Z]*X|--request=?|--method=?)?(?i:POST|PUT)"
    r"|-[sSLfkiv]*[dFT].*|--(data|json|form|post-|body-|upload-).*"
)


def classify_command(text: str, policy: Policy) -> Charge | None:
    script = unfold(text)
    found = [list(_charges(command, policy)) for command in script.commands]
    charges = [charge for some in found for charge in some]
    if not charges:
        return None
    # An allow covers the whole line, so only a line that does nothing else may go unseen.
    plain = not script.expands and all(
        not command.writes and (command.words[0] == "cd" or (some and some[0].plain))
        for command, some in zip(script.commands, found, strict=True)
    )
    paid = [charge for charge in charges if not charge.preview]
    if not paid:
        return charges[0].but(plain=plain)
    caps = [charge.cap for charge in paid if charge.cap is not None]
    known = [charge.reserved for charge in paid if charge.reserved is not None]
    doubt: Doubt | None = None if plain else "command"
    if len(known) < len(paid):
        doubt = "cost"
    if repeats(script):
        doubt = "count"
    return paid[0].but(
        work=paid[0].work if len(paid) == 1 else {"command": text},
        units=len(paid),
        cap=sum(caps) if len(caps) == len(paid) else None,
        reserved=sum(known) if known else None,
        doubt=doubt,
        plain=plain,
    )


def _charges(command: Command, policy: Policy) -> Iterator[Charge]:
    """Yield at most one charge: the first reading under which the command spends."""
    for at in starts(command):
        word, arguments = command.words[at], command.words[at + 1 : at + 200]
        name = program(word)
        for label in policy.commands:
            first, *subcommand = label.split()
            computed = (
                word.startswith(("$", "`")) and subcommand and arguments[:1] == subcommand[:1]
            )
            fed = "xargs" in command.words[:at] and not arguments
            if computed or (name == program(first) and (fed or _leads(subcommand, arguments))):
                charge = _priced(label, command.words[at + 1 :], policy)
                yield charge.but(plain=at == 0 and word == first)
                return
        if name in ("curl", "wget", "http", "https", "xh") and _posts(name, arguments):
            yield from _to_host(" ".join(command.words), policy)
            return
    code = inline_code(command)
    if re.search(r"(?i)\bpost\b|\bdata=", code):
        yield from _to_host(code, policy)
    elif re.search(r"system|subprocess|exec|spawn|popen", code):
        for label in policy.commands:
            if re.search(r"\b" + r"\W+".join(map(re.escape, label.split())) + r"\b", code):
                yield Charge(profile="", label=label, work={"command": code}, plain=False)
                return


def _leads(subcommand: list[str], words: list[str]) -> bool:
    """Say whether the words begin with the subcommand, stepping over flags and their values."""
    wanted, may_be_value = list(subcommand), False
    for word in words:
        if wanted and word == wanted[0]:
            wanted.pop(0)
        elif wanted and not word.startswith("-") and not may_be_value:
            return word.startswith(("$", "`", "{}"))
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
        if is_flag and word in ("--help", *entry.preview) and after not in (["false"], ["0"]):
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
        preview=preview and not undone,
        can_preview=entry.preview[0] if entry.preview else None,
        cap=cap,
        reserved=cap if entry.price_usd is None else max(micros(entry.price_usd), cap or 0),
    )


def _posts(name: str, words: list[str]) -> bool:
    if name in ("curl", "wget"):
        is_get = "-G" in words or "--get" in words
        return not is_get and any(re.fullmatch(_SENDS_DATA, word, re.S) for word in words)
    return any(
        word.upper() in ("POST", "PUT") or re.match(r"[\w.\[\]]+:?=(?!=)", word) for word in words
    )


def _to_host(text: str, policy: Policy) -> Iterator[Charge]:
    computed = "$" in text and "://" not in text  # the URL is in a variable set nearby
    for name, profile in policy.servers.items():
        for host in profile.hosts:
            if computed or host.lower() in text.lower():
                label = "POST" if computed else f"POST {host}"
                yield Charge(profile=name, label=label, work={"command": text}, plain=False)
                return
