"""Chooses the pictures that a request carries. A provider takes only so many, and so many bytes."""

import math
from collections import deque
from collections.abc import Iterable, Sequence
from itertools import accumulate

from chat.agent.messages import Picture

PICTURE_TOKENS = 1_500
PICTURE_TYPES = ("image/jpeg", "image/png", "image/gif", "image/webp")  # that providers take
# Old pictures go until the rest fill this share, since each time costs the prompt cache.
REFILLED = 3 / 4


def choose_pictures(
    held: Iterable[tuple[int, Sequence[Picture]]], max_count: int | None, max_bytes: int | None
) -> tuple[dict[int, int], int]:
    """How many are sent of the message at each place, and the last place that pushed any out."""
    most = math.inf if max_count is None else max_count
    largest = math.inf if max_bytes is None else max_bytes
    kept: deque[tuple[int, list[int]]] = deque()
    count = size = changed = 0
    for place, pictures in held:
        totals = enumerate(accumulate(len(picture.data) for picture in pictures), 1)
        fitting = [total for number, total in totals if number <= most and total <= largest]
        if not fitting:
            continue
        count, size = count + len(fitting), size + fitting[-1]
        if count > most or size > largest:
            changed = place
            while kept and (count > most * REFILLED or size > largest * REFILLED):
                _, gone = kept.popleft()
                count, size = count - len(gone), size - gone[-1]
        kept.append((place, fitting))
    return {place: len(fitting) for place, fitting in kept}, changed
