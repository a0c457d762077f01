"""What Claude Code tells the command of its status line, on standard input."""

import os
import select
import stat
from contextlib import suppress
from typing import NamedTuple

from spendgate_hook.core.values import dig, parse, storable

_STDIN = 0
_PATIENCE_S = 0.02  # another status bar may leave the input open, and never write to it
_MOST_BYTES = 2**20


class StatusInput(NamedTuple):
    session_id: str | None = None
    folder: str | None = None  # in which the session started


def read_status_input() -> StatusInput:
    with suppress(OSError, ValueError, RecursionError):
        fields = parse(_what_is_there())
        folder = _text(fields, "workspace.project_dir") or _text(fields, "cwd")
        return StatusInput(_text(fields, "session_id"), folder)
    return StatusInput()


def _what_is_there() -> bytes:
    if stat.S_ISREG(os.fstat(_STDIN).st_mode):  # as in a `while read` loop, which wants the rest
        return os.pread(_STDIN, _MOST_BYTES, 0)
    data = b""
    while not os.isatty(_STDIN) and len(data) < _MOST_BYTES:
        is_ready = select.select([_STDIN], [], [], _PATIENCE_S)[0]
        if not is_ready or not (more := os.read(_STDIN, _MOST_BYTES)):
            break
        data += more
    return data


def _text(fields: object, path: str) -> str | None:
    value = dig(fields, path)
    return storable(value) if isinstance(value, str) else None
