"""Telling the operator, wherever they are, that a call waits."""

from __future__ import annotations

import os
import re
from enum import StrEnum, auto

from spendgate_hook.core.call import Call
from spendgate_hook.core.money import dollars
from spendgate_hook.home import MARKER, Home

_PASSED_ON = ("PATH", "HOME", "USER", "LANG", "DISPLAY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR")

_LONGEST_NAME = 60  # so that the cost still shows in a phone's banner


class Basis(StrEnum):
    """What kind of figure a call has reserved."""

    CAP = auto()
    QUOTE = auto()
    ESTIMATE = auto()
    PRICE = auto()  # a flat one, from the policy
    RESERVED = auto()  # a line of shell can add up figures of several kinds


def basis_of(call: Call) -> Basis:
    if call.reserved == call.cap:
        return Basis.CAP
    if call.cap and call.units > 1 and (call.reserved or 0) % call.cap == 0:
        return Basis.CAP
    if call.reserved == call.quote:
        return Basis.QUOTE
    if call.reserved == call.estimate:
        return Basis.ESTIMATE
    if call.estimate is None:
        return Basis.PRICE
    return Basis.RESERVED


def facts(call: Call) -> dict[str, str]:
    """Tool, cost and project, and never an argument."""
    tool, project = _plain(call.label), _plain(os.path.basename(call.project))
    figure = "unknown"
    cost = "cost unknown"
    if call.reserved is not None:
        figure = dollars(call.reserved)
        cost = f"{basis_of(call)} {figure}"
    return {
        "id": call.id,
        "tool": tool,
        "cap": figure,
        "cost": cost,
        "project": project,
        "message": f"spendgate: {tool}, {cost}, waits in {project}",
    }


def _plain(name: str) -> str:
    """Leave nothing that a program could take for an option, a file or a command."""
    return re.sub(r"^\W|[^\w .-]", "_", name[:_LONGEST_NAME])


def notify(command: list[str], call: Call, home: Home) -> None:
    """Start the command and forget it: it can neither delay the call nor decide it."""
    import subprocess
    from contextlib import suppress

    known = facts(call)
    words = [re.sub(r"\{(\w+)\}", lambda m: known.get(m[1], m[0]), word) for word in command]
    names = (*_PASSED_ON, "DBUS_SESSION_BUS_ADDRESS")
    reader, writer = os.pipe()
    os.write(writer, f"{known['message']}\n".encode())
    os.close(writer)
    with suppress(OSError, ValueError):
        subprocess.Popen(
            [os.path.expanduser(words[0]), *words[1:]],
            stdin=reader,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env={name: os.environ[name] for name in names if name in os.environ}
            | {MARKER: home.path},
            start_new_session=True,
        )
    os.close(reader)
