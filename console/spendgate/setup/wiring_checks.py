"""Checking Claude Code's settings files for a gate that holds."""

import json
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from spendgate.setup import backstop
from spendgate.setup.claude_files import other_home, settings_paths
from spendgate_hook.errors import GateError
from spendgate_hook.hold import PROBE_PASSED
from spendgate_hook.home import MARKER, Home, read
from spendgate_hook.installation import Hook
from spendgate_hook.policy_schema import Policy
from spendgate_hook.record import Json
from spendgate_hook.servers import configured_servers
from spendgate_hook.settings_schema import parse_settings
from spendgate_hook.values import dig
from spendgate_hook.wiring import RECEIPT, hooks, our_entries, shadows, switches_off


class Finding(NamedTuple):
    level: Literal["ok", "note", "warn", "fail"]
    text: str
    fix: str | None = None


def check_settings(home: Home, policy: Policy, probe: bool) -> Iterator[Finding]:
    paths, files = settings_paths(), {}
    for scope, path in paths.items():
        data = read(str(path)) or b""
        try:
            files[scope] = parse_settings(data, str(path))
        except GateError as error:
            text = f"Claude Code would drop a whole settings file. {error}"
            yield Finding("fail" if b"spendgate" in data else "warn", text, "Correct it there.")
    installed = [
        scope
        for scope, settings in files.items()
        if our_entries(settings) and (RECEIPT in settings or scope in ("user", "managed"))
    ]
    if not installed:
        text = "spendgate is not installed, so paid calls are not gated."
        yield Finding("fail", text, "spendgate install")
    elif other := other_home(home):
        text = f"The hook uses the home {other}, and this command {home.path}."
        yield Finding("fail", text, f"Set SPENDGATE_HOME to {other}, or install again to move.")
    else:
        for scope in installed:
            yield from _check_install(files[scope], paths[scope], scope, home, policy, probe)
    for scope, settings in files.items():
        yield from _check_switches(settings, paths[scope], scope, "managed" in installed)
        if scope in ("project", "local") and shadows(settings, our_entries(files.get("user"))):
            text = f"{paths[scope]} holds a weaker copy of the hook, which replaces yours."
            yield Finding("fail", text, f"spendgate uninstall --scope {scope}")


def _check_install(
    settings: Json, path: Path, scope: str, home: Home, policy: Policy, probe: bool
) -> Iterator[Finding]:
    found = our_entries(settings)
    command = found["PreToolUse"][0]["hooks"][0]["command"] if "PreToolUse" in found else ""
    hook = Hook(home=home, scope=scope, backstop=" no-backstop " not in command)
    fix = "spendgate install" + f" --scope {scope}" * (scope != "user")
    fix += " --no-backstop" * (not hook.backstop)
    # A project's files may come from anyone, so of those only our very own command is ever run.
    python = _interpreter(command) if scope in ("user", "managed") else sys.executable
    if found != hooks(hook, python) or not dig(settings, f"env.{MARKER}"):
        yield Finding("fail", f"The hooks in {path} are out of date, changed or moved.", fix)
        return
    yield Finding("ok", f"Installed in {path}.")

    wanted = [("deny", rule) for rule in backstop.deny_rules(hook)]
    if hook.backstop and not policy.error:
        wanted += [("ask", rule) for rule in backstop.ask_rules(policy, configured_servers("."))]
    for kind, rule in wanted:
        if rule not in (dig(settings, f"permissions.{kind}") or []):
            yield Finding("fail", f"{path} is out of date with the policy: it lacks {rule}.", fix)
            break
    if not hook.backstop:
        yield Finding("note", "There is no backstop: with hooks off, nothing holds paid calls.")
    elif dig(settings, "permissions.defaultMode") == "dontAsk":
        text = "Under dontAsk mode the backstop refuses even approved calls."
        yield Finding("warn", text, f"{fix} --no-backstop")
    if probe:
        yield _probe(command, fix)


def _interpreter(command: str) -> str:
    try:
        return shlex.split(command)[0]
    except (ValueError, IndexError):
        return ""


def _probe(command: str, fix: str) -> Finding:
    event = json.dumps({"tool_name": "mcp__sume__spendgate_probe", "spendgate_probe": True})
    try:
        done = subprocess.run(
            command, shell=True, input=event, capture_output=True, text=True, timeout=30
        )
    except subprocess.TimeoutExpired:
        return Finding("fail", "The installed command hung on a test call.", fix)
    if done.returncode == 2 and PROBE_PASSED in done.stdout:
        return Finding("ok", "The installed command refused a test call, as it should.")
    for_the_agent = r"spendgate blocked .*? check it\. | Nothing was spent.*| Do not retry.*"
    said = re.sub(for_the_agent, "", " ".join(done.stderr.split())) or "it let a test call pass."
    return Finding("fail", f"The installed command does not work: {said}", fix)


def _check_switches(settings: Json, path: Path, scope: str, managed: bool) -> Iterator[Finding]:
    names = switches_off(settings)
    if scope == "managed" and not managed and settings.get("allowManagedHooksOnly"):
        names.append("allowManagedHooksOnly")
    for name in names:
        text = f"{name} in {path} switches hooks off"
        if managed and scope != "managed":
            yield Finding("note", f"{text}, but not the managed ones.")
        else:
            yield Finding("fail", f"{text}.", "Remove it, or install with --scope managed.")
