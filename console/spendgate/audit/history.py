"""Finding calls in the ledger."""

import json
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import date, datetime, timedelta
from typing import NamedTuple

from spendgate import describe
from spendgate.lookup import LAST, look, sessions_starting
from spendgate_hook.call import Call, now_ms
from spendgate_hook.home import Home
from spendgate_hook.ledger import Entry, Ledger, as_call
from spendgate_hook.record import Json

OUTCOMES = ("approved", "denied", "handed_over", "waiting")
CAUSES = (
    *("operator", "grant", "auto", "timeout", "no_console"),
    *("rule", "limit", "paused", "withdrawn", "error"),
)
_SEARCHED = ("id", "session_id", "project", "tool", "agent_type", "decided_by", "job", "reason")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


def start_of(text: str, days_on: int = 0) -> int:
    """Read 2h, yesterday, a date, or a date and time."""
    if ago := re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([smhdw])(?:in)?", text):
        return max(0, now_ms() - round(float(ago[1]) * _SECONDS[ago[2]] * 1000))
    named = {"today": date.today(), "yesterday": date.today() - timedelta(1)}
    written = str(named.get(text.lower(), text))
    try:
        moment = datetime.fromisoformat(written) + timedelta(days_on if len(written) <= 10 else 0)
        return max(0, min(round(moment.timestamp() * 1000), 10**14))
    except (ValueError, OverflowError):
        raise ValueError(
            f"{text!r} is not a time such as 2h, 7d, yesterday or 2027-01-31."
        ) from None


def end_of(text: str) -> int:
    return start_of(text, days_on=1)


class Filter(NamedTuple):
    since: int | None = None
    until: int | None = None
    session: str | None = None
    project: str | None = None
    tool: str | None = None
    outcome: str | None = None
    cause: str | None = None
    text: str = ""

    @classmethod
    def parse(cls, query: str) -> "Filter":
        """Read words such as `tool:generate_video since:2h harbour`."""
        fields: Json = {}
        words = []
        for word in query.split():
            name, _, value = word.partition(":")
            choices = {"outcome": OUTCOMES, "cause": CAUSES}.get(name)
            if name not in cls._fields or name == "text" or not value:
                words.append(word)
            elif choices and value not in choices:
                raise ValueError(f"{name} is one of {', '.join(choices)}.")
            else:  # a space in a value is written as +
                read = {"since": start_of, "until": end_of}.get(name, str)
                fields[name] = read(value.replace("+", " "))
        return cls(text=" ".join(words), **fields)

    def sql(self, ledger: Ledger) -> tuple[str, list[object]]:
        """Return a condition on the calls table, and its values."""
        terms: list[tuple[str, *tuple[object, ...]]] = [
            (condition, value)
            for condition, value in (
                ("time >= ?", self.since),
                ("time < ?", self.until),
                ("outcome = ?", self.outcome),
                ("cause = ?", self.cause),
            )
            if value is not None
        ]
        if self.session:
            exact = sessions_starting(ledger, self.session) == [self.session]
            terms.append(
                ("session_id BETWEEN ? AND ?", self.session, self.session + LAST * (not exact))
            )
        if self.tool:
            terms.append(("? IN (label, tool)", self.tool))
        if self.project and self.project.startswith(("/", ".", "~")):
            terms.append(("project = ?", os.path.abspath(os.path.expanduser(self.project))))
        elif self.project:
            terms.append(("project LIKE ? ESCAPE '\\'", f"%/{_like(self.project.rstrip('/'))}"))
        if self.text:
            terms.append(_search(self.text))
        return " AND ".join(t[0] for t in terms) or "1", [value for t in terms for value in t[1:]]

    def source(self) -> str:
        """Name the index, since the planner has no statistics to choose by."""
        if self.session:
            return "INDEXED BY by_session"
        return "NOT INDEXED" if self._replace(text="") == Filter() else "INDEXED BY by_order"


def _like(text: str) -> str:
    return re.sub(r"([\\%_])", r"\\\1", text)


def _search(text: str) -> tuple[str, *tuple[object, ...]]:
    def pattern(words: str) -> str:
        if text.isascii():
            return f"%{_like(words)}%"
        # LIKE knows only the case of ASCII letters.
        cases = (
            f"[{c.lower()[0]}{c.upper()[0]}]" if c.isalpha() or c in "*?[" else c for c in words
        )
        return f"*{''.join(cases)}*"

    test = "LIKE ? ESCAPE '\\'" if text.isascii() else "GLOB ?"
    as_json = pattern(json.dumps(text, ensure_ascii=False)[1:-1])
    columns = {"arguments": as_json, "approved_arguments": as_json} | dict.fromkeys(
        _SEARCHED, pattern(text)
    )
    return f"({' OR '.join(f'{column} {test}' for column in columns)})", *columns.values()


def count(ledger: Ledger) -> int:
    return int(ledger.db.execute("SELECT count(*) FROM calls").fetchone()[0])


def newest_first(ledger: Ledger, wanted: Filter, limit: int, before: int = 2**62) -> list[Call]:
    where, values = wanted.sql(ledger)
    clause = f"{wanted.source()} WHERE n < ? AND {where} ORDER BY n DESC LIMIT ?"
    return ledger.calls(clause, before, *values, limit)


def oldest_first(ledger: Ledger, wanted: Filter, last: int | None = None) -> Iterator[Call]:
    if last:
        return reversed(newest_first(ledger, wanted, last))
    where, values = wanted.sql(ledger)
    query = f"SELECT * FROM calls {wanted.source()} WHERE {where} ORDER BY n"
    return map(as_call, ledger.db.execute(query, values))


def last_record(ledger: Ledger) -> int:
    return int(ledger.db.execute("SELECT coalesce(max(seq), 0) FROM records").fetchone()[0])


def changed_since(ledger: Ledger, wanted: Filter, seq: int) -> list[Call]:
    where, values = wanted.sql(ledger)
    touched = "SELECT call FROM records NOT INDEXED WHERE seq > ? AND kind != 'permitted'"
    return ledger.calls(f"NOT INDEXED WHERE n IN ({touched}) AND {where} ORDER BY n", seq, *values)


def follow(
    home: Home, wanted: Filter, last: int | None, idle: Callable[[], object]
) -> Iterator[Call]:
    """Yield the calls so far, then each again whenever it changes."""
    seen = None
    while True:
        with closing(look(home).ledger) as ledger:
            ledger.db.execute("BEGIN")
            newest = last_record(ledger)
            yield from (
                oldest_first(ledger, wanted, last)
                if seen is None
                else changed_since(ledger, wanted, seen)
            )
        seen = newest
        idle()
        time.sleep(0.25)


def events(ledger: Ledger, wanted: Filter) -> list[Entry]:
    """Return the records that are not about one call, leaving out quotes."""
    ranges = ("topic < 'quote:'", "topic > 'quote;'")
    found = [entry for clause in ranges for entry in ledger.entries(f"WHERE {clause}")]
    return [
        entry
        for entry in sorted(found, key=lambda entry: entry.seq)
        if (wanted.since or 0) <= entry.time < (wanted.until or 2**62)
        and entry.body.get("session_id", "").startswith(wanted.session or "")
        and wanted.text.lower() in f"{entry.kind} {describe.event_text(entry)}".lower()
    ]
