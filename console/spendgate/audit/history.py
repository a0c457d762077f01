"""Following the history as it grows, and picking from what it holds besides calls."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing

from spendgate_hook.core.call import Call
from spendgate_hook.core.history import Entry
from spendgate_hook.store import search
from spendgate_hook.store.ledger import Ledger
from spendgate_hook.store.search import Filter

_POLL_S = 0.25  # soon enough to look live, and seldom enough to cost nothing


def follow(
    open_ledger: Callable[[], Ledger],
    wanted: Filter,
    last: int | None,
    on_idle: Callable[[], object],
    look_up: Callable[[Ledger, Filter], Filter] | None = None,
) -> Iterator[Call]:
    """Yield the calls so far, then each again whenever it changes.

    `look_up` finds the project's folders anew, since a session may start in one that is new.
    """
    seen = None
    while True:
        with closing(open_ledger()) as ledger:  # anew each time, since a repair replaces the file
            newest = search.last_record(ledger)
            if look_up and newest != seen:
                wanted = look_up(ledger, wanted)
            yield from search.one_round(ledger, wanted, last, seen, until=newest)
        seen = newest
        on_idle()
        time.sleep(_POLL_S)


def events(ledger: Ledger, wanted: Filter, in_words: Callable[[Entry], str]) -> list[Entry]:
    """Return grants, pauses and the like. Text is sought in the words that a person sees."""
    return [
        entry
        for entry in search.notices(ledger)
        if (wanted.since or 0) <= entry.at_ms < (wanted.until or search.NEWEST)
        and entry.body.get("session_id", "").startswith(wanted.session or "")
        and wanted.text.lower() in f"{entry.kind} {in_words(entry)}".lower()
    ]
