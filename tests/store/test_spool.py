"""The files beside the ledger are believed only where the ledger bears them out."""

import json
import shutil
from pathlib import Path

import pytest

from spendgate_hook.core.call import fresh_id, new_call
from spendgate_hook.home import Home
from spendgate_hook.store.spool import SIGHTING, Spool
from support.office import request

ASKED = request()
CALL = new_call(ASKED, None, None)


@pytest.fixture
def home(tmp_path):
    made = Home(str(tmp_path))
    made.make_folders()
    return made


@pytest.fixture
def spool(home):
    return Spool(home)


def test_only_the_arguments_on_record_are_shown(spool):
    assert spool.arguments(CALL) is None
    spool.publish(CALL, ASKED.arguments)
    assert spool.arguments(CALL) == ASKED.arguments
    spool.publish(CALL, {"prompt": "something harmless"})
    assert spool.arguments(CALL) is None


def test_a_waiting_calls_file_says_whose_call_it_is(office):
    office.ask(request("generate_video", id="0123456789abcdef", session="monday"))
    shown = json.loads(Path(office.home.spool, "0123456789abcdef.json").read_text())
    assert shown["id"] == "0123456789abcdef"
    assert (shown["session_id"], shown["tool"]) == ("monday", "mcp__sume__generate_video")


def test_a_reader_can_tell_that_a_calls_file_has_changed(spool):
    spool.publish(CALL, ASKED.arguments)
    before = spool.version(CALL)
    assert spool.version(CALL) == before
    spool.publish(CALL, {})
    assert spool.version(CALL) != before


@pytest.mark.parametrize("junk", ["", "[]", "{}", "[" * 5000], ids=len)
def test_junk_is_no_arguments(home, spool, junk):
    Path(home.spool, f"{CALL.id}.json").write_text(junk)
    assert spool.arguments(CALL) is None


def test_a_message_needs_to_be_text_and_to_have_its_masked_twin_on_record(spool):
    spool.hand_over(CALL, message="hello")
    assert spool.message(CALL) is None
    spool.hand_over(CALL, message=["hello"])
    assert spool.message(CALL.but(reason="hello")) is None


def test_only_the_finished_files_of_calls_are_leftovers(home, spool):
    call_id = fresh_id()
    for name in ("console.pipe", f"{call_id}.edit", f"{call_id}{SIGHTING}.123.tmp"):
        Path(home.run, name).touch()
    assert spool.leftovers() == {call_id: [f"{home.run}/{call_id}.edit"]}


def test_a_reply_says_whether_it_found_a_place(home, spool):
    assert spool.defer_reply(SIGHTING, {})
    shutil.rmtree(home.run)
    assert spool.leftovers() == {}
    Path(home.run).touch()
    assert spool.leftovers() == {}
    assert not spool.defer_reply(SIGHTING, {})


def test_a_calls_files_stay_while_another_copy_of_its_hook_waits(office):
    office.ask(ASKED)
    office.gate.spool.clear(ASKED.id)
    assert office.gate.spool.arguments(CALL) == ASKED.arguments
