"""The gateway beside mitmproxy with no add-on, in a network of their own."""

import json
import shlex
import shutil
import subprocess
from contextlib import closing
from pathlib import Path

from bench.timing import Timings, memory_mb
from spendgate.gateway.instance import stop_all
from spendgate_hook.home import Home
from support.network import Network, Session
from support.requests import APPROVE_ALL
from support.world import until

CLIENT = Path(__file__).with_name("wire_client.py")
PEER_PORT = 8080
POLL = "https://api.openai.com/v1/models"
GIGABIT = 125 * 10**6  # bytes a second
DOWNLOAD = f"curl -sf -o /dev/null https://code.test/zeros/{10**9}"


def run(world, mitmdump, rounds):
    world.ok("install")
    world.policy(APPROVE_ALL.replace("1000", "100000"))
    timed = Timings()
    with closing(Network(world.root / "network")) as network:
        session = Session(world, network)
        peer = _Peer(mitmdump, session)
        _starts(timed, session, peer)
        _requests(timed, session, peer, rounds)
        ours, theirs = memory_mb(session.gateway()["pid"]), memory_mb(peer.process.pid)
        print(f"memory after all that: {ours:.0f} MB, {ours / theirs:.2f}x mitmproxy, goal 0.5")
        peer.stop()
        _downloads(timed, session)
        _commands(timed, session, rounds)


class _Peer:
    def __init__(self, mitmdump, session):
        self.session, self.process = session, None
        folder = session.world.root / "mitmproxy"
        self.roots = folder / "mitmproxy-ca-cert.pem"
        self.words = [mitmdump, "-q", "--listen-host", "127.0.0.1", "-p", str(PEER_PORT)]
        self.words += ["--set", f"confdir={folder}"]
        self.words += ["--set", f"ssl_verify_upstream_trusted_ca={session.network.roots}"]

    def start(self):
        """Return once it has answered a request."""
        entering = self.session.network.entering(self.session.world.project)
        self.process = subprocess.Popen([*entering, *self.words], env=self.session.env)
        listens = f"until : 2>/dev/null <>/dev/tcp/127.0.0.1/{PEER_PORT}; do sleep 0.005; done"
        _bare(self.session, f"{listens}; curl -sfk -x 127.0.0.1:{PEER_PORT} {POLL}")

    def stop(self):
        if self.process:
            self.process.terminate()
            self.process.wait()


def _bare(session, line):
    """Run a command as if there were no gateway."""
    words = [*session.network.entering(session.world.project), "bash", "-c", f"{line} && :"]
    return subprocess.run(words, env=session.env, check=True, capture_output=True).stdout


def _routed(session, line):
    return _bare(session, f"{session.env_file.read_text()}{line}")


def _starts(timed, session, peer):
    """The first start of each, which makes its certificates, is the one that the median drops."""
    for _ in range(9):
        stop_all(Home(str(session.world.home)))
        until(lambda: not session.world.has_gateway())
        peer.stop()
        with timed("start until the first reply"):
            _routed(session, f"curl -sf {POLL}")
        with timed("mitmproxy"):
            peer.start()
    timed.show("start until the first reply", "mitmproxy", 0.5)
    ours, theirs = memory_mb(session.gateway()["pid"]), memory_mb(peer.process.pid)
    print(f"memory then: {ours:.0f} MB, {ours / theirs:.2f}x mitmproxy ({theirs:.0f} MB), goal 0.5")


def _requests(timed, session, peer, rounds):
    line = shlex.join(["python", str(CLIENT), str(PEER_PORT), str(peer.roots), str(rounds)])
    samples = json.loads(_routed(session, line))
    timed.samples |= samples
    for case in dict.fromkeys(name.partition(":")[0] for name in samples):
        ours, theirs = (
            timed[f"{case}: {way}"] - timed[f"{case}: direct"] for way in ("ours", "mitmproxy")
        )
        line = f"{case:<34}{ours:+7.2f} ms {ours / theirs:6.2f}x mitmproxy ({theirs:+.2f} ms)"
        print(f"{line}, goal 0.5" + ("  MISSED" if ours > theirs / 2 else ""), flush=True)


def _downloads(timed, session):
    for name, rate in (("1 GB at 1 Gbit/s", GIGABIT), ("1 GB at full speed", "inf")):
        line = f"{DOWNLOAD} -H 'X-Bytes-Per-Second: {rate}'"
        with timed(name):
            _routed(session, line)
        with timed(f"direct, {name}"):
            _bare(session, line)
    timed.show("1 GB at 1 Gbit/s", "direct, 1 GB at 1 Gbit/s", 1.1)
    print(f"1 GB at full speed: {timed['1 GB at full speed']:.0f} ms", end=", ")
    print(f"directly {timed['direct, 1 GB at full speed']:.0f} ms")


def _commands(timed, session, rounds):
    session.env = {**session.world.env, "CLAUDE_CODE_SESSION_ID": session.name}
    lines = {"a command": ":", "a Node program": f"{shutil.which('node')} -e 0"}
    for name, line in lines.items():
        for _ in range(rounds):
            with timed(name):
                _routed(session, line)
            with timed(f"{name}, bare"):
                _bare(session, line)
        print(f"added to {name}: {timed[name] - timed[f'{name}, bare']:.1f} ms, goal 5")
