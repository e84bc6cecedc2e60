"""Carries httpx's requests over aiohttp's pool of connections, and has aiohttp's parser read the responses.

It leaves out aiohttp's ClientSession, whose handling of cookies, redirects and the like would take a quarter of a
request's CPU. The few calls on a connection's `protocol` are those that ClientSession makes. aiohttp does not document
them, so before allowing its next minor version, run `tests/clients/test_connections.py` with it.
"""

import asyncio
import math
import socket
import ssl
from base64 import b64encode
from collections.abc import Callable, Mapping
from functools import lru_cache
from time import monotonic
from typing import NamedTuple
from weakref import WeakSet

import aiohttp
import httpx
from aiohttp.connector import Connection
from aiohttp.http import HttpProcessingError
from yarl import URL

NETWORK_ERRORS = (aiohttp.ClientError, HttpProcessingError, OSError)

SECONDS_TO_CONNECT = 10
MAX_HEADERS, MAX_HEADER_BYTES = 1024, 128 * 1024

_TIME_TO_CONNECT = aiohttp.ClientTimeout(connect=SECONDS_TO_CONNECT)
# Uvicorn, and so vLLM, drops a connection that has been idle for five seconds.
_IDLE_SECONDS = 4
_SECONDS_BETWEEN_LOOKS = 0.05, 1
"""At least, and at most."""
_INTERIM_STATUSES = range(100, 200)
# Seconds of silence before a probe (macOS has another name for it), seconds between probes, and how many may be lost.
_KEEP_ALIVE = {"TCP_KEEPIDLE": 60, "TCP_KEEPALIVE": 60, "TCP_KEEPINTVL": 60, "TCP_KEEPCNT": 5}

# One parser reads all the responses on a connection. Making one for each would add a twentieth to the CPU.
_with_a_parser: WeakSet[asyncio.Protocol] = WeakSet()

Headers = tuple[tuple[str, str], ...]


class NotConnectedError(aiohttp.ClientError):
    """No connection was made, so nothing was sent. Its cause says why."""


class HttpRequest(NamedTuple):
    """A request that httpx has built, in plain form."""

    method: str
    url: str
    headers: Headers
    body: bytes

    @classmethod
    def of(cls, request: httpx.Request) -> "HttpRequest":
        return cls(request.method, str(request.url), tuple(request.headers.multi_items()), request.read())


class TimeLimits(NamedTuple):
    """How many seconds a whole exchange may take, and for how many the server may send nothing."""

    in_all: float = math.inf
    silence: float | None = None


class Exchange:
    """One request and its response, on one connection. Whoever gets it must release it."""

    status: int
    headers: Mapping[str, str]
    content: aiohttp.StreamReader = aiohttp.EMPTY_PAYLOAD
    """The response's body as it arrives, already decompressed."""

    def __init__(self, connection: Connection, limits: TimeLimits, under_way: set["Exchange"]) -> None:
        assert connection.protocol is not None
        self._connection, self._protocol = connection, connection.protocol
        if self._protocol not in _with_a_parser:
            _with_a_parser.add(self._protocol)
            self._protocol.set_response_params(
                read_until_eof=True,
                max_line_size=MAX_HEADER_BYTES,
                max_field_size=MAX_HEADER_BYTES,
                max_headers=MAX_HEADERS,
            )
        self._protocol.read_timeout = limits.silence
        self.deadline = monotonic() + limits.in_all
        self._under_way = under_way
        under_way.add(self)

    async def start(self, head: bytes, body: bytes) -> None:
        """Sends the request, and waits for the response's status and headers."""
        try:
            if (wire := self._protocol.transport) is None or wire.is_closing():
                raise aiohttp.ServerDisconnectedError
            # Given an empty chunk, Python 3.12's own event loop tries for ever to send it.
            wire.writelines((head, body) if body else (head,))
            self._protocol.start_timeout()
            message, content = await self._protocol.read()
            while message.code in _INTERIM_STATUSES:
                message, content = await self._protocol.read()
        except BaseException:
            self._protocol.force_close()
            self.release()
            raise
        self.status, self.headers, self.content = message.code, message.headers, content

    def time_out(self) -> None:
        self._protocol.set_exception(TimeoutError())
        if not self.content.is_eof():
            self.content.set_exception(TimeoutError())

    def release(self) -> None:
        """aiohttp keeps the connection for another request only if the whole response has arrived."""
        self._under_way.discard(self)
        self._connection.release()


class Transport:
    """Sends requests. It and its exchanges raise `NETWORK_ERRORS`."""

    def __init__(
        self, authorities: ssl.SSLContext, proxy: httpx.Proxy | None, key_headers: Callable[[], Headers]
    ) -> None:
        """`key_headers` gives the headers to add to each request, which change when a key is renewed."""
        self._key_headers = key_headers
        self._authorities = authorities
        self._proxy = proxy and URL(str(proxy.url))
        login = proxy and proxy.raw_auth
        self._proxy_headers = {"Proxy-Authorization": f"Basic {b64encode(b':'.join(login)).decode()}"} if login else {}
        self._pool: aiohttp.TCPConnector | None = None
        self._under_way: set[Exchange] = set()
        self._next_look: asyncio.TimerHandle | None = None
        self._route_and_head = lru_cache(16)(self._prepare)

    async def send(self, request: HttpRequest, limits: TimeLimits) -> Exchange:
        """Gives the response unread."""
        if self._pool is None:
            self._pool = aiohttp.TCPConnector(
                limit=0, keepalive_timeout=_IDLE_SECONDS, ssl=self._authorities, socket_factory=_socket_kept_alive
            )
        route, head = self._route_and_head(request.method, request.url, request.headers + self._key_headers())
        try:
            connection = await self._pool.connect(route, [], _TIME_TO_CONNECT)
        except NETWORK_ERRORS as error:
            raise NotConnectedError from error
        exchange = Exchange(connection, limits, self._under_way)
        if self._next_look is None:
            self._end_late_exchanges()
        length = b"" if request.method == "GET" else b"Content-Length: %d\r\n" % len(request.body)
        await exchange.start(head + length + b"\r\n", request.body)
        return exchange

    def _prepare(self, method: str, url: str, headers: Headers) -> tuple[aiohttp.ClientRequest, bytes]:
        """What the pool needs to find a connection, and the start of the request, up to the length of its body."""
        loop, proxy, login = asyncio.get_running_loop(), self._proxy, self._proxy_headers
        route = aiohttp.ClientRequest(method, URL(url), headers=headers, proxy=proxy, proxy_headers=login, loop=loop)
        route.headers.popall("Content-Length", None)
        target = route.url.raw_path_qs
        # Without a tunnel, a proxy reads the whole address, and its own login, from the request itself.
        if proxy and not route.is_ssl():
            target = str(route.url)
            route.headers.update(login)
        lines = [f"{method} {target} HTTP/1.1", *(f"{name}: {value}" for name, value in route.headers.items())]
        if not all(map(str.isprintable, lines)):
            raise aiohttp.ClientError("a header holds a control character")
        return route, "".join(f"{line}\r\n" for line in lines).encode()

    def _end_late_exchanges(self) -> None:
        """One timer serves them all. One for each would add a twentieth to the CPU of a request."""
        now = monotonic()
        for exchange in self._under_way:
            if exchange.deadline < now:
                exchange.time_out()
        self._next_look = None
        if self._under_way:
            shortest, longest = _SECONDS_BETWEEN_LOOKS
            seconds = max(shortest, min(longest, *(exchange.deadline - now for exchange in self._under_way)))
            self._next_look = asyncio.get_running_loop().call_later(seconds, self._end_late_exchanges)

    async def close(self) -> None:
        if self._pool:
            await self._pool.close()


def _socket_kept_alive(address: aiohttp.AddrInfoType) -> socket.socket:
    """Routers forget a connection that is silent for some minutes, and with it a slow reply that has been paid for."""
    new = socket.socket(*address[:3])
    new.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, True)
    for name, value in _KEEP_ALIVE.items():
        if hasattr(socket, name):
            new.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
    return new
