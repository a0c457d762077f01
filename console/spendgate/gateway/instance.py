"""Finding, starting and stopping the gateway's process.

A home has one for each network that shares it, as a container and its host do. Like a waiting
call, it is alive for as long as it holds its pipe, and a byte in that pipe stops it.
"""

from __future__ import annotations

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterable
from contextlib import closing, suppress
from typing import NamedTuple

from spendgate.gateway.logins import Login
from spendgate_hook.core.errors import GateError
from spendgate_hook.core.values import dig, digest
from spendgate_hook.gate.notify import passed_on
from spendgate_hook.home import Home, Lock, read_json_or_none
from spendgate_hook.store.gateway_files import GatewayFiles
from spendgate_hook.store.pipes import Pipes

LOOPBACK = "127.0.0.1"
OWN_HOST = "gateway.spendgate.invalid"  # where the gateway itself answers; no network has it
PROBE_PATH = "/probe"
_PIPE_PREFIX = "gateway-"
_TOKEN_BYTES = 16
_RENEW_S = 30 * 24 * 3600  # before the certificate ends
_GREETING_S = 10
_STOPPING_S = 5


class Instance(NamedTuple):
    pid: int
    port: int
    pipe_fd: int  # in that process
    pipe: str
    token: str
    authority: str

    def greet(self, login: Login, keys: list[tuple[str, str]]) -> None:
        """Make sure that it answers, and give it any keys to keep, each with its profile."""
        body = json.dumps(keys)
        head = (
            f"POST /{login.name}/{self.token}/{OWN_HOST}/ HTTP/1.0\r\nContent-Length: {len(body)}"
        )
        status = b""
        with suppress(OSError), socket.create_connection((LOOPBACK, self.port), _GREETING_S) as to:
            to.sendall(f"{head}\r\n\r\n{body}".encode())
            status = to.recv(len("HTTP/1.1 204"))
        if not status.endswith(b"204"):
            raise GateError(f"Process {self.pid} ended, or does not answer on port {self.port}.")


def ensure_running(files: GatewayFiles, hosts: Iterable[str]) -> Instance:
    files.make_folders()
    name = _pipe_name()
    record = f"{files.folder}/{name}.json"
    pipes = Pipes(files.home)
    with Lock(files.folder):
        if not files.text(files.token):
            files.write(files.token, os.urandom(_TOKEN_BYTES).hex())
        authority = _authority_for(files, sorted({*hosts, OWN_HOST}))
        last = read_json_or_none(record)
        if not isinstance(last, dict) or not pipes.is_held(name):
            last = _start(files.home, name, dig(last, "port") or 0)
            files.write(record, json.dumps(last))
    return Instance(
        **last, pipe=pipes.path(name), token=files.text(files.token), authority=authority
    )


def _pipe_name() -> str:
    network = 0
    with suppress(OSError):
        network = os.stat("/proc/self/ns/net").st_ino
    return _PIPE_PREFIX + digest(network)[:12]


def _authority_for(files: GatewayFiles, hosts: list[str]) -> str:
    kept = read_json_or_none(files.certificate)
    has_time = (dig(kept, "expires_at_s") or 0) - time.time() > _RENEW_S
    if dig(kept, "hosts") == hosts and has_time and os.path.exists(files.server_key):
        return str(dig(kept, "authority"))
    from spendgate.gateway.certificates import issue

    issued = issue(hosts)
    files.write(files.server_key, issued.server)
    about = {"hosts": hosts, "authority": issued.authority, "expires_at_s": issued.expires_at_s}
    files.write(files.certificate, json.dumps(about))
    return issued.authority


def _start(home: Home, name: str, last_port: int) -> dict[str, int]:
    """Requests queue on the socket from now on, so nobody need wait for the process to be ready."""
    with closing(_listener(last_port)) as listener:
        pipe = Pipes(home).hold(name)
        descriptors = (listener.fileno(), pipe)
        program = [sys.executable, "-I", "-m", "spendgate.gateway.server"]
        try:
            process = subprocess.Popen(
                [*program, home.path, *map(str, descriptors)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=descriptors,
                cwd="/",
                env=passed_on(home),
                start_new_session=True,
            )
        finally:
            os.close(pipe)
        return {"pid": process.pid, "port": listener.getsockname()[1], "pipe_fd": pipe}


def _listener(last_port: int) -> socket.socket:
    """The last port is the one that programs which are still running know."""
    try:
        return socket.create_server((LOOPBACK, last_port))
    except OSError:
        return socket.create_server((LOOPBACK, 0))


def stop_all(home: Home) -> bool:
    """Say whether any was running."""
    pipes = Pipes(home)
    names = os.listdir(home.run) if os.path.isdir(home.run) else []
    ours = [name.removesuffix(".pipe") for name in names if name.startswith(_PIPE_PREFIX)]
    running = list(filter(pipes.is_held, ours))
    for name in running:
        pipes.wake(name)
    deadline = time.monotonic() + _STOPPING_S
    while any(map(pipes.is_held, running)) and time.monotonic() < deadline:
        time.sleep(0.01)
    return bool(running)
