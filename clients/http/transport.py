"""Carries httpx's requests over aiohttp, whose pool needs a fraction of the CPU of httpx's own."""

import ssl
from base64 import b64encode
from collections.abc import AsyncIterator, Callable

import aiohttp
import httpx

_CONNECT_SECONDS = 10
# Uvicorn, and so vLLM, drops a connection that has been idle for five seconds.
_IDLE_SECONDS = 4
_TIMEOUT = aiohttp.ClientTimeout(connect=_CONNECT_SECONDS)


class Transport(httpx.AsyncBaseTransport):
    """Sends requests through aiohttp. It raises aiohttp's errors, and gives bodies already decompressed."""

    def __init__(
        self, authorities: ssl.SSLContext, proxy: httpx.Proxy | None, key_headers: Callable[[], list[tuple[str, str]]]
    ) -> None:
        """`key_headers` gives the headers to add to each request, which change when a key is renewed."""
        self._key_headers = key_headers
        self._authorities = authorities
        self._proxy = proxy and str(proxy.url)
        login = proxy and proxy.raw_auth
        self._proxy_headers = {"Proxy-Authorization": f"Basic {b64encode(b':'.join(login)).decode()}"} if login else {}
        self._session: aiohttp.ClientSession | None = None

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        if self._session is None:
            connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=_IDLE_SECONDS, ssl=self._authorities)
            self._session = aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar())
        assert isinstance(request.stream, httpx.SyncByteStream)
        headers = request.headers.multi_items() + self._key_headers()
        # A proxy reads its login from the request for a tunnel, or where there is no tunnel, from the request itself.
        if self._proxy_headers and request.url.scheme == "http":
            headers += self._proxy_headers.items()
        silence = request.extensions.get("timeout", {}).get("read")
        response = await self._session.request(
            request.method,
            str(request.url),
            data=b"".join(request.stream) or None,
            headers=headers,
            allow_redirects=False,
            proxy=self._proxy,
            proxy_headers=self._proxy_headers,
            timeout=aiohttp.ClientTimeout(connect=_CONNECT_SECONDS, sock_read=silence) if silence else _TIMEOUT,
        )
        return httpx.Response(response.status, headers=response.raw_headers, stream=_Body(response))

    async def aclose(self) -> None:
        if self._session:
            await self._session.close()


class _Body(httpx.AsyncByteStream):
    def __init__(self, response: aiohttp.ClientResponse) -> None:
        self._response = response

    def __aiter__(self) -> AsyncIterator[bytes]:  # pyright: ignore[reportIncompatibleMethodOverride]
        return self._response.content.iter_any()

    async def aclose(self) -> None:
        self._response.release()
