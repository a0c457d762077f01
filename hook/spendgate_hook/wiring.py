"""The hook entries that go into Claude Code's settings."""

from __future__ import annotations

import json
import sys
from shlex import quote

from spendgate_hook.event import FILE_TOOLS, SHELL_TOOLS
from spendgate_hook.home import DEFAULT, MARKER, PERSONAL, Home
from spendgate_hook.installation import GO_ON, REFUSED, Hook
from spendgate_hook.record import Json
from spendgate_hook.values import dig

MAX_WAIT_S = 2 * 3600  # the longest that a call can wait, with all the extra time it is given
HOST_TIMEOUT_S = MAX_WAIT_S + 60
RECEIPT = "spendgate"  # the settings key under which install lists what it added
MCP_MATCHER = "^mcp__"
_SIGNATURES = ("from spendgate_hook.main import run", "spendgate hook ")
# For a hook that could not start. The event is then still unread; if it is empty, the hook died
# with it in hand. File edits go on, and so do commands that do not seem to run sume.
_NAMES_SUME = (
    r"*[!a-zA-Z]sume[\ @\\\"\']*|*opensume*|*\\[nt]sume\ *|*[!aA].[sS][uU][mM][eE].[cC][oO][mM]*"
)
_PASS_ORDINARY_WORK = (
    r"""e=$(command -p cat); case $e in \{*'"command"'*) e=${e#*'"command"'}; """
    r"""case ${e%%'"description"'*} in """
    rf"{_NAMES_SUME}) ;; *) exit 0;; esac;; \{{*) exit 0;; esac"
)


def home_name(hook: Hook) -> str:
    """Return what the settings call the home. Shared ones leave that to each person."""
    is_default = hook.home.path == Home(DEFAULT).path
    return PERSONAL if hook.scope == "project" or (hook.shared and is_default) else hook.home.path


def _launch(hook: Hook, python: str) -> str:
    backstop = "backstop" if hook.backstop else "no-backstop"
    arguments = f"{quote(home_name(hook))} {hook.scope} {backstop}"
    if hook.scope == "project":
        unset = "unset PYTHONPATH PYTHONHOME PYTHONINSPECT"
        return f'{unset}; PATH="$HOME/.local/bin:$PATH" spendgate hook {arguments}'
    return f"{quote(python)} -I -c '{_SIGNATURES[0]}; run()' {arguments}"


def hooks(hook: Hook, python: str = sys.executable) -> dict[str, list[Json]]:
    # The answer goes out on descriptor 3, where no stray print can reach it, and counts only
    # with an exit status that no crash gives.
    run = f"{_launch(hook, python)} 3>&1 >/dev/null"
    answered = f"{run}; case $? in {GO_ON}) exit 0;; {REFUSED}) exit 2;;"
    why = (
        "This project needs spendgate to approve paid calls, and it is not installed or did not "
        "finish. Ask the user to get it: uv tool install . in a checkout of spendgate."
        if hook.scope == "project"
        else "The spendgate hook is missing or was killed. Do not retry; ask the user to "
        "reinstall spendgate and run: spendgate install"
    )
    block = f"echo {quote(f'Blocked. {why}')} >&2; exit 2"
    strict = f"{answered} esac; {block}"
    lenient = f"{answered} ?|12?) {_PASS_ORDINARY_WORK};; esac; {block}"
    waits = {
        "timeout": HOST_TIMEOUT_S,
        "onFailure": "block",
        "statusMessage": "Waiting for spendgate",
    }
    paid = f"{MCP_MATCHER}|^({'|'.join(SHELL_TOOLS)})$"
    entries = {
        "PreToolUse": [
            _entry(MCP_MATCHER, strict, **waits),
            _entry(f"^({'|'.join(SHELL_TOOLS + FILE_TOOLS)})$", lenient, **waits),
        ],
        "PermissionRequest": [_entry(paid, f"{run}; exit 0")],
        "PostToolUse": [_entry(paid, f"{run}; exit 0")],
        "PostToolUseFailure": [_entry(paid, f"{run}; exit 0")],
        "PostToolBatch": [_entry("", f"{run}; exit 0")],
        "ConfigChange": [_entry("", strict)],
    }
    if not hook.backstop:
        del entries["PermissionRequest"]
    return entries


def _entry(matcher: str, command: str, **fields: object) -> Json:
    handler = {"type": "command", "command": command, "timeout": 60, **fields}
    return {**({"matcher": matcher} if matcher else {}), "hooks": [handler]}


def is_ours(handler: object) -> bool:
    command = dig(handler, "command")
    return isinstance(command, str) and any(mark in command for mark in _SIGNATURES)


def our_entries(settings: object) -> dict[str, list[Json]]:
    """Return the hook entries of a settings file, with nothing in them but our handlers."""
    found: dict[str, list[Json]] = {}
    events = dig(settings, "hooks")
    for event, entries in events.items() if isinstance(events, dict) else ():
        for entry in entries if isinstance(entries, list) else ():
            handlers = dig(entry, "hooks")
            if isinstance(handlers, list) and (ours := list(filter(is_ours, handlers))):
                found.setdefault(event, []).append({**entry, "hooks": ours})
    return found


def missing_rules(settings: object) -> list[str]:
    """Return the permission rules that install added and that are no longer there."""
    return [
        rule
        for kind in ("ask", "deny")
        for rule in dig(settings, f"{RECEIPT}.{kind}") or []
        if rule not in (dig(settings, f"permissions.{kind}") or [])
    ]


def switches_off(settings: object) -> list[str]:
    """Return the keys by which a settings file switches hooks off."""
    names = ("disableAllHooks", "env.CLAUDE_CODE_SIMPLE")
    return [name for name in names if dig(settings, name) not in (None, False, "", "0")]


def shadows(settings: object, originals: dict[str, list[Json]]) -> bool:
    """Say whether it holds an altered copy of a hook. Of two twins, only the project's runs."""
    entries = originals.get("PreToolUse", [])
    commands = {handler["command"] for entry in entries for handler in entry["hooks"]}
    return any(
        copy not in entries and any(handler["command"] in commands for handler in copy["hooks"])
        for copy in our_entries(settings).get("PreToolUse", [])
    )


def gate_parts(text: str) -> object:
    """Return all that bears on the gate in a settings file, to compare before and after."""
    try:
        settings = json.loads(text)
    except ValueError:
        settings = {}
    own = (dig(settings, RECEIPT), dig(settings, f"env.{MARKER}"))
    return our_entries(settings), missing_rules(settings), own, switches_off(settings)
