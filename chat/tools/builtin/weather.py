"""The `get_weather` tool, on Open-Meteo's geocoding and forecast services."""

from collections.abc import Mapping
from functools import partial
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel, ValidationError

from chat.net import ClientFor
from chat.tools.builtin import phrases
from chat.tools.builtin.addresses import is_chinese
from chat.tools.builtin.forecast import FORECAST_QUERY, Forecast
from chat.tools.builtin.places import Place, locate
from chat.tools.tool import AnyTool, ToolError, tool

GEOCODING_URL = "https://geocoding-api.open-meteo.com/v1/search"
FORECAST_URL = "https://api.open-meteo.com/v1/forecast"
TIMEOUT = 10.0

Answer = TypeVar("Answer", bound=BaseModel)


class SearchResults(BaseModel):
    results: list[Place] = []  # With no match, the key is missing.


def weather_tool(geocoding_url: str, forecast_url: str, client_for: ClientFor) -> AnyTool:
    @tool
    async def get_weather(address: str) -> str:
        """Get the current weather and a three-day forecast for a place.

        Args:
            address: A city or town, in Chinese or English. Add its region after a comma if needed.
        """
        # Besides its main name, a place is found only by its name in the language asked for.
        language = "zh" if is_chinese(address) else "en"
        place, reading = await locate(
            address, partial(_search, client_for, geocoding_url, language)
        )
        query = {"latitude": place.latitude, "longitude": place.longitude, **FORECAST_QUERY}
        forecast = await _get(client_for, forecast_url, query, Forecast)

        lines = [phrases.PLACE.say(language, place)]
        if reading.is_wider:
            lines.append(phrases.CLOSEST.say(language, address))
        elif not place.population:
            lines.append(phrases.SMALL.say(language))
        return "\n".join([*lines, *forecast.lines(language), phrases.CREDIT.say(language)])

    return get_weather


async def _search(client_for: ClientFor, url: str, language: str, name: str) -> list[Place]:
    query = {"name": name, "language": language, "count": 100}
    return (await _get(client_for, url, query, SearchResults)).results


async def _get(
    client_for: ClientFor, url: str, query: Mapping[str, Any], shape: type[Answer]
) -> Answer:
    # Merged, because `params=` would drop an `apikey` that the configured address carries.
    target = httpx.URL(url).copy_merge_params(query)
    try:
        response = await client_for(url).get(target, timeout=TIMEOUT)
    except httpx.TimeoutException as error:
        raise _unavailable("did not answer in time") from error
    except httpx.HTTPError as error:
        raise _unavailable(f"could not be reached at {target.host}") from error
    if not response.is_success:
        raise _unavailable(f"answered HTTP {response.status_code} ({_reason(response)})")
    try:
        return shape.model_validate_json(response.content)
    except ValidationError as error:
        raise _unavailable("sent an answer that could not be read") from error


def _reason(response: httpx.Response) -> str:
    try:
        return str(response.json()["reason"])[:200]
    except (ValueError, KeyError, TypeError):
        return response.reason_phrase


def _unavailable(what_happened: str) -> ToolError:
    return ToolError(f"The weather service {what_happened}. Tell the user; do not guess.")
