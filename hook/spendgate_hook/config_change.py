"""Keeping a running session guarded when its settings change under it."""

from contextlib import closing, suppress
from hashlib import sha256
from os.path import realpath

from spendgate_hook.answer import SILENCE, Answer
from spendgate_hook.errors import GateError
from spendgate_hook.event import Event
from spendgate_hook.gate import Gate
from spendgate_hook.hold import refuse_attempt
from spendgate_hook.home import MARKER, read
from spendgate_hook.main import Hook
from spendgate_hook.settings_schema import parse_settings
from spendgate_hook.values import dig
from spendgate_hook.wiring import hooks, missing_rules, our_entries

SOURCES = ("user_settings", "project_settings", "local_settings")


def topic(path: str) -> str:
    return f"settings:{realpath(path)}"


def file_digest(data: bytes | None) -> str:
    return sha256(data or b"").hexdigest()


def on_config_change(event: Event, hook: Hook) -> Answer:
    path, source = str(event.fields.get("file_path")), event.fields.get("source")
    if source not in SOURCES:
        return SILENCE
    data = read(path)
    harm = _harm(data, path, hook, holds_us=source == f"{hook.scope}_settings")
    if harm is None:
        return SILENCE
    with suppress(Exception), closing(Gate(hook.home).ledger) as ledger:
        last = ledger.latest(topic(path))
        if last and last.body["digest"] == file_digest(data):
            return SILENCE  # the operator's own install or uninstall
    change = event.but(tool="ConfigChange", arguments={"file_path": path})
    answer = refuse_attempt(change, f"{harm} in mid-run, or someone else did", hook.home)
    return answer.but(output={"decision": "block", "reason": answer.refusal})


def _harm(data: bytes | None, path: str, hook: Hook, holds_us: bool) -> str | None:
    try:
        settings = parse_settings(data or b"", path)
    except GateError:
        return "break the settings file that holds spendgate" if holds_us else None
    if settings.get("disableAllHooks") or dig(settings, "env.CLAUDE_CODE_SIMPLE"):
        return "switch hooks off"
    found, wanted = our_entries(settings), hooks(hook)
    marker = dig(settings, f"env.{MARKER}")
    if holds_us:
        intact = found == wanted and marker and not missing_rules(settings)
        return None if intact else "remove or change spendgate's settings"
    commands = {entry["hooks"][0]["command"] for entry in wanted["PreToolUse"]}
    for entry in found.get("PreToolUse", []):  # Claude Code keeps the project's copy of a twin
        if entry not in wanted["PreToolUse"] and commands & {h["command"] for h in entry["hooks"]}:
            return "shadow spendgate's hook with a weaker copy"
    return "clear its mark as a guarded agent" if marker == "" else None
