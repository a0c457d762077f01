"""One event from Claude Code in, one answer out.

Most events are ordinary work and end at once, so each path imports only what it needs.
"""

from __future__ import annotations

import json
import os
import sys

from spendgate_hook.core.errors import FAULTS, GateError, blocked_unchecked, error_message
from spendgate_hook.home import Home
from spendgate_hook.hosts.claude.answer import SILENCE, Answer, deny, for_skill, permit
from spendgate_hook.hosts.claude.calls import find_attempt, read_call, read_charge
from spendgate_hook.hosts.claude.event import FILE_TOOLS, SKILL_COMMAND, Event, read_event
from spendgate_hook.hosts.claude.installation import ANSWER_FD, GO_ON, REFUSED, Installation


def serve(installation: Installation) -> int:
    """Answer the event on standard input, and return the exit status."""
    raw = sys.stdin.buffer.read()
    if not raw.strip():
        return GO_ON
    answer = respond(read_event(raw), installation)
    try:
        _deliver(answer)
    except OSError:
        if answer.approval:
            from spendgate_hook.gate.refusal import take_back

            take_back(answer.approval, installation.home)
        return REFUSED
    return REFUSED if answer.refusal else GO_ON


def _deliver(answer: Answer) -> None:
    if answer.output:
        with open(ANSWER_FD, "w", encoding="ascii") as out:
            out.write(json.dumps(answer.output) + "\n")
    if answer.refusal:
        os.write(sys.stderr.fileno(), answer.refusal.encode(errors="backslashreplace") + b"\n")


def respond(event: Event, installation: Installation) -> Answer:
    if event.name == "PreToolUse":
        return _before(event, installation)
    if event.name == SKILL_COMMAND:
        return for_skill(_before(event, installation))
    if event.name == "PermissionRequest":
        return _on_permission_prompt(event, installation.home)
    if event.name in ("PostToolUse", "PostToolUseFailure"):
        return _after(event, installation.home)
    if event.name == "PostToolBatch":
        return _after_batch(event, installation.home)
    if event.name == "ConfigChange":
        return _on_config_change(event, installation)
    if event.name == "SessionEnd":
        return _on_session_end(event, installation.home)
    if event.name == "SessionStart":
        from spendgate_hook.hosts.claude.session import on_session_start

        return on_session_start(event, installation)
    return SILENCE


def _before(event: Event, installation: Installation) -> Answer:
    """Whatever goes wrong here, the call is denied."""
    try:
        reading = read_call(event, installation.home)
        if reading.fault:
            raise GateError(reading.fault)
        if reading.is_ordinary:
            return SILENCE
        from spendgate_hook.hosts.claude.before import answer_to

        return answer_to(reading, event, installation)
    except Exception as error:
        return _deny_unchecked(event, error_message(error), installation.home)


def _deny_unchecked(event: Event, why: str, home: Home) -> Answer:
    try:
        from spendgate_hook.gate.refusal import refuse_unchecked

        refuse_unchecked(event.request(), why, home)
    except Exception:
        pass  # the denial matters more than its record
    return deny(blocked_unchecked(why))


def _on_permission_prompt(event: Event, home: Home) -> Answer:
    """Answer our own permission rules for a preview or a fresh approval, and for nothing else."""
    if event.fault:
        return SILENCE
    try:
        charge = read_charge(event, home).charge
        if charge is None or charge.free:
            return SILENCE
        if charge.preview:
            return permit() if charge.plain else SILENCE
        from spendgate_hook.gate.gate import Gate

        return permit() if Gate(home).claim(event.request(), charge) else SILENCE
    except Exception:
        return SILENCE  # so Claude Code asks the user


def _after(event: Event, home: Home) -> Answer:
    try:
        reading = read_charge(event, home)
        if reading.charge is None and reading.tool is None:
            return SILENCE
        from spendgate_hook.hosts.claude.after import settle_reply

        return settle_reply(reading, event, home)
    except Exception as error:
        from spendgate_hook.hosts.claude.after import note_lost_reply

        return note_lost_reply(event, error_message(error), home)


def _after_batch(event: Event, home: Home) -> Answer:
    """Record the edits that our permission rule stopped before any hook saw them."""
    for fields in event.fields.get("tool_calls", []):
        try:
            _record_stopped_edit(event.about(fields), home)
        except Exception:
            continue  # it was stopped already, and the others still need their records
    return SILENCE


def _record_stopped_edit(edit: Event, home: Home) -> None:
    if edit.tool not in FILE_TOOLS or "denied" not in str(edit.fields.get("tool_response")):
        return
    if found := find_attempt(edit, home):
        from spendgate_hook.gate.refusal import refuse_attempt

        refuse_attempt(edit.request(), found.what, found.evidence, home)


def _on_session_end(event: Event, home: Home) -> Answer:
    from contextlib import closing, suppress

    from spendgate_hook.gate.gate import Gate

    with suppress(*FAULTS), closing(Gate(home)) as gate:  # at worst, a line stays on screen
        gate.end_session(event.session_id)
    return SILENCE


def _on_config_change(event: Event, installation: Installation) -> Answer:
    try:
        from spendgate_hook.hosts.claude.config_change import on_config_change

        return on_config_change(event, installation)
    except Exception as error:
        return Answer(refusal=f"spendgate could not check the change. {error_message(error)}")
