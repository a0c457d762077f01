"""A request on its way out: where it goes, and its head."""

from typing import NamedTuple
from urllib.parse import unquote

import h11

from spendgate.gateway.bodies import Body
from spendgate.gateway.logins import Login
from spendgate.gateway.upstream import Place, Upstream
from spendgate.gateway.wire import Headers, Peer, header, without
from spendgate_hook.pricing.http import Endpoint

CREDENTIAL_HEADERS = (
    *(b"authorization", b"x-api-key", b"x-goog-api-key", b"xi-api-key"),
    *(b"hf-api-key", b"hf-secret"),
)


class Outgoing(NamedTuple):
    login: Login
    upstream: Upstream
    place: Place
    method: bytes
    target: bytes  # the path and the query string
    headers: Headers

    @property
    def is_upgrade(self) -> bool:
        """Whether it opens a WebSocket."""
        return header(self.headers, b"upgrade").lower() == b"websocket"

    @property
    def endpoint(self) -> Endpoint:
        return Endpoint(
            method=self.method.decode().upper(),
            host=self.place.host,
            path=unquote(self.target.decode("latin-1").partition("?")[0]),
            is_upgrade=self.is_upgrade,
        )

    def head(self) -> h11.Request:
        if self.is_upgrade:
            headers = [*self.headers, (b"Connection", b"Upgrade")]
        else:  # as to HTTP/2, in which no further request could be read
            headers = without(self.headers, b"upgrade")
        return h11.Request(method=self.method, target=self.target, headers=headers)

    def with_readable_reply(self) -> "Outgoing":
        """Ask for no compression but gzip, so that the bill in the reply can be read."""
        accepts_gzip = b"gzip" in header(self.headers, b"accept-encoding")
        wanted = (b"Accept-Encoding", b"gzip" if accepts_gzip else b"identity")
        return self._replace(headers=[*without(self.headers, b"accept-encoding"), wanted])

    async def send_whole(self, server: Peer, body: Body) -> None:
        headers = without(self.headers, b"content-length", b"transfer-encoding")
        if body.size or self.method != b"GET":
            headers.append((b"Content-Length", b"%d" % body.size))
        server.queue(self._replace(headers=headers).head())
        for chunk in body.chunks():
            await server.send(h11.Data(data=chunk))
        await server.send(h11.EndOfMessage())
