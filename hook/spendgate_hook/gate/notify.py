"""Telling the operator, wherever they are, that a call waits."""

from __future__ import annotations

import os
import re

from spendgate_hook.core.basis import basis_of
from spendgate_hook.core.call import Call
from spendgate_hook.core.money import dollars
from spendgate_hook.home import MARKER, Home

_PASSED_ON = ("PATH", "HOME", "USER", "LANG", "DISPLAY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR")

_LONGEST_NAME = 60  # so that the cost still shows in a phone's banner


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


def passed_on(home: Home) -> dict[str, str]:
    """Return the environment for a program of ours or the operator's. It holds no keys."""
    names = (*_PASSED_ON, "DBUS_SESSION_BUS_ADDRESS")
    return {name: os.environ[name] for name in names if name in os.environ} | {MARKER: home.path}


def notify(command: list[str], call: Call, home: Home) -> None:
    """Start the command and forget it: it can neither delay the call nor decide it."""
    import subprocess
    from contextlib import suppress

    known = facts(call)
    words = [re.sub(r"\{(\w+)\}", lambda m: known.get(m[1], m[0]), word) for word in command]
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
            env=passed_on(home),
            start_new_session=True,
        )
    os.close(reader)
