"""Where calls were made. The policy says which project each place is in. No hook loads this."""

import json
from typing import NamedTuple

from spendgate_hook.store.ledger import Ledger
from spendgate_hook.store.migrations import format_of

_FIRST_WITH_ROOTS = 3  # of the ledger's formats


class Place(NamedTuple):
    folder: str  # where the session started
    root: str | None  # its repository; None for a call from before that was recorded


class Places(NamedTuple):
    """Some of the places. Only where a folder has changed repositories need roots be read."""

    folders: tuple[str, ...]
    but_not: tuple[Place, ...] = ()


def condition_on_places(places: Places) -> dict[str, list[object]]:
    terms: dict[str, list[object]] = {
        "project IN (SELECT value FROM json_each(?))": [json.dumps(places.folders)]
    }
    if places.but_not:
        others = " OR ".join("project = ? AND root IS ?" for _ in places.but_not)
        terms[f"NOT ({others})"] = [value for place in places.but_not for value in place]
    return terms


def every_place(ledger: Ledger) -> list[Place]:
    """Step through the index from one place to the next, however many calls lie between."""
    db = ledger.db
    if format_of(db) < _FIRST_WITH_ROOTS:
        return [Place(folder, None) for (folder,) in db.rows("SELECT DISTINCT project FROM calls")]
    first = "SELECT project, root FROM calls INDEXED BY by_place WHERE {} ORDER BY 1, 2 LIMIT 1"
    next_root = first.format("project = ? AND root > ?")
    next_folder = first.format("project > ?")
    places = []
    found = db.rows(first.format("1"))
    while found:
        place = Place._make(found[0])
        places.append(place)
        found = db.rows(next_root, place.folder, place.root or "")
        found = found or db.rows(next_folder, place.folder)
    return places
