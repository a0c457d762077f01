"""Passing a request and its reply straight through, each piece as it comes."""

import asyncio
from contextlib import suppress

import h11

from spendgate.gateway.bodies import Body
from spendgate.gateway.outgoing import Outgoing
from spendgate.gateway.wire import Peer, for_next_hop, splice, with_headers


async def relay(
    client: Peer,
    request: Outgoing,
    body: Body | None = None,
    copy: Body | None = None,
) -> h11.Response | None:
    """Return the reply's head, unless it became a WebSocket.

    `body` is the request's, if that has been read already. `copy` receives the reply's.
    """
    server = await request.upstream.borrow(request.place)
    try:
        return await relay_through(server, client, request, body, copy)
    finally:
        request.upstream.give_back(request.place, server)


async def relay_through(
    server: Peer,
    client: Peer,
    request: Outgoing,
    body: Body | None = None,
    copy: Body | None = None,
) -> h11.Response | None:
    # A server may answer before it has taken the whole upload.
    upload = asyncio.create_task(_upload(client, server, request, body))
    try:
        head = await server.response()
        if isinstance(head, h11.InformationalResponse):
            await upload
            await client.send(head)
            await splice(client, server)
            return None
        client.queue(with_headers(head, for_next_hop(head.headers.raw_items())))
        async for chunk in server.body(passed_to=client):
            client.queue(h11.Data(data=chunk))
            if copy:
                copy.add(chunk)
        await client.send(h11.EndOfMessage())
        return head
    finally:
        upload.cancel()


async def _upload(client: Peer, server: Peer, request: Outgoing, body: Body | None) -> None:
    with suppress(OSError):  # the reply, or the lack of one, tells the client
        if body is not None:
            return await request.send_whole(server, body)
        server.queue(request.head())
        try:
            async for chunk in client.body(passed_to=server):
                server.queue(h11.Data(data=chunk))
        except h11.RemoteProtocolError:
            return server.writer.transport.abort()
        await server.send(h11.EndOfMessage())
    return None
