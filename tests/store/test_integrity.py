"""Checking the tables against the history, and rebuilding them from it."""

import os
from contextlib import closing

import pytest

from spendgate_hook.core.history import Notice
from spendgate_hook.core.states import Step
from spendgate_hook.store import integrity
from spendgate_hook.store.chain import Broken
from spendgate_hook.store.ledger import Ledger
from support.calls import add


def quietly(items, count, label):
    return items


def tables(ledger):
    return [ledger.db.rows(f"SELECT * FROM {name}") for name in ("records", "calls", "totals")]


@pytest.fixture
def kept(tmp_path):
    path = str(tmp_path / "ledger.db")
    Ledger.create(path)
    with closing(Ledger(path)) as opened:
        with opened.transaction():
            first = add(opened, "first", reserved=50)
            add(opened, "second", reserved=70)
            opened.note(Notice.PAUSED)
            opened.change(first, Step.BILLED, billed=20)
            add(opened, "third")
        opened.db.script("DROP TRIGGER no_edits; DROP TRIGGER no_deletes")
        yield opened


@pytest.mark.parametrize("batch", [3, 100])
def test_a_sound_ledger_passes_and_tells_how_much_there_is_to_check(kept, monkeypatch, batch):
    monkeypatch.setattr(integrity, "_BATCH", batch)
    shown = {}

    def progress(items, count, label):
        shown[label] = count()
        return items

    assert list(integrity.checked_hashes(kept, progress))[-1] == kept.head()[1]
    integrity.check_tables(kept, progress)
    assert shown == {"Records": 5, "Calls": 3}
    assert integrity.has_sound_pages(kept)


@pytest.mark.parametrize(
    ("edit", "named"),
    [
        ("UPDATE calls SET billed = 1 WHERE n = 1", r"first \(record 1\) was edited: its billed"),
        ("DELETE FROM calls WHERE n = 2", "record 2 was removed"),
        ("DELETE FROM calls WHERE n = 5", "record 5 was removed"),
        ("INSERT INTO calls (n, id) VALUES (3, 'x')", "record 3 is missing: call x "),
        ("INSERT INTO calls (n, id) VALUES (9, 'x')", "record 9 is missing: call x "),
        ("INSERT INTO totals VALUES ('grant:x', 0, 0, -9, 0)", "total for grant:x "),
        ("DELETE FROM totals WHERE key = 'session:s'", "total for session:s "),
    ],
)
def test_a_row_that_the_history_does_not_bear_out_is_named(kept, edit, named):
    kept.db.rows(edit)
    with pytest.raises(Broken, match=named):
        integrity.check_tables(kept, quietly)


def test_a_record_that_is_no_longer_text_is_named(kept):
    kept.db.rows("UPDATE records SET body = CAST(x'ff' AS TEXT) WHERE seq = 2")
    with pytest.raises(Broken, match="record 2 was edited"):
        list(integrity.checked_hashes(kept, quietly))


def test_lost_tables_are_rebuilt_as_they_were(kept, ledger):
    before = tables(kept)
    kept.db.script("DELETE FROM calls; DELETE FROM totals")
    assert integrity.copy_unbroken(kept.db.path, ledger) == 5
    assert tables(ledger) == before


@pytest.mark.parametrize(("edited", "held"), [(1, 0), (4, 120), (5, 90)])
def test_only_what_comes_before_an_edit_is_saved(kept, ledger, edited, held):
    kept.db.rows("UPDATE records SET time = 0 WHERE seq = ?", edited)
    assert integrity.copy_unbroken(kept.db.path, ledger) == edited - 1
    assert ledger.session_total("s").held == held


def test_the_start_of_a_file_that_was_cut_short_is_saved(kept, ledger):
    with kept.transaction():
        kept.note(Notice.PAUSED, by="someone " * 9000)
    kept.close()
    os.truncate(kept.db.path, os.path.getsize(kept.db.path) - 20_000)
    assert integrity.copy_unbroken(kept.db.path, ledger) >= 4
    assert ledger.call("first").billed == 20


def test_nothing_is_saved_from_a_file_that_is_no_database(tmp_path, ledger):
    (tmp_path / "junk.db").write_text("junk" * 999)
    assert integrity.copy_unbroken(str(tmp_path / "junk.db"), ledger) == 0
