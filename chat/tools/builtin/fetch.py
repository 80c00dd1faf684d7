"""The `fetch_url` tool. It follows redirects itself, so that the guard sees every address."""

import asyncio

import httpx

from chat.agent.threads import InThread
from chat.files.file import Unusable
from chat.files.read import read
from chat.tools.builtin.connection import Connect, get, open_transport
from chat.tools.builtin.guard import Guard
from chat.tools.builtin.page import Page, read_page
from chat.tools.tool import AnyTool, ToolError, tool

TIMEOUT = 30.0
MAX_REDIRECTS = 5


def fetch_tool(
    guard: Guard, connect: Connect = open_transport, in_thread: InThread = asyncio.to_thread
) -> AnyTool:
    @tool(approval=True)
    async def fetch_url(url: str) -> str:
        """Read a web page as text."""
        try:
            async with asyncio.timeout(TIMEOUT):
                page = await _download(_parse(url.strip()), guard, connect)
                text = await (_read_file(page, in_thread) if page.is_file else in_thread(page.text))
                return f"URL: {page.url}\n{text}"
        except (TimeoutError, httpx.TimeoutException) as error:
            raise ToolError("The page took too long to load. Try another source.") from error
        except (httpx.InvalidURL, UnicodeError) as error:
            raise ToolError(f"The address is not valid: {error}") from error
        except httpx.HTTPError as error:
            reason = str(error) or "the connection broke"
            raise ToolError(f"The page could not be loaded: {reason}") from error

    return fetch_url


async def _read_file(page: Page, in_thread: InThread) -> str:
    try:
        reading = await read(page.body, in_thread)
    except Unusable as error:
        raise ToolError(f"The file at that address cannot be read. {error}") from None
    if reading.needs_pictures:
        raise ToolError("The address holds a picture or a scan. Ask the user to attach it.")
    return reading.text


def _parse(text: str) -> httpx.URL:
    return httpx.URL(text if "://" in text else f"https://{text}")


async def _download(url: httpx.URL, guard: Guard, connect: Connect) -> Page:
    for _ in range(MAX_REDIRECTS + 1):
        _check(url)
        addresses = await guard.addresses(url.raw_host.decode())
        async with get(url, addresses, connect) as response:
            if response.is_success:
                return await read_page(url, response)
            if not response.has_redirect_location:
                raise ToolError(f"{url} answered HTTP {response.status_code}.")
            url = url.join(response.headers["Location"])
    raise ToolError(f"The page redirects more than {MAX_REDIRECTS} times. It may need a login.")


def _check(url: httpx.URL) -> None:
    if url.scheme not in ("http", "https") or not url.host:
        raise ToolError("Only addresses that begin with http:// or https:// and a host are read.")
    if not 0 < (80 if url.port is None else url.port) < 2**16:
        raise ToolError("The address is not valid: a port is from 1 to 65535.")
    # In https://trusted.example@other.example, whoever approves would read the wrong host.
    if url.userinfo:
        raise ToolError("An address with a user name or a password is not read.")
