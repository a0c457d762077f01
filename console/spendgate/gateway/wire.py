"""One end of a connection: HTTP/1.1 events in and out, or bare bytes."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import suppress

import h11

from spendgate.gateway.refusals import Refusal

Headers = list[tuple[bytes, bytes]]

CHUNK_BYTES = 2**18
MAX_HEAD_BYTES = 2**18
_LINGER_S = 5  # for a client to read a refusal that came in the middle of its upload
# These are about one hop, and the gateway speaks for itself on each.
_OF_ONE_HOP = {b"connection", b"keep-alive", b"proxy-authorization", b"proxy-connection", b"expect"}


class Reader(asyncio.StreamReader):
    """Tells of a closed connection at once, even while nobody is reading from it."""

    def __init__(self) -> None:
        super().__init__(limit=CHUNK_BYTES)
        self.has_ended = False
        self.on_end: Callable[[], object] | None = None

    def feed_eof(self) -> None:
        super().feed_eof()
        self._end()

    def set_exception(self, exc: Exception) -> None:
        super().set_exception(exc)
        self._end()

    def _end(self) -> None:
        self.has_ended = True
        on_end, self.on_end = self.on_end, None
        if on_end:
            on_end()


class Peer:
    def __init__(
        self,
        our_role: type[h11.CLIENT] | type[h11.SERVER],
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
    ) -> None:
        self.http = h11.Connection(our_role, max_incomplete_event_size=MAX_HEAD_BYTES)
        self.reader = reader
        self.writer = writer
        self._queued: list[bytes] = []

    async def receive(self, passed_to: "Peer | None" = None) -> object:
        while (event := self.http.next_event()) is h11.NEED_DATA:
            if passed_to:
                await passed_to.send()
            self.http.receive_data(await self.reader.read(CHUNK_BYTES))
        return event

    async def response(self) -> h11.Response | h11.InformationalResponse:
        """Return the final head, or the one that switches protocols."""
        while True:
            event = await self.receive()
            if not isinstance(event, h11.Response | h11.InformationalResponse):
                raise ConnectionResetError
            if isinstance(event, h11.Response) or event.status_code == 101:
                return event

    async def body(self, passed_to: "Peer | None" = None) -> AsyncIterator[bytes]:
        """What is queued for `passed_to` is sent before each wait, so that no stream is delayed."""
        if self.http.they_are_waiting_for_100_continue:
            await self.send(h11.InformationalResponse(status_code=100, headers=[]))
        while isinstance(event := await self.receive(passed_to), h11.Data):
            yield event.data

    def queue(self, *events: h11.Event) -> None:
        """Keep events for the next `send`. One write for a head and its body is much quicker."""
        self._queued += (self.http.send(event) or b"" for event in events)

    async def send(self, *events: h11.Event) -> None:
        self.queue(*events)
        self.writer.write(b"".join(self._queued))
        self._queued.clear()
        await self.writer.drain()

    def start_next(self) -> bool:
        """Say whether the connection can carry another request, and if so get ready for it."""
        if self.http.our_state is not h11.DONE or self.http.their_state is not h11.DONE:
            return False
        self.http.start_next_cycle()
        return True

    def close(self) -> None:
        self.writer.close()


class Client(Peer):
    reader: Reader

    def __init__(self, reader: Reader, writer: asyncio.StreamWriter) -> None:
        super().__init__(h11.SERVER, reader, writer)

    @property
    def has_left(self) -> bool:
        return self.reader.has_ended

    async def send_refusal(self, refusal: Refusal, is_last: bool = False) -> None:
        head = refusal.head()
        if is_last:
            head = with_headers(head, [*head.headers.raw_items(), (b"Connection", b"close")])
        with suppress(h11.LocalProtocolError):  # the reply to a HEAD has no body
            await self.send(head)
            await self.send(h11.Data(data=refusal.body()), h11.EndOfMessage())

    async def linger(self) -> None:
        """Closing on unread data resets the connection, which a client takes as a cue to retry."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_LINGER_S):
                while await self.reader.read(CHUNK_BYTES):
                    pass


def header(headers: Iterable[tuple[bytes, bytes]], name: bytes) -> bytes:
    return next((value for key, value in headers if key.lower() == name), b"")


def without(headers: Iterable[tuple[bytes, bytes]], *names: bytes) -> Headers:
    return [(key, value) for key, value in headers if key.lower() not in names]


def with_headers(head: h11.Response, headers: Headers) -> h11.Response:
    return h11.Response(status_code=head.status_code, headers=headers, reason=head.reason)


def for_next_hop(headers: Iterable[tuple[bytes, bytes]]) -> Headers:
    return without(headers, *_OF_ONE_HOP)


async def splice(one: Peer, other: Peer) -> None:
    """Pass bare bytes both ways, until both ends have finished or either has failed."""
    pumps = [asyncio.create_task(_pump(one, other)), asyncio.create_task(_pump(other, one))]
    try:
        await asyncio.gather(*pumps)
    finally:
        for pump in pumps:
            pump.cancel()


async def _pump(source: Peer, sink: Peer) -> None:
    already_read, _ = source.http.trailing_data
    sink.writer.write(already_read)
    while data := await source.reader.read(CHUNK_BYTES):
        sink.writer.write(data)
        await sink.writer.drain()
    if sink.writer.can_write_eof():
        sink.writer.write_eof()
    else:  # TLS cannot be half closed
        sink.close()
