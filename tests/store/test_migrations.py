"""A migration is whole or absent, and never touches the history."""

import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from spendgate.audit.verify import verify_ledger
from spendgate_hook.core.errors import GateError
from spendgate_hook.store import migrations
from spendgate_hook.store.database import Database
from spendgate_hook.store.ledger import Ledger
from support.world import FIXTURES

KILLED_MIDWAY = """
import os, sys
from spendgate_hook.store import ledger, migrations

def killed(db):
    db.rows("PRAGMA cache_size = 1")  # so that the half-made change reaches the disk
    db.rows("CREATE TABLE copied AS SELECT * FROM calls, records")
    db.rows("DELETE FROM calls")
    os.kill(os.getpid(), 9)

migrations.MIGRATIONS.append(killed)
ledger.Ledger(sys.argv[1])
"""


@pytest.fixture
def released(tmp_path):
    return str(shutil.copy(FIXTURES / "ledger-1.db", tmp_path / "ledger.db"))


@pytest.fixture
def upgrade(monkeypatch):
    def to(*more):
        monkeypatch.setattr(migrations, "MIGRATIONS", [*migrations.MIGRATIONS, *more])

    return to


def contents(path):
    with closing(sqlite3.connect(path)) as db:
        return db.execute("PRAGMA user_version").fetchone()[0], list(db.iterdump())


def add_clients(db):
    db.rows("CREATE TABLE clients (name TEXT)")


def add_a_client(db):
    db.rows("INSERT INTO clients VALUES ('acme')")


def test_migrations_run_once_in_order_and_an_old_head_still_verifies(released, upgrade):
    before = verify_ledger(released)
    upgrade(add_clients, add_a_client)
    Ledger(released).close()
    with closing(Ledger(released)) as ledger:
        assert ledger.db.rows("SELECT name FROM clients") == [("acme",)]
    assert contents(released)[0] == migrations.newest_format()
    assert before.records > 0
    assert verify_ledger(released, kept_head=before.head) == before


def test_a_new_ledger_has_the_newest_format(tmp_path, upgrade):
    upgrade(add_clients)
    path = str(tmp_path / "ledger.db")
    Ledger.create(path)
    for ledger in (Ledger(path), Ledger.empty()):
        with closing(ledger):
            assert ledger.db.rows("SELECT * FROM clients") == []


def test_a_migration_that_is_killed_leaves_the_file_as_it_was(released):
    Ledger(released).close()
    before = contents(released)
    done = subprocess.run([sys.executable, "-c", KILLED_MIDWAY, released])
    assert done.returncode == -signal.SIGKILL
    assert contents(released) == before
    assert verify_ledger(released).fault is None


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM records WHERE seq = 2",
        "UPDATE records SET body = '{}' WHERE seq = 2",
        "DROP TRIGGER {trigger}",
        "ALTER TABLE records ADD COLUMN client",
        "INSERT INTO records SELECT seq + 1000, time, kind, call, topic, x'00', body FROM records",
    ],
)
def test_a_migration_may_not_touch_the_history(released, upgrade, statement):
    def careless(db):
        add_clients(db)
        trigger = db.value("SELECT name FROM sqlite_master WHERE type = 'trigger'")
        db.rows(statement.replace("{trigger}", trigger))

    Ledger(released).close()
    before = contents(released)
    upgrade(careless)
    with pytest.raises(GateError, match="history"):
        Ledger(released)
    assert contents(released) == before


def test_an_open_ledger_is_not_written_once_a_newer_version_has_migrated_it(released):
    with closing(Ledger(released)) as ledger, closing(sqlite3.connect(released)) as newer:
        newer.execute(f"PRAGMA user_version = {migrations.newest_format() + 1}")
        with pytest.raises(GateError, match="Upgrade spendgate"), ledger.transaction():
            pytest.fail("it got the write lock")


def test_a_migration_is_not_repeated_by_a_process_that_came_second(released, upgrade, monkeypatch):
    def after_another(db, *keep):
        monkeypatch.setattr(Database, "transaction", transaction)
        Ledger(released).close()
        return transaction(db, *keep)

    transaction = Database.transaction
    upgrade(add_clients)
    monkeypatch.setattr(Database, "transaction", after_another)
    Ledger(released).close()
    assert contents(released)[0] == migrations.newest_format()


def test_an_old_ledger_that_cannot_be_written_is_read_as_it_is(released, monkeypatch):
    before = contents(released)
    monkeypatch.setattr(os, "access", lambda *_: False)  # root may write whatever the mode
    assert verify_ledger(released).fault is None
    with closing(Ledger(released)) as ledger:
        first = ledger.calls_where("ORDER BY n")[0]
    assert (first.billed, first.model) == (210_000, None)
    assert contents(released) == before
