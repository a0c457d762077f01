"""Finding calls in the ledger, and the chain through its records."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import pytest

from spendgate_hook.core.history import Notice
from spendgate_hook.gate.gate import Gate
from spendgate_hook.home import Home
from spendgate_hook.store.chain import RECORDS, Broken, unbroken
from spendgate_hook.store.database import LedgerDamaged
from spendgate_hook.store.ledger import Ledger
from support.office import AUTO, request
from support.world import paid


@pytest.fixture
def records():
    with closing(Ledger.empty()) as ledger, ledger.transaction():
        for _ in range(3):
            ledger.note(Notice.PAUSED)
        return ledger.db.rows(RECORDS)


def test_a_whole_chain_is_read_to_its_end(records):
    assert list(unbroken(records)) == records


@pytest.mark.parametrize("column", range(1, 7))
def test_an_edit_of_any_column_breaks_the_chain_there(records, column):
    edited = list(records[1])
    edited[column] = "other"
    with pytest.raises(Broken, match="record 2 was edited"):
        list(unbroken([records[0], edited, records[2]]))


def test_a_removed_record_is_named(records):
    with pytest.raises(Broken, match="record 2 was removed"):
        list(unbroken([records[0], records[2]]))


def test_the_previous_call_is_of_the_same_session_project_and_tool(office):
    office.set_policy(AUTO)
    first, second = (office.ask(request()).call for _ in range(2))
    for other in (request(session="s2"), request(project="/srv/blog"), request("generate_video")):
        office.ask(other)
    assert office.ledger.previous(office.ask(request()).call).id == second.id
    assert office.ledger.previous(first) is None


def test_a_retry_finds_the_last_approval_of_the_same_work(office):
    office.approved(request())
    last = office.approved(request(arguments=paid(2)))
    office.approved(request(arguments=paid(prompt="a dog")))
    office.approved(request("generate_video"))
    assert office.ledger.last_approved(office.ask(request()).call.fingerprint) == last


def test_a_new_ledger_sets_aside_the_journal_of_a_lost_one(tmp_path):
    path = tmp_path / "ledger.db"
    for ending in ("wal", "shm"):
        Path(f"{path}-{ending}").write_text("old")
    Ledger.create(str(path))
    names = sorted(file.name for file in tmp_path.iterdir())
    assert names == ["ledger.db", "ledger.db-shm.orphan", "ledger.db-wal.orphan"]


def test_a_database_that_is_no_ledger_is_refused(tmp_path):
    path = str(tmp_path / "ledger.db")
    with closing(sqlite3.connect(path)) as db:
        db.execute("CREATE TABLE recipes (name)")
    with pytest.raises(LedgerDamaged, match=r"ledger\.db.*no format version"):
        Ledger(path)


def test_a_draft_left_by_a_crash_does_not_spoil_a_new_ledger(tmp_path):
    path = str(tmp_path / "ledger.db")
    with patch("os.replace", side_effect=OSError), pytest.raises(OSError):
        Ledger.create(path)
    Ledger.create(path)
    Ledger(path).close()


def test_the_latest_notice_is_the_last_of_its_topic(office):
    office.desk.pause()
    office.desk.resume()
    last = office.ledger.latest(Notice.PAUSED)
    assert (last.kind, last.seq) == (Notice.RESUMED, office.ledger.head()[0])


def test_closing_the_last_gate_leaves_the_whole_ledger_in_one_file(tmp_path):
    home = Home(str(tmp_path))
    Ledger.create(home.ledger)
    with closing(Gate(home)) as gate, gate.ledger.transaction():
        gate.ledger.note(Notice.PAUSED)
    with closing(Ledger(str(shutil.copy(home.ledger, tmp_path / "copy.db")))) as copy:
        assert copy.latest(Notice.PAUSED)


def test_a_path_that_starts_with_two_slashes_is_a_path(tmp_path):
    path = f"/{tmp_path}/ledger.db"
    Ledger.create(path)
    with closing(Ledger(path)) as ledger:
        assert ledger.head() == (0, b"")
