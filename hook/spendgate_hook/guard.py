"""Recognising an agent's attempts to act as the operator."""

from __future__ import annotations

import os

from spendgate_hook.classify import mentions
from spendgate_hook.errors import GateError
from spendgate_hook.event import FILE_TOOLS, SHELL_TOOLS, Event
from spendgate_hook.home import DEFAULT, Home, is_within

FILES = "change spendgate's own files"
SETTINGS = "change the settings that hold spendgate"
_SETTINGS_NAMES = ("settings.json", "settings.local.json", "managed-settings.json")


def attempt(event: Event, home: Home) -> str | None:
    """Say what the call tries to do to the gate, if anything."""
    if event.tool in FILE_TOOLS:
        path = event.arguments.get("file_path") or event.arguments.get("notebook_path")
        return _edit(os.path.join(event.cwd, os.path.expanduser(str(path))), event, home)
    text = str(event.arguments.get("command", "")) if event.tool in SHELL_TOOLS else ""
    if text and (mentions(text, telltales(home)) or is_within(event.cwd or "/", home.path)):
        from spendgate_hook.guard_commands import attempt_by_command

        return attempt_by_command(text, event.cwd, home)
    return None


def telltales(home: Home) -> tuple[str, ...]:
    """Return text that a path to the gate's files, or a pattern for one, must hold."""
    return "spendg", ".spend", ".claude", os.path.basename(home.path)[:6], *_SETTINGS_NAMES


def _edit(path: str, event: Event, home: Home) -> str | None:
    if is_protected(path, home):
        return FILES
    if not is_settings(path):
        return None
    from spendgate_hook.wiring import gate_parts

    before = after = text_of(path)
    for edit in event.arguments.get("edits") or [event.arguments]:
        old, new = str(edit.get("old_string", "")), str(edit.get("new_string", ""))
        after = str(edit.get("content", after.replace(old, new) if old else new))
    if gate_parts(before) != gate_parts(after):
        return SETTINGS
    if "spendgate" in before and not _fault(before, path) and (fault := _fault(after, path)):
        return f"make Claude Code drop the settings that hold spendgate ({fault})"
    return None


def _fault(text: str, path: str) -> str | None:
    from spendgate_hook.settings_schema import parse_settings

    try:
        parse_settings(text.encode(errors="replace"), os.path.basename(path))
    except GateError as error:
        return str(error).rstrip(".")
    return None


def is_protected(path: str, home: Home) -> bool:
    package = os.path.dirname(__file__)
    installed = "-packages/" in package  # a checkout is the user's to work on
    folders = (home.path, Home(DEFAULT).path, *([package] if installed else []))
    return any(is_within(path, folder) for folder in folders)


def is_settings(path: str) -> bool:
    return any(os.path.basename(p) in _SETTINGS_NAMES for p in (path, os.path.realpath(path)))


def text_of(path: str) -> str:
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return file.read()
    except OSError:
        return ""
