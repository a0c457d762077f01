"""Adding the gate to a settings file, and taking just that out again.

What was added is listed in the file itself, so that anyone's uninstall is exact, on any machine.
"""

import json
import os
import re
import sqlite3
from contextlib import closing, suppress
from copy import deepcopy
from pathlib import Path
from typing import Any, NamedTuple

from spendgate.desk import operator, refuse_agent
from spendgate.setup import backstop, policy_edit
from spendgate.setup.claude_files import settings_path, settings_paths
from spendgate.setup.files import encode_like, rewrite
from spendgate_hook import policy as policies
from spendgate_hook.config_change import file_digest, topic
from spendgate_hook.errors import GateError
from spendgate_hook.gate import Gate, set_up
from spendgate_hook.home import DEFAULT, MARKER, PERSONAL, REDIRECT, Home, read
from spendgate_hook.installation import Hook
from spendgate_hook.record import Json
from spendgate_hook.servers import configured_servers
from spendgate_hook.settings_schema import parse_settings
from spendgate_hook.values import dig, digest, peek
from spendgate_hook.wiring import RECEIPT, home_name, hooks, is_ours, our_entries


class Done(NamedTuple):
    path: Path
    changed: bool
    named: list[tuple[str, str]] = []  # servers that the policy was taught


def install(hook: Hook) -> Done:
    home, path = hook.home, settings_path(hook.scope)
    source, settings = _open(path, home, "install")
    if hook.scope == "project":
        _make_personal(home)
    set_up(home)
    policy_edit.write_default(home)
    configured = configured_servers(".")
    named = backstop.missed_servers(_policy(home), configured)
    for name, profile in named:
        policy_edit.add_server_name(home, profile, name)
    ask = backstop.ask_rules(_policy(home), configured) if hook.backstop else []

    wired, had_file = _without_gate(settings)
    made = [] if had_file and path.exists() else ["file"]

    def container(where: str, empty: Any) -> Any:
        parent, _, key = where.rpartition(".")
        table = container(parent, {}) if parent else wired
        if key not in table:
            made.append(where)
        elif not isinstance(table[key], type(empty)):
            raise GateError(f"{path} has a bad value at {where}. The file was left untouched.")
        return table.setdefault(key, empty)

    for event, entries in hooks(hook).items():
        container(f"hooks.{event}", []).extend(entries)
    added: Json = {}
    for kind, rules in (("ask", ask), ("deny", backstop.deny_rules(hook))):
        if new := [
            r for r in dict.fromkeys(rules) if r not in (dig(wired, f"permissions.{kind}") or [])
        ]:
            container(f"permissions.{kind}", []).extend(new)
            added[kind] = new
    container("env", {})[MARKER] = home_name(hook)
    wired[RECEIPT] = {"note": "What `spendgate uninstall` removes.", "made": made, **added}
    if wired != settings:
        _save(path, source, wired, home, "installed", 0o644 if hook.shared else 0o600)
    return Done(path, wired != settings, named)


def uninstall(home: Home, scope: str) -> Done:
    path = settings_path(scope)
    source, settings = _open(path, home, "uninstall")
    bare, had_file = _without_gate(settings)
    if bare != settings:
        _save(
            path,
            source,
            bare if bare or had_file or path.is_symlink() else None,
            home,
            "uninstalled",
            0o600,
        )
    return Done(path, bare != settings)


def refresh(home: Home) -> None:
    """Bring the backstop of the user's own settings up to date with the policy."""
    for scope, path in settings_paths().items():
        settings = peek(path)
        if scope in ("user", "local") and dig(settings, f"env.{MARKER}") == home.path:
            install(
                Hook(home=home, scope=scope, backstop="PermissionRequest" in our_entries(settings))
            )


def _make_personal(home: Home) -> None:
    """Have shared settings use this home, for this user."""
    current, redirect = Home.named(PERSONAL), Path(REDIRECT).expanduser()
    if current.path != home.path:
        refuse_agent(current, "run `spendgate install`")
        os.makedirs(Home(DEFAULT).path, 0o700, exist_ok=True)
        rewrite(redirect, os.fsencode(home.path), 0o600)


def _open(path: Path, home: Home, verb: str) -> tuple[bytes, Json]:
    marker = dig(peek(path), f"env.{MARKER}")
    for guarded in (home, *([Home.named(marker)] if isinstance(marker, str) else [])):
        refuse_agent(guarded, f"run `spendgate {verb}`")
    source = read(str(path)) or b""
    try:
        return source, parse_settings(source, str(path))
    except GateError as error:
        raise GateError(f"{error} The file was left untouched.") from None


def _policy(home: Home) -> "policies.Policy":
    policy = policies.load(home)
    if policy.error:
        raise GateError(f"{policy.error} Fix it, then install again.")
    return policy


def _without_gate(settings: Json) -> tuple[Json, bool]:
    """Return the settings as they would be without us, and whether the file predates us."""
    bare = deepcopy(settings)
    receipt = bare.pop(RECEIPT, None)
    for event in our_entries(bare):
        kept = []
        for entry in bare["hooks"][event]:
            handlers = dig(entry, "hooks")
            if not isinstance(handlers, list) or not any(map(is_ours, handlers)):
                kept.append(entry)
            elif others := [handler for handler in handlers if not is_ours(handler)]:
                kept.append({**entry, "hooks": others})
        bare["hooks"][event] = kept
    for kind in ("ask", "deny"):
        for rule in dig(receipt, kind) or []:
            with suppress(KeyError, ValueError):
                bare["permissions"][kind].remove(rule)
    bare.get("env", {}).pop(MARKER, None)
    made = dig(receipt, "made") or []
    for where in reversed(made):
        parent, _, key = where.rpartition(".")
        if dig(bare, where) in ([], {}):
            del (dig(bare, parent) if parent else bare)[key]
    return bare, "file" not in made


def _save(
    path: Path, source: bytes, settings: Json | None, home: Home, kind: str, mode: int
) -> None:
    indent = re.search(rb'\n([ \t]+)"', source)
    try:
        step = indent[1].decode() if indent else 2
        text = json.dumps(settings, indent=step, ensure_ascii=False, allow_nan=False)
    except ValueError:
        raise GateError(
            f"{path} holds a number too large to keep. It was left untouched."
        ) from None
    ending = "\n" if source.endswith(b"\n") or not source else ""
    data = b"" if settings is None else encode_like(text + ending, source)
    # On record first, so that running sessions take the change for the operator's.
    with (
        suppress(GateError, sqlite3.Error),
        closing(Gate(home).ledger) as ledger,
        ledger.transaction(),
    ):
        ledger.note(
            kind,
            topic(str(path)),
            file=str(path),
            digest=file_digest(data),
            hooks=digest(our_entries(settings)),
            by=operator(),
        )
    if settings is None:
        os.unlink(path)
    else:
        rewrite(path, data, mode)
