"""HTTP to one base URL. No redirect is followed, so a key goes nowhere else."""

import asyncio
import ssl
import zlib
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

import aiohttp
import httpx
from httpx_aiohttp import AiohttpTransport

from .base import CallError, Fault
from .keys import Scrubber
from .network import authorities, proxy_for

MAX_REPLY_BYTES = 8 * 2**20
NETWORK_ERRORS = (httpx.HTTPError, aiohttp.ClientError, OSError, zlib.error)

_EXTENSIONS = {"timeout": {"connect": 10}}
_HEADERS = {"User-Agent": "lexiprobe", "Accept-Encoding": "identity"}


class Host:
    def __init__(self, url: str, headers: Mapping[str, str], scrubber: Scrubber, *, direct: bool = False) -> None:
        self._base = urlsplit(url)
        self.name = f"{self._base.scheme}://{self._base.netloc}"
        self._headers = httpx.Headers({**_HEADERS, **headers})
        self._json_headers = httpx.Headers({**_HEADERS, **headers, "Content-Type": "application/json"})
        self._scrubber = scrubber
        self._urls: dict[str, httpx.URL] = {}
        self._proxy = None if direct else proxy_for(url)
        self.transport = AiohttpTransport(
            verify=authorities(url, self._proxy),
            proxy=self._proxy,
            # Uvicorn, and so vLLM, drops a connection that has been idle for five seconds.
            limits=httpx.Limits(max_connections=None, keepalive_expiry=4),
        )

    def url(self, path: str) -> httpx.URL:
        """The path under the base URL, whether or not that already ends with the path's version."""
        base = self._base.path.rstrip("/").removesuffix("/" + path.split("/")[1])
        return httpx.URL(self._base._replace(path=base + path).geturl())

    def request(self, method: str, path: str, query: Mapping[str, str | int], **content: Any) -> httpx.Request:
        url = self.url(path).copy_merge_params(query) if query else self.url(path)
        return httpx.Request(method, url, headers=self._headers, extensions=_EXTENSIONS, **content)

    async def post(self, path: str, body: bytes, seconds: float) -> tuple[httpx.Response, bytes]:
        url = self._urls.get(path) or self._urls.setdefault(path, self.url(path))
        # Given a stream, httpx skips working out the headers that aiohttp adds anyway.
        stream = httpx.ByteStream(body)
        request = httpx.Request("POST", url, headers=self._json_headers, stream=stream, extensions=_EXTENSIONS)
        request.read()
        return await self.send(request, seconds)

    async def send(self, request: httpx.Request, seconds: float) -> tuple[httpx.Response, bytes]:
        """The response and its body, with the key taken out. Raises CallError."""
        try:
            async with asyncio.timeout(seconds):
                response = await self.transport.handle_async_request(request)
                return response, self._scrubber.body(await read(response))
        except NETWORK_ERRORS as error:
            raise self.failure(error, seconds) from None

    def failure(self, error: Exception, seconds: float) -> CallError:
        cause = error.__cause__ or error
        if isinstance(error, TimeoutError):
            return CallError(Fault.TRANSIENT, f"no reply from {self.name} in {seconds:g} seconds (`timeout`)")
        if isinstance(cause, ssl.CertificateError):
            return CallError(
                Fault.FATAL,
                f"the certificate of {self.name} is not trusted. If a private authority signed it, "
                f"set SSL_CERT_FILE to that authority's PEM file. ({cause})",
            )
        if isinstance(cause, aiohttp.ClientHttpProxyError):
            fault = Fault.FATAL if cause.status in (403, 407) else Fault.UNREACHABLE
            return CallError(
                fault, f"the proxy answered {cause.status} for {self.name}. Check HTTPS_PROXY and NO_PROXY."
            )
        if isinstance(cause, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
            why = getattr(cause, "strerror", None) or "no answer"
            through = f" through the proxy {self._proxy.url}" if self._proxy else ""
            return CallError(Fault.UNREACHABLE, f"cannot connect to {self.name}{through}: {why}")
        return CallError(Fault.TRANSIENT, f"the connection to {self.name} broke ({type(cause).__name__})")

    async def close(self) -> None:
        await self.transport.aclose()


async def read(response: httpx.Response) -> bytes:
    stream = response.stream
    assert isinstance(stream, httpx.AsyncByteStream)
    body = bytearray()
    try:
        async for chunk in stream:
            body += chunk
            if len(body) > MAX_REPLY_BYTES:
                break
    finally:
        await stream.aclose()
    # Some gateways compress although they were asked not to.
    compressed = body[:1] != b"{" and response.headers.get("content-encoding") in ("gzip", "deflate")
    if compressed and len(body) <= MAX_REPLY_BYTES:
        body = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(body, MAX_REPLY_BYTES + 1)
    if len(body) > MAX_REPLY_BYTES:
        raise CallError(Fault.BAD_REQUEST, f"the reply was cut off at the limit of {MAX_REPLY_BYTES >> 20} MiB")
    return bytes(body)
