"""The built-in tools, as the settings configure them."""

from contextlib import suppress
from functools import lru_cache
from ipaddress import ip_network

import httpx

from chat import conf
from chat.runtime import runtime
from chat.tools.builtin.calculator import calculate
from chat.tools.builtin.clock import current_time
from chat.tools.builtin.fetch import fetch_tool
from chat.tools.builtin.guard import Guard, Network
from chat.tools.builtin.search import search_tool
from chat.tools.builtin.weather import FORECAST_URL, GEOCODING_URL, weather_tool
from chat.tools.tool import AnyTool


def builtin_tools() -> list[AnyTool]:
    """Raises `OptionError` if one of their settings is not valid."""
    return _build(
        _url("AGENT_GEOCODING_URL") or GEOCODING_URL,
        _url("AGENT_FORECAST_URL") or FORECAST_URL,
        _url("AGENT_SEARXNG_URL"),
        _ranges("AGENT_FETCH_ALLOW"),
    )


@lru_cache(maxsize=1)
def _build(
    geocoding_url: str, forecast_url: str, searxng_url: str, admitted: tuple[Network, ...]
) -> list[AnyTool]:
    weather = weather_tool(geocoding_url, forecast_url, runtime.client_for)
    fetch = fetch_tool(Guard(admitted), in_thread=runtime.parse)
    search = [search_tool(searxng_url, runtime.client_for)] if searxng_url else []
    return [weather, current_time, calculate, fetch, *search]


def _url(name: str) -> str:
    text = conf.option(name)
    with suppress(httpx.InvalidURL, UnicodeError):
        url = httpx.URL(text)
        if not text or (url.scheme in ("http", "https") and url.host and (url.port or 0) < 2**16):
            return text
    # Not quoted, since it may hold a key or a password.
    raise conf.OptionError(f"{name} must be a valid address that begins with http:// or https://.")


def _ranges(name: str) -> tuple[Network, ...]:
    try:
        return tuple(map(ip_network, conf.option(name).replace(",", " ").split()))
    except ValueError as error:
        raise conf.OptionError(
            f"{name} must be comma-separated addresses or ranges, such as 198.18.0.0/15: {error}."
        ) from None
