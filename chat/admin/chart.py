"""Lays out the admin's charts for templates to draw as SVG: figures by day, and request sizes."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import groupby

from chat.inspection.cache import RequestSize, request_sizes
from chat.models import Message

# In the units of the SVG's view box, which is 600 by 190.
LEFT, RIGHT, TOP, BOTTOM = 64, 576, 12, 164
DAY_LABELS = 6
FEWEST_SLOTS = 16  # so that a few calls are not drawn as slabs


@dataclass(frozen=True, slots=True)
class Figure:
    """A figure and its wording. One that is not whole is a lower bound."""

    value: float | None
    text: str
    is_whole: bool = True


@dataclass(frozen=True, slots=True)
class Point:
    x: int
    y: int
    day: date
    reading: Figure


class Chart:
    def __init__(self, days: Sequence[date], highest: float, label: Callable[[float], str]) -> None:
        self._days = days
        self._ceiling = round_up(highest)
        levels = [0, self._ceiling / 2, self._ceiling] if highest else [0]
        self.levels = [(self._y(level), label(level)) for level in levels]
        labelled = range(len(days) - 1, -1, -max(1, len(days) // DAY_LABELS))
        self.ticks = [(self._x(index), days[index]) for index in labelled]

    def lines(self, readings: Mapping[date, Figure]) -> list[list[Point]]:
        """A day with no figure breaks the line, so that it does not pass for zero."""
        points = [self._point(index, readings.get(day)) for index, day in enumerate(self._days)]
        return [list(filter(None, line)) for is_known, line in groupby(points, bool) if is_known]

    def _point(self, index: int, reading: Figure | None) -> Point | None:
        if reading is None or reading.value is None:
            return None
        return Point(self._x(index), self._y(reading.value), self._days[index], reading)

    def _x(self, index: int) -> int:
        return round(LEFT + (RIGHT - LEFT) * index / (len(self._days) - 1))

    def _y(self, value: float) -> int:
        return round(BOTTOM - (BOTTOM - TOP) * value / self._ceiling)


def round_up(value: float) -> float:
    """To a round number whose half is round too, and whole if `value` is."""
    unit = 10.0 ** (math.ceil(math.log10(value)) - 1) if value not in (0, 1) else 1.0
    return next((step * unit for step in (2, 4, 6, 8) if step * unit >= value), 10 * unit)


@dataclass(frozen=True, slots=True)
class SizeColumn:
    sent: RequestSize
    x: float
    y: float
    height: float
    cached_y: float
    cached_height: float


class SizeChart:
    def __init__(self, path: Sequence[Message]) -> None:
        calls = list(request_sizes(path))
        self.misses = [sent for sent in calls if sent.causes]
        self._ceiling = round_up(max((sent.size for sent in calls), default=1))
        self._slot = (RIGHT - LEFT) / max(len(calls), FEWEST_SLOTS)
        self.width = round(self._slot * 0.8, 2)
        levels = (0, self._ceiling / 2, self._ceiling)
        self.levels = [(BOTTOM - self._height(level), f"{level:,.0f}") for level in levels]
        self.columns = [self._column(index, sent) for index, sent in enumerate(calls)]

    def _column(self, index: int, sent: RequestSize) -> SizeColumn:
        whole, cached = map(self._height, (sent.size, min(sent.call.cached_tokens, sent.size)))
        x = round(LEFT + index * self._slot, 2)
        return SizeColumn(sent, x, BOTTOM - whole, whole, BOTTOM - cached, cached)

    def _height(self, tokens: float) -> int:
        return round((BOTTOM - TOP) * tokens / self._ceiling)
