import hashlib
import sys

import pytest

from spendgate_hook.core.hashing import sha256


@pytest.mark.parametrize("size", [0, 300, 2**20])
@pytest.mark.parametrize("lacks_own_hashes", [False, True])
def test_a_digest_is_the_same_whichever_module_makes_it(monkeypatch, size, lacks_own_hashes):
    monkeypatch.delitem(sys.modules, "hashlib")
    if lacks_own_hashes:
        monkeypatch.setitem(sys.modules, "_sha2", None)
        monkeypatch.setitem(sys.modules, "_sha256", None)
    assert sha256(b"x" * size) == hashlib.sha256(b"x" * size).digest()
