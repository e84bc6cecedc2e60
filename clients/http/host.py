"""HTTP to one base URL. No redirect is followed, so a key goes nowhere else."""

import asyncio
import ssl
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

import aiohttp
import httpx

from ..base import CallError, Fault
from ..keys import Scrubber
from .network import authorities, proxy_for
from .transport import Transport

MAX_REPLY_BYTES = 8 * 2**20
NETWORK_ERRORS = (aiohttp.ClientError, OSError)

_HEADERS = {"User-Agent": "lexiprobe", "Accept-Encoding": "identity"}


class Host:
    def __init__(self, url: str, headers: Mapping[str, str], scrubber: Scrubber, *, direct: bool = False) -> None:
        self._base = urlsplit(url)
        self.name = f"{self._base.scheme}://{self._base.netloc}"
        self._headers = httpx.Headers({**_HEADERS, **headers})
        self._json_headers = httpx.Headers({**_HEADERS, **headers, "Content-Type": "application/json"}, "utf-8")
        self._scrubber = scrubber
        self._urls: dict[str, httpx.URL] = {}
        self._proxy = None if direct else proxy_for(url)
        self.transport = Transport(authorities(url, self._proxy), self._proxy)

    def url(self, path: str) -> httpx.URL:
        """The path under the base URL, whether or not that already ends with the path's version."""
        base = self._base.path.rstrip("/").removesuffix("/" + path.split("/")[1])
        return httpx.URL(self._base._replace(path=base + path).geturl())

    def request(self, method: str, path: str, query: Mapping[str, str | int], **content: Any) -> httpx.Request:
        url = self.url(path).copy_merge_params(query) if query else self.url(path)
        return httpx.Request(method, url, headers=self._headers, **content)

    def json_request(self, path: str, body: bytes) -> httpx.Request:
        """A POST, at a fraction of the CPU that `request` takes."""
        url = self._urls.get(path) or self._urls.setdefault(path, self.url(path))
        # Given a stream, httpx skips working out the headers that aiohttp adds anyway.
        request = httpx.Request("POST", url, stream=httpx.ByteStream(body))
        request.headers = self._json_headers
        return request

    async def send(self, request: httpx.Request, seconds: float) -> tuple[httpx.Response, bytes]:
        """The response and its body, with the key taken out. Raises CallError."""
        try:
            async with asyncio.timeout(seconds):
                response = await self.transport.handle_async_request(request)
                return response, self._scrubber.body(await read(response))
        except NETWORK_ERRORS as error:
            raise self.failure(error, seconds) from None

    def failure(self, error: Exception, seconds: float) -> CallError:
        if isinstance(error, ssl.CertificateError):
            return CallError(
                Fault.FATAL,
                f"the certificate of {self.name} is not trusted. If a private authority signed it, "
                f"set SSL_CERT_FILE to that authority's PEM file. ({error})",
            )
        if isinstance(error, aiohttp.ClientHttpProxyError):
            fault = Fault.FATAL if error.status in (403, 407) else Fault.UNREACHABLE
            return CallError(
                fault, f"the proxy answered {error.status} for {self.name}. Check HTTPS_PROXY and NO_PROXY."
            )
        if isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
            why = getattr(error, "strerror", None) or "no answer"
            through = f" through the proxy {self._proxy.url}" if self._proxy else ""
            return CallError(Fault.UNREACHABLE, f"cannot connect to {self.name}{through}: {why}")
        if isinstance(error, TimeoutError):
            return CallError(Fault.TRANSIENT, f"no reply from {self.name} in {seconds:g} seconds (`timeout`)")
        return CallError(Fault.TRANSIENT, f"the connection to {self.name} broke ({type(error).__name__})")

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
                raise CallError(Fault.BAD_REQUEST, f"the reply was cut off at the limit of {MAX_REPLY_BYTES >> 20} MiB")
    finally:
        await stream.aclose()
    return bytes(body)
