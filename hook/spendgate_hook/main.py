"""The hook's entry point: one event in, one answer out."""

from __future__ import annotations

import json
import os
import sys

from spendgate_hook import policy as policies
from spendgate_hook.answer import SILENCE, Answer, deny_for_fault, permit
from spendgate_hook.classify import classify, locate, mentions
from spendgate_hook.errors import GateError, explain
from spendgate_hook.event import FILE_TOOLS, MAX_BYTES, SHELL_TOOLS, Event, make_event, read_event
from spendgate_hook.home import Home
from spendgate_hook.installation import ANSWER_FD, GO_ON, REFUSED, Hook


def run() -> None:
    home, scope, backstop = sys.argv[-3:]
    hook = Hook(home=Home.named(home), scope=scope, backstop=backstop == "backstop")
    raw = sys.stdin.buffer.read(MAX_BYTES + 1)
    while sys.stdin.buffer.read(2**20):
        pass
    answer = respond(read_event(raw), hook) if raw.strip() else SILENCE
    try:
        if answer.output:
            with open(ANSWER_FD, "w", encoding="ascii") as out:
                out.write(json.dumps(answer.output) + "\n")
        if answer.refusal:
            os.write(2, answer.refusal.encode(errors="backslashreplace") + b"\n")
    except OSError:
        os._exit(REFUSED)
    os._exit(REFUSED if answer.refusal else GO_ON)  # the interpreter's own exit takes 2 ms more


def respond(event: Event, hook: Hook) -> Answer:
    try:
        if event.name == "PreToolUse":
            return _before(event, hook)
        if event.fault:
            return SILENCE
        if event.name == "PermissionRequest":
            return _permission(event, hook.home)
        if event.name in ("PostToolUse", "PostToolUseFailure"):
            _after(event, hook.home)
        if event.name == "PostToolBatch":
            _after_batch(event, hook.home)
        if event.name == "ConfigChange":
            from spendgate_hook.config_change import on_config_change

            return on_config_change(event, hook)
    except Exception as error:
        if event.name == "ConfigChange":
            return Answer(refusal=f"spendgate could not check the change. {explain(error)}")
        if event.name == "PreToolUse":
            return _fail(event, explain(error), hook.home)
    return SILENCE


def _fail(event: Event, what: str, home: Home) -> Answer:
    try:
        from spendgate_hook.refusal import refuse
        from spendgate_hook.rules import denial

        return refuse(event, denial("error", "fault", what), home)
    except Exception:
        return deny_for_fault(what)


def _before(event: Event, hook: Hook) -> Answer:
    if event.fault:
        return _fail(event, event.fault, hook.home)
    if not event.tool.startswith("mcp__"):
        from spendgate_hook.guard import attempt

        if what := attempt(event, hook.home):
            from spendgate_hook.refusal import refuse_attempt

            return refuse_attempt(event, what, hook.home)
        if event.tool not in SHELL_TOOLS:
            return SILENCE
    try:
        policy = policies.load(hook.home)
    except GateError:  # a broken installation must not stop the commands that could repair it
        if event.tool in SHELL_TOOLS and not mentions(
            str(event.arguments.get("command")), ["sume"]
        ):
            return SILENCE
        raise
    charge = classify(event.tool, event.arguments, policy, locate(event, policy))
    if charge is None or charge.preview:
        return SILENCE
    from spendgate_hook.hold import hold

    return hold(event, charge, policy, hook)


def _permission(event: Event, home: Home) -> Answer:
    """Answer the backstop's prompt for a preview or a fresh approval, and for nothing else."""
    policy = policies.load(home)
    charge = classify(event.tool, event.arguments, policy, locate(event, policy))
    if charge is None or charge.free:
        return SILENCE
    if charge.preview:
        return permit() if charge.plain else SILENCE
    from spendgate_hook.settle import claim

    return permit() if claim(event, charge, home) else SILENCE


def _after(event: Event, home: Home) -> None:
    policy = policies.load(home)
    place = locate(event, policy)
    charge = classify(event.tool, event.arguments, policy, place)
    if charge is None and place is None:
        return
    from spendgate_hook.replies import Reply, read_reply

    profile = charge.profile if charge else place[0] if place else ""
    # The output of a command line that also runs other programs is the agent's to make up.
    trusted = profile in policy.servers and (charge is None or charge.plain)
    reply = read_reply(event, policy.servers[profile].replies) if trusted else Reply()
    charge = None if charge and charge.free else charge
    if charge or (reply.job and reply.bill is not None):
        from spendgate_hook.settle import settle

        settle(event, charge, profile, reply, policy, home)


def _after_batch(event: Event, home: Home) -> None:
    """Record the edits that the permission rule on the home stopped before any hook saw them."""
    for fields in event.fields.get("tool_calls", []):
        if fields.get("tool_name") in FILE_TOOLS and "denied" in str(fields.get("tool_response")):
            from spendgate_hook.guard import attempt
            from spendgate_hook.refusal import refuse_attempt

            edit = make_event({**event.fields, **fields})
            if what := attempt(edit, home):
                refuse_attempt(edit, what, home)
