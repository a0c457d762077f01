"""Calls and records in words, and as JSON."""

import json
import os
from collections.abc import Iterator
from datetime import UTC, datetime

from spendgate.arguments import gist
from spendgate.text import Row, Span, clock, labelled, pad, plural, span_of_time, width_of
from spendgate_hook.call import GUARD, Call
from spendgate_hook.ledger import Entry, Total
from spendgate_hook.money import dollars, to_usd
from spendgate_hook.record import Json
from spendgate_hook.rules import Grant

_VERDICTS: dict[tuple[str, str | None], Span] = {
    ("waiting", None): ("waiting", "warn"),
    ("approved", "operator"): ("approved", "good"),
    ("approved", "grant"): ("approved: grant", "good"),
    ("approved", "auto"): ("approved: auto", "good"),
    ("handed_over", "no_console"): ("handed over", "warn"),
    ("denied", "operator"): ("denied", "bad"),
    ("denied", "timeout"): ("denied: timeout", "bad"),
    ("denied", "no_console"): ("denied: no console", "bad"),
    ("denied", "withdrawn"): ("withdrawn", "dim"),
}
FLAGS = {
    "changed": "SENT WITH OTHER ARGUMENTS than were approved",
    "unapproved": "RAN WITHOUT APPROVAL: something overrode the hook",
}


def verdict(call: Call) -> Span:
    if call.flag:
        return f"flagged: {call.flag}", "alarm"
    if call.decided_by == GUARD:
        return "attempt on gate", "alarm"
    return _VERDICTS.get((call.outcome, call.cause), (f"denied: {call.cause}", "bad"))


def cost(call: Call) -> str:
    """Give the figure that counts, and say what kind of figure it is."""
    if call.billed is not None:
        return f"{dollars(call.billed)} bill"
    if call.reserved is None:
        return "no cap" if call.units else ""
    return f"{dollars(call.reserved)}{'+' if call.doubt in ('cost', 'count') else ''} cap"


def spending(total: Total) -> str:
    unknown = f" + {total.unknown} of unknown cost" if total.unknown else ""
    return f"{dollars(total.billed)} billed + {dollars(total.reserved)} caps{unknown}"


def short(identifier: str) -> str:
    return identifier[:8]


def project(path: str) -> str:
    return os.path.basename(path.rstrip("/")) or path or "-"


def remark(call: Call) -> str:
    return FLAGS.get(call.flag or "") or call.reason or gist(final_arguments(call))


def final_arguments(call: Call) -> Json:
    arguments: Json = json.loads(call.approved_arguments or call.arguments)
    return arguments


def table_row(
    call: Call | None, width: int, times: str = "%m-%d %H:%M:%S", ids: bool = False
) -> Row:
    """One line of a table of calls, or its heading. Columns drop out as it narrows."""
    columns = [  # heading, width, narrowest table that has it
        ("TIME", len(clock(0, times)), 0),
        ("ID", 8, 0 if ids else 130),
        ("VERDICT", 19 if width >= 100 else 15, 0),
        ("TOOL", 20 if width >= 100 else 14, 0),
        ("COST", 11, 0),
        ("PROJECT", 12, 96),
        ("SESSION", 8, 120),
        ("BY", 16, 140),
    ]
    if call is None:
        values = [(heading, "dim") for heading, _, _ in columns] + [("ABOUT", "dim")]
    else:
        values = [
            (clock(call.time, times), "dim"),
            (short(call.id), "dim"),
            verdict(call),
            (call.label, ""),
            (cost(call), "money" if call.counts else "dim"),
            (project(call.project), ""),
            (short(call.session_id), "dim"),
            (call.decided_by or "", "dim"),
            (remark(call), "dim"),
        ]
    row: Row = []
    for (heading, size, least), (text, role) in zip(columns, values, strict=False):
        if width >= least:
            room = max(size, len(text)) if heading == "COST" else size  # a figure is never cut
            row += [
                (pad(text, room, right=heading == "COST"), role),
                ("  " if width >= 100 else " ", ""),
            ]
    return [*row, values[-1]] if width - width_of(row) > 7 else row


def grant_left(grant: Grant, now: int) -> str:
    return (
        f"{plural(grant.calls_left, 'call')}, {dollars(grant.amount_left)} of caps, "
        f"{span_of_time(grant.expires - now)} left; {grant.tool or 'any tool'}"
    )


def limit_value(name: str, value: int) -> str:
    return str(value) if name == "session_calls" else dollars(value)


def event_text(entry: Entry) -> str:
    """Say what a record other than a call's holds."""
    body = entry.body
    session = f"session {short(body.get('session_id', ''))}"
    match entry.kind:
        case "granted":
            text = (
                f"grant {body['id']} for {session}: {plural(body['calls'], 'call')} of "
                f"{body['tool'] or 'any tool'}, up to {dollars(body['amount'])}, "
                f"{body['minutes']:g} min"
            )
        case "raised":
            limits = (
                f"{name} {limit_value(name, value)}" for name, value in body["limits"].items()
            )
            text = f"{session} may go to {', '.join(limits)}"
        case "policy":
            written = {"timeout_s": body["timeout_s"], **body["limits"]}
            written["auto_approve"] = " ".join(body["auto_approve"]["tools"]) or None
            settings = ", ".join(f"{k} {v}" for k, v in written.items() if v is not None)
            text = f"{short(body['digest'])}: {body['error'] or settings}"
        case _:
            text = ", ".join(f"{k} {v}" for k, v in body.items() if k not in ("by", "digest"))
    return f"{text} by {body['by']}".strip() if "by" in body else text


def event_rows(entry: Entry, width: int) -> Iterator[Row]:
    return labelled(clock(entry.time), f"{entry.kind}: {event_text(entry)}", "", 21, width)


def rfc3339(time_ms: int | None) -> str | None:
    if time_ms is None:
        return None
    return datetime.fromtimestamp(time_ms / 1000, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


def call_json(call: Call) -> Json:
    return {
        "id": call.id,
        "time": rfc3339(call.time),
        "kind": "attempt" if call.decided_by == GUARD else "call",
        "session_id": call.session_id,
        "agent_id": call.agent_id,
        "agent_type": call.agent_type,
        "project": call.project,
        "tool": call.tool,
        "arguments": final_arguments(call),
        "asked_arguments": json.loads(call.arguments) if call.approved_arguments else None,
        "sent_arguments": json.loads(call.sent_arguments) if call.sent_arguments else None,
        "approved_sha256": call.approved_digest,
        "counts_as": call.units,
        "cap_usd": to_usd(call.cap),
        "reserved_usd": to_usd(call.reserved),
        "quote_usd": to_usd(call.quote),
        "billed_usd": to_usd(call.billed),
        "job_id": call.job,
        "outcome": call.outcome,
        "cause": call.cause,
        "decided_by": call.decided_by,
        "reason": call.reason,
        "waited_s": None if call.waited_ms is None else call.waited_ms / 1000,
        "flag": call.flag,
    }


def event_json(entry: Entry) -> Json:
    return {
        "record": entry.seq,
        "time": rfc3339(entry.time),
        "kind": entry.kind,
        "text": event_text(entry),
    }


def grant_json(grant: Grant) -> Json:
    return {
        "id": grant.id,
        "session_id": grant.session_id,
        "tool": grant.tool,
        "calls_left": grant.calls_left,
        "usd_left": to_usd(grant.amount_left),
        "expires_at": rfc3339(grant.expires),
    }
