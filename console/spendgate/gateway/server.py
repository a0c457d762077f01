"""The gateway's process. `instance` starts it, with its socket and its pipe already open."""

import asyncio
import os
import resource
import signal
import socket
import sys
import time
from contextlib import suppress

from spendgate.gateway.connections import serve
from spendgate.gateway.state import State
from spendgate.gateway.wire import Reader
from spendgate_hook.core.errors import FAULTS
from spendgate_hook.home import Home, identity
from spendgate_hook.store.gateway_files import GatewayFiles

_GLANCE_S = 2
_IDLE_S = 24 * 3600  # a program that a command left running needs it for as long as it runs
_IDLE_WITHOUT_COMMANDS_S = 10
_MOST_FILES = 10_240  # each held request takes five, and macOS allows no more than this
_BACKLOG = 1024


class Server:
    def __init__(self, files: GatewayFiles, pipe: int) -> None:
        self._state = State(files)
        self._pipe = pipe
        self._connections: set[asyncio.Task[None]] = set()
        self._code = identity(__file__)

    async def run(self, listener: socket.socket) -> None:
        loop = asyncio.get_running_loop()
        stopping = asyncio.Event()
        loop.add_reader(self._pipe, stopping.set)
        loop.add_signal_handler(signal.SIGTERM, stopping.set)
        server = await loop.create_server(self._protocol, sock=listener, backlog=_BACKLOG)
        while not stopping.is_set() and self._is_needed():
            with suppress(*FAULTS):
                await self._state.hosts()
            with suppress(TimeoutError):
                await asyncio.wait_for(stopping.wait(), _GLANCE_S)
        loop.remove_reader(self._pipe)
        os.close(self._pipe)
        server.close()
        # Whatever waits is withdrawn, and that is put on record before the process ends.
        tasks = {*self._connections, *self._state.exchange.flights.tasks}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        self._state.clerk.finish()

    def _protocol(self) -> asyncio.StreamReaderProtocol:
        reader = Reader()

        def connected(_: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            task = asyncio.create_task(serve(self._state, reader, writer))
            self._connections.add(task)
            task.add_done_callback(self._connections.discard)
            self._state.active_at_s = time.monotonic()

        return asyncio.StreamReaderProtocol(reader, connected)

    def _is_needed(self) -> bool:
        state = self._state
        if not os.path.exists(state.files.token):  # the home is gone
            return False
        if self._connections or state.exchange.flights.tasks:
            state.active_at_s = time.monotonic()
            return True
        state.clerk.close_gate()  # so that a backup can be restored
        if identity(__file__) != self._code:  # it was upgraded; the next command starts the new one
            return False
        longest_s = _IDLE_S if state.has_commands else _IDLE_WITHOUT_COMMANDS_S
        return time.monotonic() - state.active_at_s < longest_s


def _allow_many_files() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, _MOST_FILES)), hard))


if __name__ == "__main__":
    home_path, listener_fd, pipe_fd = sys.argv[1:]
    _allow_many_files()
    gateway = Server(GatewayFiles(Home(home_path)), int(pipe_fd))
    asyncio.run(gateway.run(socket.socket(fileno=int(listener_fd))))
