"""Finds the proxy and the certificate authorities that the environment names."""

import os
import ssl
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import httpx

from ...common.errors import InputError


def proxy_for(url: str) -> httpx.Proxy | None:
    """The proxy through which this address is reached, if any. Raises InputError."""
    parts, proxies = urlsplit(url), getproxies()
    scheme = parts.scheme if parts.scheme in proxies else "all"
    if scheme not in proxies or proxy_bypass(parts.netloc) or proxy_bypass(parts.hostname or ""):
        return None
    address = proxies[scheme] if "://" in proxies[scheme] else f"http://{proxies[scheme]}"
    try:
        if address.startswith(("http://", "https://")):
            return httpx.Proxy(address)
    except httpx.InvalidURL:
        pass
    raise InputError(f"{scheme.upper()}_PROXY must be an http:// or https:// address.", "Change it, or use NO_PROXY.")


def authorities(url: str, proxy: httpx.Proxy | None) -> ssl.SSLContext:
    """The certificate authorities to trust for this address. Raises InputError."""
    if urlsplit(url).scheme == "http" and (proxy is None or proxy.url.scheme == "http"):
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    for variable in ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
        if path := os.environ.get(variable):
            try:
                if os.path.isdir(path):  # noqa: PTH112
                    return ssl.create_default_context(capath=path)
                return ssl.create_default_context(cafile=path)
            except OSError as error:
                raise InputError(
                    f"{variable} names {path}, which is not a file of PEM certificates ({error}).",
                    "Correct it or unset it.",
                ) from error
    return httpx.create_ssl_context()
