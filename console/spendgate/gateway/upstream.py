"""Connections from the gateway outwards, made as the command would have made them."""

import asyncio
import ssl
from collections import defaultdict
from typing import NamedTuple

import h11

from spendgate.gateway import roots
from spendgate.gateway.routes import Route
from spendgate.gateway.wire import CHUNK_BYTES, Peer

_CONNECT_TIMEOUT_S = 60
_NEXT_ADDRESS_S = 0.25  # before IPv4 is tried beside a silent IPv6, as browsers and curl do
_IDLE_S = 4  # servers keep an idle connection for five seconds or more


class Unreachable(Exception):
    """Nothing was sent. The message is a sentence, and holds no secret."""


class Place(NamedTuple):
    host: str
    port: int
    is_tls: bool = True


class Upstream:
    """The way out for one route."""

    def __init__(self, route: Route) -> None:
        self.route = route
        self._context: ssl.SSLContext | None = None
        self._idle: defaultdict[Place, dict[Peer, asyncio.TimerHandle]] = defaultdict(dict)

    async def connect(self, place: Place) -> Peer:
        proxy = self.route.proxy_for(place.host, place.port)
        try:
            async with asyncio.timeout(_CONNECT_TIMEOUT_S):
                reader, writer = await _open(place, proxy)
                if place.is_tls:
                    await writer.start_tls(self._trust(), server_hostname=place.host)
        except ssl.SSLCertVerificationError as error:
            why = f"The certificate of {place.host} is not trusted: {error.verify_message}."
            raise Unreachable(why) from None
        except (OSError, ValueError) as error:
            through = " through your own proxy" if proxy else ""
            cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
            raise Unreachable(f"Cannot reach {place.host}{through}: {cause}.") from None
        return Peer(h11.CLIENT, reader, writer)

    async def borrow(self, place: Place) -> Peer:
        """Take an idle connection, or make one."""
        while self._idle[place]:
            server, closing = self._idle[place].popitem()
            closing.cancel()
            if not server.reader.at_eof() and not server.writer.is_closing():
                return server
            server.close()
        return await self.connect(place)

    def give_back(self, place: Place, server: Peer) -> None:
        def close() -> None:
            del self._idle[place][server]
            server.close()

        if server.start_next():
            self._idle[place][server] = asyncio.get_running_loop().call_later(_IDLE_S, close)
        else:
            server.close()

    def _trust(self) -> ssl.SSLContext:
        if self._context is None:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            context.load_verify_locations(
                cadata=roots.bundle(roots.every_source(self.route.variables))
            )
            context.set_alpn_protocols(["http/1.1"])
            self._context = context
        return self._context


async def _open(
    place: Place,
    proxy: str | None,
) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    if proxy is None:
        return await asyncio.open_connection(
            place.host,
            place.port,
            limit=CHUNK_BYTES,
            happy_eyeballs_delay=_NEXT_ADDRESS_S,
        )
    from python_socks import ProxyError, ProxyTimeoutError
    from python_socks.async_.asyncio import Proxy

    try:
        tunnel = await Proxy.from_url(proxy, rdns=True).connect(place.host, place.port)
    except (ProxyError, ProxyTimeoutError) as error:
        raise OSError(str(error)) from None
    return await asyncio.open_connection(sock=tunnel, limit=CHUNK_BYTES)
