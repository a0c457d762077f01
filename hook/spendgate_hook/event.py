"""One hook event from Claude Code."""

from __future__ import annotations

import os
import re

from spendgate_hook.record import Json, Record
from spendgate_hook.values import dig, nests_deeper, parse, storable

MAX_BYTES = 10 * 2**20
MAX_DEPTH = 64
SHELL_TOOLS = ("Bash", "Monitor")
FILE_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit")


class Event(Record):
    name: str
    session_id: str
    cwd: str
    project: str
    tool: str
    server: str  # as configured; older clients leave it out
    use_id: str
    arguments: Json
    fields: Json  # the whole event
    fault: str | None  # why it could not be read


def read_event(raw: bytes) -> Event:
    if len(raw) > MAX_BYTES:
        return _unreadable(raw, f"it is larger than the limit of {MAX_BYTES >> 20} MiB")
    too_deep = f"it is nested deeper than the limit of {MAX_DEPTH} levels"
    try:
        fields = parse(raw)
    except RecursionError:
        return _unreadable(raw, too_deep)
    except ValueError:
        return _unreadable(raw, "it is not valid JSON")
    if not isinstance(fields, dict):
        return _unreadable(raw, "it is not a JSON object")
    event = make_event(fields)
    if event.name == "PreToolUse" and not event.tool:
        return _unreadable(raw, "it names no tool")
    if not isinstance(fields.get("tool_input", {}), dict):
        return _unreadable(raw, "its tool_input is not an object")
    if nests_deeper(event.arguments, MAX_DEPTH):
        return _unreadable(raw, too_deep)
    return event


def make_event(fields: Json, fault: str | None = None) -> Event:
    def text(path: str) -> str:
        value = dig(fields, path)
        return storable(value) if isinstance(value, str) else ""

    return Event(
        name=text("hook_event_name") or "PreToolUse",
        session_id=text("session_id") or "unknown",
        cwd=text("cwd"),
        project=storable(os.environ.get("CLAUDE_PROJECT_DIR", "")) or text("cwd"),
        tool=text("tool_name"),
        server=text("mcp_server.name"),
        use_id=text("tool_use_id"),
        arguments=fields.get("tool_input", {}),
        fields=fields,
        fault=fault,
    )


def _unreadable(raw: bytes, why: str) -> Event:
    """Pick out just enough to put the refusal on record."""
    head = raw[:4096].decode(errors="replace").partition('"tool_input"')[0]
    found = re.findall(r'"(hook_event_name|session_id|cwd|tool_name)":\s*"([^"]*)"', head)
    return make_event(dict(found), f"The event cannot be read: {why}.")
