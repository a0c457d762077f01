"""The gate changes nothing while another process has its turn."""

import fcntl
import os
from unittest.mock import patch

import pytest

from spendgate_hook.core.errors import GateError
from spendgate_hook.gate.gate import set_up
from spendgate_hook.home import Home
from spendgate_hook.store.ledger import Ledger
from support.office import AUTO, DAY_S, request


@pytest.mark.parametrize("step", ["admit", "claim", "settle", "withdraw", "time out"])
def test_no_step_of_a_call_is_recorded_out_of_turn(office, step):
    office.set_policy(AUTO)
    approved = request()
    office.ask(approved)
    ticket = office.ask(request("generate_video"))
    steps = {
        "admit": lambda: office.ask(request()),
        "claim": lambda: office.gate.claim(approved, office.charge(approved)),
        "settle": lambda: office.ran(approved, job="j"),
        "withdraw": ticket.withdraw,
        "time out": ticket.poll,
    }
    if step == "time out":
        office.pass_time(DAY_S)
    head = office.ledger.head()
    office.ledger.set_patience(0)
    with open(f"{office.home.path}/ledger.lock") as other_writer:
        fcntl.flock(other_writer, fcntl.LOCK_EX)
        with pytest.raises(GateError, match="locked"):
            steps[step]()
    assert office.ledger.head() == head
    steps[step]()
    assert office.ledger.head() != head


def test_a_second_set_up_cannot_start_while_the_first_makes_the_ledger(bare):
    home, create = Home(str(bare.home)), Ledger.create

    def create_beside_another(path):
        folder = os.open(home.path, os.O_RDONLY)
        with pytest.raises(BlockingIOError):
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        os.close(folder)
        create(path)

    with patch.object(Ledger, "create", create_beside_another):
        set_up(home)
    assert os.path.exists(home.ledger)
