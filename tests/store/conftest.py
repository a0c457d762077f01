from contextlib import closing

import pytest

from spendgate_hook.store.ledger import Ledger


@pytest.fixture
def ledger():
    with closing(Ledger.empty()) as opened:
        yield opened
