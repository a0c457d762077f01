"""The hash chain through the ledger's records."""

from __future__ import annotations

from spendgate_hook.core.hashing import sha256

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from spendgate_hook.store.database import Row

RECORDS = "SELECT seq, time, kind, call, topic, body, hash FROM records NOT INDEXED ORDER BY seq"


class Broken(Exception):
    """Says which record or row is not as it was written."""


def chain_hash(previous: bytes, *fields: object) -> bytes:
    """Hash seq, time, kind, call, topic and body onto the chain."""
    text = "\n".join(["" if field is None else str(field) for field in fields])
    return sha256(previous + text.encode())


def unbroken(records: Iterable[Row]) -> Iterator[Row]:
    """Yield the rows of RECORDS for as long as each follows from the one before."""
    previous = b""
    for expected, record in enumerate(records, 1):
        if record[0] != expected:
            raise Broken(f"record {expected} was removed.")
        previous = chain_hash(previous, *record[:-1])
        if previous != record[-1]:
            raise Broken(f"record {expected} was edited or moved.")
        yield record
