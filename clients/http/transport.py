"""Carries httpx's requests over aiohttp, whose pool needs a fraction of the CPU of httpx's own."""

import ssl
from base64 import b64encode
from collections.abc import Awaitable, Callable
from functools import lru_cache
from typing import NamedTuple

import aiohttp
import httpx

_CONNECT_SECONDS = 10
# Uvicorn, and so vLLM, drops a connection that has been idle for five seconds.
_IDLE_SECONDS = 4

Headers = list[tuple[str, str]]


class HttpRequest(NamedTuple):
    """A request that httpx has built, in the plain form in which aiohttp takes it."""

    method: str
    url: str
    headers: Headers
    body: bytes

    @classmethod
    def of(cls, request: httpx.Request) -> "HttpRequest":
        return cls(request.method, str(request.url), request.headers.multi_items(), request.read())


@lru_cache(maxsize=64)
def time_limits(*, in_all: float | None = None, silence: float | None = None) -> aiohttp.ClientTimeout:
    """How many seconds a whole exchange may take, and for how many the server may send nothing."""
    return aiohttp.ClientTimeout(total=in_all, connect=_CONNECT_SECONDS, sock_read=silence)


class Transport:
    """Sends requests through aiohttp. It raises aiohttp's errors, and gives bodies already decompressed."""

    def __init__(
        self, authorities: ssl.SSLContext, proxy: httpx.Proxy | None, key_headers: Callable[[], Headers]
    ) -> None:
        """`key_headers` gives the headers to add to each request, which change when a key is renewed."""
        self._key_headers = key_headers
        self._authorities = authorities
        self._proxy = proxy and str(proxy.url)
        login = proxy and proxy.raw_auth
        self._proxy_headers = {"Proxy-Authorization": f"Basic {b64encode(b':'.join(login)).decode()}"} if login else {}
        self._session: aiohttp.ClientSession | None = None

    def send(self, request: HttpRequest, limits: aiohttp.ClientTimeout) -> Awaitable[aiohttp.ClientResponse]:
        """Gives the response unread. The caller must release it."""
        if self._session is None:
            connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=_IDLE_SECONDS, ssl=self._authorities)
            self._session = aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar())
        headers = request.headers + self._key_headers()
        # A proxy reads its login from the request for a tunnel, or where there is no tunnel, from the request itself.
        if self._proxy_headers and request.url.startswith("http:"):
            headers += self._proxy_headers.items()
        return self._session.request(
            request.method,
            request.url,
            data=request.body or None,
            headers=headers,
            allow_redirects=False,
            proxy=self._proxy,
            proxy_headers=self._proxy_headers,
            timeout=limits,
        )

    async def close(self) -> None:
        if self._session:
            await self._session.close()
