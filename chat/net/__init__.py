"""The HTTP clients that providers and tools share."""

import asyncio
import ipaddress
import os
import ssl
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import getproxies

import httpx

# httpx's default pool holds 100 connections, and the next stream would wait for one.
LIMITS = httpx.Limits(max_connections=None, max_keepalive_connections=20)

CA_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_DIR")

ClientFor = Callable[[str], httpx.AsyncClient]  # gives the client for an address


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Clients:
    """Those of one event loop. They close when it ends, if not before."""

    def __init__(self) -> None:
        self._clients: dict[bool, httpx.AsyncClient] = {}  # by whether they go direct
        self._closer: asyncio.Task[None] | None = None

    def client_for(self, url: str) -> httpx.AsyncClient:
        """It honours proxy variables, except for loopback."""
        host = urlsplit(url).hostname or ""
        # Ollama's guides give 0.0.0.0 as its address, which as a destination means this computer.
        direct = is_loopback(host) or host in ("0.0.0.0", "::") or host.endswith(".localhost")
        direct = direct or getproxies().keys().isdisjoint({"http", "https", "all"})
        if direct not in self._clients:
            self._clients[direct] = _new_client(direct)
            self._closer = self._closer or asyncio.create_task(self._close_when_cancelled())
        return self._clients[direct]

    async def close(self) -> None:
        if closer := self._closer:
            await asyncio.sleep(0)  # a task that has not begun cannot catch its cancellation
            closer.cancel()
            await closer

    async def _close_when_cancelled(self) -> None:
        """`asyncio.run` and its like cancel the tasks that are left, and wait for them."""
        try:
            await asyncio.Event().wait()
        except asyncio.CancelledError:
            clients, self._clients, self._closer = self._clients, {}, None
            for client in clients.values():
                await client.aclose()


def _new_client(direct: bool) -> httpx.AsyncClient:
    verify = ssl_context()
    # A client that is given its transport does not look for proxies.
    transport = _direct_transport(verify) if direct else None
    try:
        return httpx.AsyncClient(verify=verify, transport=transport, limits=LIMITS)
    except (ValueError, httpx.InvalidURL):
        # The error's own words would repeat the proxy's address, password and all.
        raise httpx.ProxyError(
            "HTTPS_PROXY, HTTP_PROXY, ALL_PROXY or NO_PROXY is not valid; a proxy's address "
            "begins with http://, https://, socks5:// or socks5h://"
        ) from None


def _direct_transport(verify: ssl.SSLContext) -> httpx.AsyncBaseTransport:
    from chat.net.direct import DirectTransport  # slow to import

    return DirectTransport(verify, limits=LIMITS)


def ssl_context() -> ssl.SSLContext:
    for name in CA_VARIABLES:
        if path := os.environ.get(name):
            try:
                if Path(path).is_dir():
                    return ssl.create_default_context(capath=path)
                return ssl.create_default_context(cafile=path)
            except OSError as error:
                raise httpx.TransportError(f"{name} names no certificates ({error})") from None
    return httpx.create_ssl_context(trust_env=False)
