"""The policy in force: compiled when policy.toml changes, and otherwise just read."""

from __future__ import annotations

import json
import os
import sys

from spendgate_hook import __version__
from spendgate_hook.errors import GateError, explain
from spendgate_hook.home import Home, read
from spendgate_hook.record import Json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from spendgate_hook.policy_schema import Policy as Policy

PROFILES = os.path.join(os.path.dirname(__file__), "profiles.toml")


class _Table(Json):
    """Compiled JSON that answers to the attribute names of policy_schema."""

    __getattr__ = dict.__getitem__


def load(home: Home) -> Policy:
    """Return the policy. A broken file gives one with `error` set, and never an exception."""
    policy: Policy = (_fresh(home) or _refresh(home)).policy
    return policy


def _source(home: Home) -> tuple[bytes | None, str | None]:
    try:
        if os.path.islink(home.policy):
            os.stat(home.policy)  # a dangling link is an unreadable policy, not a missing one
        return read(home.policy), None
    except OSError as error:
        return None, explain(error)


def _stamp(source: tuple[bytes | None, str | None]) -> str:
    return repr((__version__, source, read(PROFILES)))


def _cached(home: Home) -> Any:
    try:
        cache = json.loads(read(home.compiled_policy) or b"", object_hook=_Table)
    except (OSError, ValueError):
        return None
    return cache if isinstance(cache, dict) and {"stamp", "policy"} <= cache.keys() else None


def _fresh(home: Home) -> Any:
    cache = _cached(home)
    return cache if cache and cache.stamp == _stamp(_source(home)) else None


def _refresh(home: Home) -> Any:
    if not os.access(home.path, os.R_OK):
        return _build(home)
    with home.lock():
        return _fresh(home) or _build(home)


def _build(home: Home) -> Any:
    previous = _cached(home)
    while True:  # compiling takes long enough for an editor to finish saving
        text, fault = source = _source(home)
        policy = _compile(text or b"", home.policy)
        if source == _source(home):
            break
    if text == b"" and previous and previous.policy != policy:
        fault = f"{home.policy} is empty, as if half saved. Restore it, or delete it for defaults."
    policy["error"] = fault or policy["error"]
    if policy["error"] and previous:
        for table in ("servers", "commands", "limits"):
            policy[table] |= previous.policy[table]
    cache = json.dumps({"stamp": _stamp(source), "policy": policy})
    try:  # noqa: SIM105
        home.write(home.compiled_policy, cache.encode())
    except (OSError, GateError):
        pass  # only slower; whoever needs the home reports what is wrong with it
    return json.loads(cache, object_hook=_Table)


def _compile(source: bytes, path: str) -> Json:
    """Validate in a process of its own, so that a waiting hook does not carry pydantic."""
    import subprocess

    command = [sys.executable, "-I", "-m", "spendgate_hook.policy_file", path]
    done = subprocess.run(command, input=source, capture_output=True, check=False)
    if done.returncode:
        detail = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise GateError(f"Cannot check the policy ({detail}). Reinstall spendgate.")
    policy: Json = json.loads(done.stdout.rpartition(b"\n")[2])
    return policy
