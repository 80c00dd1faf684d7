"""Two turns side by side, with what differs between their answers and their calls marked."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest

from chat.agent.text import repair_text
from chat.evaluation.turns import Turn
from chat.inspection.changes import marked
from chat.inspection.long_texts import SHOWN
from chat.models import Message, ToolCall

MOST_MARKED_CALLS = 10


@dataclass(frozen=True, slots=True)
class Marked:
    """The beginning of a text, as pieces and whether the other side lacks each."""

    pieces: list[tuple[str, bool]]
    left_out: int


@dataclass(frozen=True, slots=True)
class ShownCall:
    row: ToolCall
    arguments: Marked
    is_alone: bool  # the other side did not call this tool, or not as often


@dataclass(frozen=True, slots=True)
class Side:
    turn: Turn
    answer: Marked
    calls: list[ShownCall]


def side_by_side(before: Turn | None, after: Turn | None) -> tuple[Side | None, Side | None]:
    """Nothing is marked unless there are two, and both have ended."""
    if not (before and after) or any(turn.run and turn.run.is_running for turn in (before, after)):
        return _unmarked(before) if before else None, _unmarked(after) if after else None
    old_calls, new_calls = {}, {}
    for number, (old, new) in enumerate(_paired(before.tool_calls, after.tool_calls)):
        if old and new and number < MOST_MARKED_CALLS:
            was, now = _mark(_arguments(old), _arguments(new), SHOWN[ToolCall])
            old_calls[old], new_calls[new] = ShownCall(old, was, False), ShownCall(new, now, False)
            continue
        if old:
            old_calls[old] = _unmarked_call(old, is_alone=not new)
        if new:
            new_calls[new] = _unmarked_call(new, is_alone=not old)
    was, now = _mark(before.answer, after.answer, SHOWN[Message])
    return (
        Side(before, was, [old_calls[call] for call in before.tool_calls]),
        Side(after, now, [new_calls[call] for call in after.tool_calls]),
    )


def _paired(
    before: list[ToolCall], after: list[ToolCall]
) -> Iterator[tuple[ToolCall | None, ToolCall | None]]:
    """Equal calls first, in any order. The rest of each tool's are paired as they come."""
    unequal: dict[str, tuple[list[ToolCall], list[ToolCall]]] = {}
    waiting: dict[tuple[str, str], list[ToolCall]] = {}
    for call in before:
        waiting.setdefault((call.name, _arguments(call)), []).append(call)
    equal = []
    for call in after:
        if twins := waiting.get((call.name, _arguments(call))):
            equal.append((twins.pop(), call))
        else:
            unequal.setdefault(call.name, ([], []))[1].append(call)
    for (name, _), calls in waiting.items():
        unequal.setdefault(name, ([], []))[0].extend(calls)
    for old, new in unequal.values():
        yield from zip_longest(old, new)
    yield from equal


def _arguments(call: ToolCall) -> str:
    """In one spelling, so that spaces, escapes and the order of keys make no difference."""
    try:
        value = json.loads(call.arguments)
        return repair_text(json.dumps(value, ensure_ascii=False, sort_keys=True))
    except (ValueError, RecursionError):
        return call.arguments


def _mark(old: str, new: str, limit: int) -> tuple[Marked, Marked]:
    pieces = marked(old[:limit], new[:limit])
    was, now = (
        Marked(
            [(text, tag == own) for tag, text in pieces if tag in ("same", own)],
            len(whole[limit:]),
        )
        for whole, own in ((old, "del"), (new, "ins"))
    )
    return was, now


def _plain(text: str, limit: int) -> Marked:
    return Marked([(text[:limit], False)] if text else [], len(text[limit:]))


def _unmarked_call(call: ToolCall, is_alone: bool = False) -> ShownCall:
    return ShownCall(call, _plain(_arguments(call), SHOWN[ToolCall]), is_alone)


def _unmarked(turn: Turn) -> Side:
    calls = [_unmarked_call(call) for call in turn.tool_calls]
    return Side(turn, _plain(turn.answer, SHOWN[Message]), calls)
