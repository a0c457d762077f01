"""Shell commands that operate the gate or write to its files."""

from __future__ import annotations

import os
import re

from spendgate_hook.guard import FILES, SETTINGS, is_protected, is_settings, telltales, text_of
from spendgate_hook.home import MARKER, Home, is_within
from spendgate_hook.programs import READERS, inline_code, own_words, program, starts, unfold
from spendgate_hook.shell import Command

OPERATOR_COMMANDS = (
    *("approve", "deny", "grant", "revoke", "pause", "resume", "raise", "classify"),
    *("install", "uninstall", "repair", "hook"),
)
_LAUNCHERS = ("-m", "run", "env", "exec", "uvx", "sudo", "nohup", "setsid", "command")
_WRITES_ONLY_WITH = {
    "sed": r"-[a-zA-Z]*i.*|--in-place.*",
    "find": r"-(delete|exec|ok|fprint|fls).*",
    "sort": r"-o.*|--output.*",
    "awk": r"inplace|.*>.*",
    "spendgate": r"--html.*",
}


def attempt_by_command(text: str, cwd: str, home: Home) -> str | None:
    commands = unfold(text).commands
    piped = [word for command in commands for word in command.words[1:]]
    variables = {**os.environ, "SPENDGATE_HOME": home.path, MARKER: home.path}

    def expand(word: str) -> str:
        word = re.sub(r"\$\{?(\w+)\}?", lambda found: variables.get(found[1], found[0]), word)
        return os.path.expanduser(word.replace("\0", ""))

    for command in commands:
        if command.words[:1] == ["xargs"]:
            command = command.but(words=command.words + piped)
        targets = [expand(word) for word in command.writes + _written_words(command)]
        if found := _operates(command) or _writes(command, targets, cwd, home, text):
            return found
        words = own_words(command)
        if words[:1] in (["cd"], ["pushd"]):
            cwd = os.path.join(cwd, expand(words[-1] if words[1:] else "~"))
        elif words[:1] == ["for"] and words[3:]:
            variables[words[1]] = " ".join(map(expand, words[3:]))
        elif words[:1] in ([], ["export"]):
            pairs = (word.partition("=") for word in command.words)
            variables.update({name: expand(value) for name, equals, value in pairs if equals})
    return None


def _operates(command: Command) -> str | None:
    words, own = command.words, own_words(command)
    leader = program(own[0]) if own else ""
    if leader not in READERS and any(re.match(rf"(-u|--unset=)?{MARKER}\b", w) for w in words):
        return "shed its mark as a guarded agent"
    for at in starts(command):
        computed = words[at].startswith(("$(", "`")) and "spendgate" in words[at]
        if program(words[at]) != "spendgate" and not computed:
            continue
        if {"uninstall", "remove"} & set(words[:at]):
            return "uninstall spendgate"
        rest = words[at + 3 :] if words[at + 1 : at + 2] == ["--theme"] else words[at + 1 :]
        if rest[-1:] in (["--help"], ["-h"], ["--version"]) and not "".join(rest[-2:-1]).startswith(
            "-"
        ):
            continue
        verb = next((word for word in rest if not word.startswith("-")), None)
        if verb in OPERATOR_COMMANDS:
            return f"run `spendgate {verb}`"
        launched = at == len(words) - len(own) or words[at - 1] in _LAUNCHERS
        in_terminal = leader in ("tmux", "screen") and words[at - 1] not in ("-s", "-t", "-n", "-S")
        if verb is None and (launched or in_terminal):
            return "open a spendgate console"
    calls = rf"(import|from)\s+spendgate|spendgate\W+({'|'.join(OPERATOR_COMMANDS)})\b"
    code = inline_code(command)
    return "operate spendgate from a script" if code and re.search(calls, code) else None


def _written_words(command: Command) -> list[str]:
    words = own_words(command)
    name = program(words[0]) if words else ""
    if name in READERS or name == "export" or "-readonly" in words or "json.tool" in words[:3]:
        return []
    if name in _WRITES_ONLY_WITH:
        writes = any(re.fullmatch(_WRITES_ONLY_WITH[name], word, re.S) for word in words)
        return words[1:] if writes else []
    moves = any(word.startswith(("-t", "--target", "--remove")) for word in words)
    if name in ("cp", "rsync") and not moves:
        return words[-1:]
    if name == "tar" and not moves and re.fullmatch(r"-?[a-z]*c[a-z]*f", "".join(words[1:2])):
        return words[2:3]
    return words[1:] + ([] if name == "tee" else command.feed)


def _writes(command: Command, targets: list[str], cwd: str, home: Home, text: str) -> str | None:
    # Code can name the home in ways that no path resolves to: with spaces, or in parts.
    code = inline_code(command)
    if f"{home.path}/" in code or re.search(r"""["'/]\.spendgate\b""", code):
        return FILES
    pieces = [piece for word in targets for piece in re.findall(r"""[^\s'"=,:;()]+""", word)]
    removes = bool({"rm", "mv"} & set(command.words[:2]))
    signs, inside = telltales(home), is_within(cwd or "/", home.path)
    for word in dict.fromkeys(targets + pieces):
        path = os.path.join(cwd, os.path.expanduser(word))
        if "\n" in word or not (inside or any(sign in word for sign in signs)):
            continue
        for found in _matches(path):
            if is_protected(found, home):
                return FILES
            if is_settings(found) and ("disableAllHooks" in text or "spendgate" in text_of(found)):
                return SETTINGS
            if removes and "spendgate" in text_of(f"{found}/settings.json"):
                return SETTINGS
    return None


def _matches(path: str) -> list[str]:
    if "*" not in path and "?" not in path:
        return [path]
    import glob

    return [path, *glob.glob(path)]
