"""Finding out whether the gate would hold."""

import json
import os
import re
import shlex
import shutil
import sqlite3
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Literal, NamedTuple

from spendgate.setup import backstop
from spendgate.setup.claude_files import configured_servers, settings_paths
from spendgate.setup.machine import claude_version, loose_files, remote_mount
from spendgate_hook import policy as policies
from spendgate_hook.errors import GateError
from spendgate_hook.gate import Gate, trouble
from spendgate_hook.hold import PROBE_PASSED
from spendgate_hook.home import MARKER, Home, read
from spendgate_hook.main import Hook
from spendgate_hook.policy_schema import Policy
from spendgate_hook.record import Json
from spendgate_hook.settings_schema import parse_settings
from spendgate_hook.spool import CONSOLE
from spendgate_hook.values import dig
from spendgate_hook.wiring import RECEIPT, hooks, our_entries

OLDEST_CLAUDE = (2, 1, 295)


class Finding(NamedTuple):
    level: Literal["ok", "note", "warn", "fail"]
    text: str
    fix: str | None = None


def examine(home: Home) -> Iterator[Finding]:
    policy = policies.load(home)
    paths, files = settings_paths(), {}
    for scope, path in paths.items():
        data = read(str(path)) or b""
        try:
            files[scope] = parse_settings(data, str(path))
        except GateError as error:
            level: Literal["warn", "fail"] = "fail" if b"spendgate" in data else "warn"
            yield Finding(
                level, f"Claude Code would drop a whole settings file. {error}", "Correct it there."
            )
    installed = {
        scope: settings
        for scope, settings in files.items()
        if our_entries(settings) and (RECEIPT in settings or scope in ("user", "managed"))
    }
    if not installed:
        yield Finding(
            "fail", "spendgate is not installed, so paid calls are not gated.", "spendgate install"
        )
    for scope, settings in installed.items():
        yield from _wiring(settings, paths[scope], scope, home, policy)
    yield from _switches(files, paths, "managed" in installed)
    yield from _copies(files, paths)
    if policy.error:
        yield Finding(
            "fail",
            f"The policy is broken. {policy.error}",
            "Correct it; paid calls are denied until then.",
        )
    if policy.notify and not shutil.which(os.path.expanduser(policy.notify[0])):
        yield Finding(
            "warn", f"The notify command {policy.notify[0]} was not found.", "Give its full path."
        )
    for name, profile in backstop.missed_servers(policy, configured_servers()):
        yield Finding(
            "fail",
            f"The server {name} is {profile} by its URL, but the policy misses that name.",
            "spendgate install",
        )
    yield _client()
    if installed or os.path.exists(home.path):
        yield from _home(home)


def _wiring(
    settings: Json, path: Path, scope: str, home: Home, policy: Policy
) -> Iterator[Finding]:
    found = our_entries(settings)
    commands = [h["command"] for entry in found.get("PreToolUse", []) for h in entry["hooks"]]
    hook = Hook(home=home, scope=scope, backstop=not any(" no-backstop " in c for c in commands))
    fix = (
        "spendgate install"
        + f" --scope {scope}" * (scope != "user")
        + " --no-backstop" * (not hook.backstop)
    )
    # A project's files may come from anyone, so only a command that we would write is ever run.
    own = scope in ("user", "managed") and commands
    python = (
        "".join(shlex.split(commands[0].partition(" -I -c ")[0]))
        if own and " -I -c " in commands[0]
        else sys.executable
    )
    if found != hooks(hook, python) or not dig(settings, f"env.{MARKER}"):
        yield Finding(
            "fail",
            f"The hooks in {path} are out of date, changed, or for another home than {home.path}.",
            fix,
        )
        return
    yield Finding("ok", f"Installed in {path}.")
    wanted = {
        "ask": backstop.ask_rules(policy, configured_servers())
        if hook.backstop and not policy.error
        else [],
        "deny": backstop.deny_rules(hook),
    }
    lacking = [
        r
        for kind, rules in wanted.items()
        for r in rules
        if r not in (dig(settings, f"permissions.{kind}") or [])
    ]
    if lacking:
        yield Finding(
            "fail",
            f"{path} is out of date with the policy: it lacks the rule {lacking[0]}.",
            fix,
        )
    if not hook.backstop:
        yield Finding(
            "note", "There is no backstop: with hooks switched off, nothing holds paid calls."
        )
    elif dig(settings, "permissions.defaultMode") == "dontAsk":
        yield Finding(
            "warn",
            "Under dontAsk mode the backstop refuses even approved calls.",
            f"{fix} --no-backstop",
        )
    if not policy.error:
        yield _probe(commands[0], fix)


def _probe(command: str, fix: str) -> Finding:
    event = {
        "hook_event_name": "PreToolUse",
        "tool_name": "mcp__sume__spendgate_probe",
        "spendgate_probe": True,
    }
    try:
        done = subprocess.run(
            command, shell=True, input=json.dumps(event), capture_output=True, text=True, timeout=30
        )
    except subprocess.TimeoutExpired:
        return Finding("fail", "The installed command hung on a test call.", fix)
    if done.returncode == 2 and PROBE_PASSED in done.stdout:
        return Finding("ok", "The installed command refused a test call, as it should.")
    said = re.sub(
        r"spendgate blocked .*? check it\. | Nothing was spent.*", "", " ".join(done.stderr.split())
    )
    return Finding(
        "fail", f"The installed command does not work: {said or 'it let a test call pass.'}", fix
    )


def _switches(files: dict[str, Json], paths: dict[str, Path], managed: bool) -> Iterator[Finding]:
    for scope, settings in files.items():
        names = ["disableAllHooks", "env.CLAUDE_CODE_SIMPLE"]
        names += ["allowManagedHooksOnly"] if scope == "managed" and not managed else []
        for name in names:
            if dig(settings, name) not in (None, False, "", "0"):
                harmless = managed and scope != "managed"
                text = f"{name} in {paths[scope]} switches hooks off"
                yield (
                    Finding("note", f"{text}, but not the managed ones.")
                    if harmless
                    else Finding(
                        "fail", f"{text}.", "Remove it, or: sudo spendgate install --scope managed"
                    )
                )


def _copies(files: dict[str, Json], paths: dict[str, Path]) -> Iterator[Finding]:
    """Of two hooks with one command, Claude Code runs only the project's."""
    originals = our_entries(files.get("user")).get("PreToolUse", [])
    commands = {handler["command"] for entry in originals for handler in entry["hooks"]}
    for scope in ("project", "local"):
        copies = our_entries(files.get(scope)).get("PreToolUse", [])
        if any(
            e not in originals and commands & {h["command"] for h in e["hooks"]} for e in copies
        ):
            yield Finding(
                "fail",
                f"{paths[scope]} holds a weaker copy of the hook, which replaces yours.",
                f"spendgate uninstall --scope {scope}",
            )


def _client() -> Finding:
    version = claude_version()
    if version is None:
        return Finding("note", "No Claude Code was found on PATH, so its version is not checked.")
    name = f"Claude Code {'.'.join(map(str, version))}"
    if version < OLDEST_CLAUDE:
        oldest = ".".join(map(str, OLDEST_CLAUDE))
        return Finding(
            "fail",
            f"{name} is older than {oldest}: it lets a call through if the hook hangs.",
            "claude update",
        )
    return Finding("ok", f"{name}.")


def _home(home: Home) -> Iterator[Finding]:
    try:
        gate = Gate(home)
        with closing(gate.ledger):
            gate.usage("")
    except (GateError, OSError, sqlite3.Error) as error:
        yield Finding("fail", trouble(error, home))
        return
    if kind := remote_mount(home.path):
        yield Finding(
            "fail",
            f"The home is on a network or VM mount ({kind}), where locks and SQLite are not safe.",
            "Set SPENDGATE_HOME to a local folder and install again; reach the console over ssh.",
        )
    if loose := loose_files(home):
        path, mode = max(loose, key=lambda found: bool(found[1] & 0o022))
        can = "write" if mode & 0o022 else "read"
        yield Finding(
            "fail" if can == "write" else "warn",
            f"Loose file mode {mode:04o}: other users can {can} {path}.",
            f"chmod -R go-rwx {shlex.quote(home.path)}",
        )
    is_open = gate.spool.is_held(CONSOLE)
    yield (
        Finding("ok", "A console is open.")
        if is_open
        else Finding("note", "No console is open. `spendgate` opens one.")
    )
