"""Writers take turns, readers see one moment, and each failure is told with its own cure."""

import fcntl
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from spendgate_hook.core.errors import GateError
from spendgate_hook.core.history import Notice
from spendgate_hook.store import search
from spendgate_hook.store.database import Database, LedgerDamaged
from spendgate_hook.store.ledger import Ledger

LOCKED = r"ledger\.db is locked by another program"


@pytest.fixture
def path(tmp_path):
    made = str(tmp_path / "ledger.db")
    Ledger.create(made)
    return made


@pytest.fixture
def ours(path):
    with closing(Ledger(path, patience_s=0.01)) as opened:
        yield opened


@pytest.fixture
def turn(tmp_path):
    with open(tmp_path / "ledger.lock", "w") as lock:
        yield lock


@pytest.fixture
def pauses(monkeypatch):
    """Time passes only in sleeps, which are listed here."""
    slept = []
    monkeypatch.setattr("time.sleep", slept.append)
    monkeypatch.setattr("time.monotonic", lambda: 100 + sum(slept))
    return slept


def write(ledger, **body):
    with ledger.transaction():
        ledger.note(Notice.PAUSED, **body)


def test_a_ledger_opens_in_a_folder_whose_name_looks_like_a_url(tmp_path):
    path = tmp_path / "a?b #1 %41" / "ledger.db"
    path.parent.mkdir()
    Ledger.create(str(path))
    with closing(Ledger(str(path))) as ledger:
        write(ledger)
    assert os.listdir(tmp_path) == [path.parent.name]
    assert {file.stat().st_mode & 0o777 for file in path.parent.iterdir()} == {0o600}


def test_a_commit_waits_for_the_disk_also_on_macos(ours):
    assert ours.db.value("PRAGMA fullfsync") == 1


@pytest.mark.parametrize("patience_s", [0.25, 3])
def test_a_writer_keeps_trying_for_as_long_as_it_was_told(ours, turn, pauses, patience_s):
    ours.set_patience(patience_s)
    fcntl.flock(turn, fcntl.LOCK_SH)
    with pytest.raises(GateError, match=LOCKED):
        write(ours)
    assert sum(pauses) == pytest.approx(patience_s, abs=0.05)
    assert pauses[0] < pauses[-1] < 0.05
    assert ours.db.value("PRAGMA busy_timeout") == patience_s * 1000  # for SQLite's own lock


def test_a_writer_goes_on_once_the_one_before_is_done(ours, turn, monkeypatch):
    ours.set_patience(30)
    fcntl.flock(turn, fcntl.LOCK_EX)
    monkeypatch.setattr("time.sleep", lambda _: fcntl.flock(turn, fcntl.LOCK_UN))
    write(ours)
    assert ours.latest(Notice.PAUSED)


def test_another_programs_lock_is_met_before_anything_is_read(ours, path):
    with closing(sqlite3.connect(path)) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(GateError, match=LOCKED), ours.transaction():
            pass


def test_a_snapshot_does_not_see_what_is_written_meanwhile(ours, path):
    with closing(Ledger(path)) as other, ours.snapshot():
        assert not ours.latest(Notice.PAUSED)
        write(other)
        with ours.snapshot():
            assert not ours.latest(Notice.PAUSED)
    assert ours.latest(Notice.PAUSED)


@pytest.mark.parametrize(
    ("setting", "told"),
    [
        ("max_page_count = 1", r"Cannot write .*ledger\.db: the disk is full"),
        ("query_only = ON", r"Cannot write .*ledger\.db: it or its folder is read-only"),
    ],
)
def test_a_ledger_that_cannot_be_written_is_not_called_damaged(ours, setting, told):
    ours.db.rows(f"PRAGMA {setting}")
    with pytest.raises(GateError, match=told):
        write(ours, by="someone " * 9000)


def test_laying_out_or_filling_a_table_fails_in_the_same_words(ours):
    ours.db.rows("PRAGMA query_only = ON")
    with pytest.raises(GateError, match="read-only"):
        ours.db.script("CREATE TABLE more (name)")
    with pytest.raises(GateError, match="read-only"):
        ours.db.run_many("INSERT INTO totals (key) VALUES (?)", [["day:2027-01-15"]])


def test_a_damaged_ledger_is_told_with_the_damage_and_the_cure(path):
    Path(path).write_text("junk" * 999)
    with pytest.raises(LedgerDamaged, match=r"ledger\.db .*not a database.*spendgate repair"):
        Ledger(path)


def test_text_that_cannot_be_read_is_damage(ours):
    ours.db.rows("INSERT INTO calls (id) VALUES (CAST(x'ff' AS TEXT))")
    with pytest.raises(LedgerDamaged):
        search.newest_first(ours, search.Filter(), 1)


def test_a_failing_disk_is_not_called_damage(ours):
    error = sqlite3.OperationalError("disk I/O error")
    error.sqlite_errorname = "SQLITE_IOERR_WRITE"
    with pytest.raises(GateError, match="the disk is full or failing"), ours.transaction():
        raise error


def test_a_ledger_that_has_gone_is_not_made_anew_by_opening_it(tmp_path):
    with pytest.raises(GateError):
        Database(str(tmp_path / "ledger.db"), 0)
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize("log", [None, b"", b"x"])
def test_where_no_log_can_be_kept_a_ledger_is_read_only_if_it_is_whole(ours, path, log):
    write(ours)
    ours.close()
    os.symlink("nowhere/at/all", f"{path}-shm")  # this stops root too, unlike a folder's mode
    if log is not None:
        Path(f"{path}-wal").write_bytes(log)
    if log:
        with pytest.raises(GateError, match="read-only"):
            Ledger(path)
    else:
        with closing(Ledger(path)) as reader:
            assert reader.latest(Notice.PAUSED)
