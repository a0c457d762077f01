"""Recognising an agent's attempts to act as the operator."""

from __future__ import annotations

import os
import re

from spendgate_hook.classify import mentions
from spendgate_hook.event import FILE_TOOLS, SHELL_TOOLS, Event
from spendgate_hook.home import MARKER, Home, is_within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from spendgate_hook.shell import Command

OPERATOR_COMMANDS = (
    *("approve", "deny", "grant", "revoke", "pause", "resume", "raise", "classify"),
    *("install", "uninstall", "repair", "hook"),
)
_LAUNCHERS = ("-m", "run", "env", "exec", "uvx", "sudo", "nohup", "setsid", "command", "xargs")
_FILES = "change spendgate's own files"
_SETTINGS = "change the settings that hold spendgate"


def attempt(event: Event, home: Home) -> str | None:
    """Say what the call tries to do to the gate, if anything."""
    if event.tool in FILE_TOOLS:
        path = event.arguments.get("file_path") or event.arguments.get("notebook_path")
        return _edit(_resolve(str(path), event.cwd, home), event, home)
    if event.tool not in SHELL_TOOLS:
        return None
    text = str(event.arguments.get("command", ""))
    words = ("spendg", ".spend", "settings.", "disableAllHooks", os.path.basename(home.path)[:6])
    if not mentions(text, words) and not is_within(event.cwd or "/", home.path):
        return None
    from spendgate_hook.programs import own_words, unfold

    cwd = event.cwd
    commands = unfold(text).commands
    piped = [word for command in commands for word in command.words[1:]]
    for command in commands:
        if command.words[:1] == ["xargs"]:
            command = command.but(words=command.words[1:] + piped)
        if found := _operates(command) or _writes(command, cwd, home, text):
            return found
        if own_words(command)[:1] in (["cd"], ["pushd"]):
            cwd = _resolve(command.words[-1] if command.words[-1] != "cd" else "~", cwd, home)
    return None


def _operates(command: Command) -> str | None:
    from spendgate_hook.programs import READERS, inline_code, own_words, program, starts

    words, own = command.words, own_words(command)
    if (not own or program(own[0]) not in READERS) and any(
        re.match(rf"(-u|--unset=)?{MARKER}\b", word) for word in words
    ):
        return None if own[:1] == ["printenv"] else "shed its mark as a guarded agent"
    for at in starts(command):
        computed = words[at].startswith(("$(", "`")) and "spendgate" in words[at]
        if program(words[at]) != "spendgate" and not computed:
            continue
        rest = words[at + 1 :]
        after_theme = rest[2:] if rest[:1] == ["--theme"] else rest
        verb = next((word for word in after_theme if not word.startswith("-")), None)
        if {"uninstall", "remove"} & set(words[:at]):
            return "uninstall spendgate"
        if rest[-1:] in (["--help"], ["-h"], ["--version"]) and len(rest) <= 2:
            continue
        if verb in OPERATOR_COMMANDS:
            return f"run `spendgate {verb}`"
        if verb is None and (at == len(words) - len(own) or words[at - 1] in _LAUNCHERS):
            return "open a spendgate console"
    calls = rf"(import|from)\s+spendgate|spendgate\W+({'|'.join(OPERATOR_COMMANDS)})\b"
    return "operate spendgate from a script" if re.search(calls, inline_code(command)) else None


def _writes(command: Command, cwd: str, home: Home, text: str) -> str | None:
    targets = command.writes + _written_words(command)
    pieces = [piece for word in targets for piece in re.findall(r"""[^\s'"=,:;()]+""", word)]
    # Code can name the home in ways that no path resolves to: with spaces, or in parts.
    if any(f"{home.path}/" in word for word in targets) or ".spendgate" in pieces:
        return _FILES
    for piece in dict.fromkeys([word for word in targets if len(word) < 4096] + pieces):
        for path in _matches(_resolve(piece, cwd, home)):
            if _is_ours(path, home):
                return _FILES
            if _is_settings(path) and ("disableAllHooks" in text or "spendgate" in _text_of(path)):
                return _SETTINGS
    return None


def _written_words(command: Command) -> list[str]:
    from spendgate_hook.programs import READERS, own_words, program

    words = own_words(command)
    if not words:
        return command.words  # a path put in a variable may be written through it
    name = program(words[0])
    acts = any(re.match(r"-\w*i|--in-place|-delete|-exec|-ok|-fprint", word) for word in words)
    if name == "spendgate":
        return words[1:] if "report" in words else []
    if name in READERS or (name in ("sed", "find") and not acts):
        return []
    if name == "cp" and not any(word.startswith(("-t", "--target")) for word in words):
        return words[-1:]
    return words[1:] + ([] if name == "tee" else command.feed)


def _matches(path: str) -> list[str]:
    if "*" not in path and "?" not in path:
        return [path]
    import glob

    return [path, *glob.glob(path)]


def _edit(path: str, event: Event, home: Home) -> str | None:
    if _is_ours(path, home):
        return _FILES
    if not _is_settings(path):
        return None
    from spendgate_hook.wiring import gate_parts

    before = after = _text_of(path)
    for edit in event.arguments.get("edits") or [event.arguments]:
        old, new = str(edit.get("old_string", "")), str(edit.get("new_string", ""))
        after = str(edit.get("content", after.replace(old, new) if old else new))
    return _SETTINGS if gate_parts(before) != gate_parts(after) else None


def _resolve(word: str, cwd: str, home: Home) -> str:
    word = re.sub(r"\$\{?SPENDGATE_(HOME|GUARDED)\}?", lambda _: home.path, word.replace("\0", ""))
    return os.path.join(cwd, os.path.expanduser(os.path.expandvars(word)))


def _is_ours(path: str, home: Home) -> bool:
    package = os.path.dirname(__file__)
    installed = "-packages/" in package  # a checkout is the user's to work on
    return is_within(path, home.path) or (installed and is_within(path, package))


def _is_settings(path: str) -> bool:
    names = ("settings.json", "settings.local.json", "managed-settings.json")
    return os.path.basename(path) in names or os.path.basename(os.path.realpath(path)) in names


def _text_of(path: str) -> str:
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return file.read()
    except OSError:
        return ""
