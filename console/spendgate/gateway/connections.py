"""Serving one client: who it is, where it wants to go, and whether that is a paid host."""

import asyncio
import ssl
from contextlib import closing, suppress
from urllib.parse import urlsplit

import h11

from spendgate.gateway import refusals
from spendgate.gateway.instance import OWN_HOST
from spendgate.gateway.logins import Login, is_own_browser, read_basic_login, read_login
from spendgate.gateway.outgoing import Outgoing
from spendgate.gateway.refusals import Refusal
from spendgate.gateway.relay import relay
from spendgate.gateway.state import State
from spendgate.gateway.upstream import Place, Unreachable
from spendgate.gateway.wire import Client, Reader, for_next_hop, header, splice, without
from spendgate_hook.core.errors import blocked_unchecked, error_message

_LOGIN_TIMEOUT_S = 10  # so that strangers cannot keep connections open
_REJECTED = (
    "A program refused the gateway's certificate for {host}, so nothing was sent. It ignores "
    "SSL_CERT_FILE, as Go programs on macOS do, or was started before the hosts changed. Start "
    'it again, give it the roots in $SSL_CERT_FILE, or add "{profile}" to profiles_off.'
)


async def serve(state: State, reader: Reader, writer: asyncio.StreamWriter) -> None:
    connection = _Connection(state, Client(reader, writer))
    with closing(writer), suppress(OSError, h11.ProtocolError):
        await connection.serve()


class _Connection:
    def __init__(self, state: State, client: Client) -> None:
        self._state = state
        self._client = client
        self._decrypted: tuple[Login, Place] | None = None  # once a CONNECT has led to a paid host

    async def serve(self) -> None:
        try:
            async with asyncio.timeout(_LOGIN_TIMEOUT_S):
                request = await self._client.receive()
            if isinstance(request, h11.Request) and request.method == b"CONNECT":
                request = await self._connect(request)
            while isinstance(request, h11.Request):
                await self._answer(request)
                request = self._client.start_next() and await self._client.receive()
        except h11.RemoteProtocolError:
            if self._client.http.their_state is h11.ERROR:
                await self._refuse(refusals.malformed("it is not valid HTTP/1.1"))
        except Unreachable as error:
            await self._refuse(refusals.unreachable(str(error)))
        except Refusal as refusal:
            await self._refuse(refusal)
        except (ConnectionError, TimeoutError, ssl.SSLError):
            raise  # one end broke off, and the other sees just that
        except Exception as error:
            await self._refuse(Refusal(blocked_unchecked(error_message(error))))

    async def _refuse(self, refusal: Refusal) -> None:
        await self._client.send_refusal(refusal, is_last=True)
        await self._client.linger()

    async def _connect(self, request: h11.Request) -> object:
        """Tunnel to the end, or start decrypting and return the first request inside."""
        client, state = self._client, self._state
        place = _place(f"https://{request.target.decode()}")
        profile = (await state.hosts()).get(place.host)
        login = self._login(request, may_be_browser=profile is None)
        async for _ in client.body():
            pass
        established = h11.Response(status_code=200, headers=[], reason=b"Connection established")
        if profile is None:
            with closing(
                await state.upstream(login).connect(place._replace(is_tls=False))
            ) as server:
                await client.send(established)
                await splice(client, server)
            return None
        context = state.tls_context()
        await client.send(established)
        try:
            await client.writer.start_tls(context)
        except (ssl.SSLError, ConnectionResetError):
            state.note_fault(_REJECTED.format(host=place.host, profile=profile), login)
            return None
        self._client = Client(client.reader, client.writer)
        self._decrypted = login, place
        return await self._client.receive()

    def _login(self, request: h11.Request, may_be_browser: bool) -> Login:
        state, writer = self._state, self._client.writer
        if login := read_basic_login(header(request.headers, b"proxy-authorization"), state.token):
            return login
        ends = writer.get_extra_info("peername"), writer.get_extra_info("sockname")[1]
        if may_be_browser and is_own_browser(header(request.headers, b"user-agent"), *ends):
            return state.anonymous_login()
        raise refusals.not_ours()

    async def _answer(self, request: h11.Request) -> None:
        client, state = self._client, self._state
        client.reader.on_end = _this_task().cancel
        if client.has_left:
            raise ConnectionResetError
        outgoing = self._outgoing(request)
        profile = (await state.hosts()).get(outgoing.place.host)
        if outgoing.place.host == OWN_HOST:
            await state.answer_own(client, outgoing)
        elif profile:
            await state.exchange.answer(client, outgoing, profile, state.policy)
        else:
            await relay(client, outgoing)

    def _outgoing(self, request: h11.Request) -> Outgoing:
        target = request.target
        headers = for_next_hop(request.headers.raw_items())
        if self._decrypted:
            login, place = self._decrypted
            if not target.startswith(b"/"):
                raise refusals.malformed("its target is not a path")
        elif target.startswith(b"/"):
            login, place, target = self._by_base_url(target)
            headers = [(b"Host", place.host.encode()), *without(headers, b"host")]
        else:  # a whole address, as old versions of axios send even for HTTPS
            login, place = self._login(request, may_be_browser=False), _place(target.decode())
            parts = urlsplit(target)
            target = (parts.path or b"/") + (b"?" + parts.query if parts.query else b"")
        return Outgoing(login, self._state.upstream(login), place, request.method, target, headers)

    def _by_base_url(self, target: bytes) -> tuple[Login, Place, bytes]:
        """Read /LOGIN/TOKEN/HOST/PATH, which serves an SDK that obeys no proxy."""
        name, token, host, path = (*target.decode().split("/", 4)[1:], "", "", "")[:4]
        login = read_login(name, token, self._state.token)
        if login is None:
            raise refusals.not_ours()
        # Replicate's SDKs disagree on whether a base URL ends in /v1.
        if host == "api.replicate.com" and not path.startswith("v1/"):
            path = f"v1/{path}"
        return login, _place(f"https://{host}"), f"/{path}".encode()


def _place(url: str) -> Place:
    try:
        parts = urlsplit(url)
        is_tls = {"https": True, "http": False}[parts.scheme]
        port = parts.port or (443 if is_tls else 80)
    except (ValueError, KeyError):
        raise refusals.malformed("its address is not valid") from None
    if not parts.hostname:
        raise refusals.malformed("its address names no host")
    return Place(parts.hostname.rstrip("."), port, is_tls)


def _this_task() -> "asyncio.Task[object]":
    task = asyncio.current_task()
    assert task
    return task
