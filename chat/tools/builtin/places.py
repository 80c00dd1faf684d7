"""Chooses the place that an address means, among those that a search by name finds."""

import asyncio
import re
from collections.abc import Awaitable, Callable

from pydantic import BaseModel

from chat.tools.builtin.addresses import ParsedAddress, is_chinese, readings, spellings, stem
from chat.tools.tool import ToolError

CITY_POPULATION = 50_000


class Place(BaseModel):
    """A result of Open-Meteo's search, which leaves out whatever is empty or zero."""

    name: str
    latitude: float = 0
    longitude: float = 0
    population: int = 0
    country: str = ""
    country_code: str = ""
    admin1: str = ""
    admin2: str = ""
    admin3: str = ""

    def __str__(self) -> str:
        return ", ".join(dict.fromkeys(filter(None, [self.name, self.admin1, self.country])))

    def lies_in(self, region: str) -> bool:
        names = [stem(name) for name in (self.country, self.admin1, self.admin2, self.admin3)]
        return (
            region.upper() == self.country_code
            or any(_is_same_region(stem(region), name) for name in names if name)
            or any(_abbreviates(region, name) for name in (self.country, self.admin1))
        )


Search = Callable[[str], Awaitable[list[Place]]]


async def locate(address: str, search: Search) -> tuple[Place, ParsedAddress]:
    """Return the best place and the reading that found it, or raise `ToolError`."""
    namesakes: list[Place] = []
    for reading in readings(address):
        found = await _search_all_spellings(reading.name, search)
        for place in found:
            if _fits(place, reading):
                return place, reading
        if not reading.is_wider:
            namesakes = namesakes or found
    raise ToolError(f"No place matches {address!r}. {_advice(namesakes)}")


async def _search_all_spellings(name: str, search: Search) -> list[Place]:
    """Return the likeliest first. The service's own order can put a village above a capital."""
    answers = await asyncio.gather(*map(search, spellings(name)))
    return sorted(
        (place for answer in answers for place in answer),
        key=lambda place: (_only_begins_with(place.name, name), -place.population),
    )


def _fits(place: Place, reading: ParsedAddress) -> bool:
    # A city can stand in for one of its districts. A village called Texas cannot for the state.
    if reading.is_wider and (
        place.population < CITY_POPULATION or _only_begins_with(place.name, reading.name)
    ):
        return False
    # The service can narrow `place, region` itself, but only after it has cut the list to length,
    # and states and provinces are missing from its index (GeocodingapiController.swift).
    return all(map(place.lies_in, reading.regions))


def _only_begins_with(name: str, wanted: str) -> bool:
    """The search is by prefix. Bathinda only begins with Bath; Frankfurt am Main is Frankfurt."""
    return re.match(rf"{re.escape(stem(wanted))}\w", stem(name)) is not None


def _is_same_region(one: str, other: str) -> bool:
    """Allow for a longer form on either side, such as 广西壮族 or Republic of Korea."""
    shorter, longer = sorted([one, other], key=len)
    if is_chinese(shorter):
        return shorter in longer
    return f" {shorter} " in f" {longer} "


def _abbreviates(letters: str, name: str) -> bool:
    """Tell whether capitals such as TX, NY or U.K. could stand for a name."""
    letters = letters.replace(".", "")
    if not re.fullmatch("[A-Z]{2,3}", letters):
        return False
    return re.match(".*".join(letters), name.upper()) is not None


def _advice(namesakes: list[Place]) -> str:
    if not namesakes:
        return "Give the full name of a city or town, or try its English name."
    labels = list(dict.fromkeys(map(str, namesakes)))
    return f"Places with a similar name: {'; '.join(labels[:3])}."
