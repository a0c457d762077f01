import os
from contextlib import closing

import pytest

from support.network import Network, Session, is_possible
from support.office import Office
from support.world import World


@pytest.fixture
def bare(tmp_path, monkeypatch):
    """A machine without spendgate installed. Code run in this process sees it too."""
    world = World(tmp_path)
    for name in [name for name in os.environ if name.startswith(("SPENDGATE", "CLAUDE", "TMUX"))]:
        monkeypatch.delenv(name)
    for name, value in world.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(world.project)
    yield world
    world.close()


@pytest.fixture
def world(bare):
    bare.ok("install")
    return bare


@pytest.fixture
def office(bare):
    with closing(Office(bare.home)) as opened:
        yield opened


@pytest.fixture
def network(bare):
    if not is_possible():
        pytest.skip("this system gives no network namespace")
    with closing(Network(bare.root / "network")) as made:
        yield made


@pytest.fixture
def session(world, network):
    with closing(Session(world, network)) as begun:
        yield begun


@pytest.fixture
def anyio_backend():
    return "asyncio"
