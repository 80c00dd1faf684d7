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

SETTINGS = ("AGENT_GEOCODING_URL", "AGENT_FORECAST_URL", "AGENT_SEARXNG_URL", "AGENT_FETCH_ALLOW")


def builtin_tools() -> list[AnyTool]:
    """Raises `OptionError` if one of their settings is not valid."""
    return _build(*map(conf.option, SETTINGS))


@lru_cache(maxsize=1)
def _build(*values: str) -> list[AnyTool]:
    *urls, ranges = zip(SETTINGS, values, strict=True)
    geocoding_url, forecast_url, searxng_url = (_url(*each) for each in urls)
    geocoding_url, forecast_url = geocoding_url or GEOCODING_URL, forecast_url or FORECAST_URL
    admitted = _ranges(*ranges)
    weather = weather_tool(geocoding_url, forecast_url, runtime.client_for)
    fetch = fetch_tool(Guard(admitted), in_thread=runtime.parse)
    search = [search_tool(searxng_url, runtime.client_for)] if searxng_url else []
    return [weather, current_time, calculate, fetch, *search]


def _url(name: str, text: str) -> str:
    with suppress(httpx.InvalidURL, UnicodeError):
        url = httpx.URL(text)
        if not text or (url.scheme in ("http", "https") and url.host and (url.port or 0) < 2**16):
            return text
    # Not quoted, since it may hold a key or a password.
    raise conf.OptionError(f"{name} must be a valid address that begins with http:// or https://.")


def _ranges(name: str, text: str) -> tuple[Network, ...]:
    try:
        return tuple(map(ip_network, text.replace(",", " ").split()))
    except ValueError as error:
        raise conf.OptionError(
            f"{name} must be comma-separated addresses or ranges, such as 198.18.0.0/15: {error}."
        ) from None
