"""Decides what to shorten when a request comes near the window: in rare, large steps.

A message holds its calls and their results, so no cut can part them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from chat.agent.context import ActiveHistory, Request, as_sent
from chat.agent.events import Compacted
from chat.agent.messages import Node, UserMessage
from chat.agent.window import Calibration, Window, fixed_tokens, message_tokens, request_tokens

Derive = Callable[[Sequence[Node]], Request]


@dataclass(frozen=True, slots=True)
class Summarise:
    """Summarise what the model sees before this place."""

    before: int


def plan(
    history: Sequence[Node],
    derive: Derive,
    window: Window,
    calibration: Calibration,
    force: bool = False,
) -> Compacted | Summarise | None:
    """Nothing, if the request has room or nothing more can be shortened."""
    request = derive(history)
    size = calibration.size(estimate := request_tokens(request))
    if size <= window.threshold and not force:
        return None
    active, scale = ActiveHistory.of(history), max(size / estimate, 1)
    cut = _first_recent(active, request, window, scale, force)
    if cut is None:
        return None
    clipping = Compacted("", active.start, max(cut, active.clipped))
    # A small gain would cost the prompt cache now, and again a turn later.
    left = request_tokens(derive([*history, clipping])) * scale
    if not force and left <= window.threshold * 2 / 3:
        return clipping
    return Summarise(cut)


def _first_recent(
    active: ActiveHistory, request: Request, window: Window, scale: float, force: bool
) -> int | None:
    """Where the messages that stay word for word begin. None if nothing comes before them."""
    places, sizes = [], []
    for place, message in active.messages():
        places.append(place)
        sizes.append(message_tokens(as_sent(message, place, active, request)) * scale)
    asked = [i for i, place in enumerate(places) if isinstance(active.history[place], UserMessage)]
    question = asked[-1] if asked else -1
    free = window.threshold - window.summary - fixed_tokens(request) * scale
    free -= sizes[question] if asked else 0
    recent = min(window.recent, free / 2, sum(sizes) / 2 if force else free)

    first, kept = len(places), 0.0
    while first:
        kept += 0 if first - 1 == question else sizes[first - 1]
        # The newest message may be large: the model has yet to read its results.
        if first - 1 != question and kept > (free if first == len(places) else recent):
            break
        first -= 1
    # Half an old turn reads badly, so go on to the next question if there is one.
    first = next((i for i in asked if i >= first), first)
    if not any(i != question for i in range(first)):
        return None
    return places[first] if first < len(places) else len(active.history)
