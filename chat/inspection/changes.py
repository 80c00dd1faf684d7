"""All that changed between two requests, part by part and then word by word."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any

from chat.inspection.cards import Card
from chat.inspection.parts import BodyPart, BodyParts, Difference, differ
from chat.inspection.text import as_json, clip

CONTEXT = 200  # characters kept on each side of a change
# Matching can take cubic time, so a longer stretch counts as replaced whole.
MAX_MATCHED = 400
# Its cost grows with the pairs of equal words. Past these, only whole sentences are matched.
MOST_EQUAL_PAIRS = 30_000
SENTENCE = re.compile(r".*?(?:[\n。！？；]|[.!?] |\Z)")


@dataclass(frozen=True, slots=True)
class PartChange:
    difference: Difference

    @property
    def card(self) -> Card:
        return Card(self.difference.part)

    @property
    def pieces(self) -> list[tuple[str, str]]:
        """For a part in both requests: its text as ("same" | "del" | "ins", words)."""
        before, after = self.difference.before, self.difference.after
        if not (before and after):
            return []
        old, new = _text(before), _text(after)
        if old == new:  # the change is in something that the readable form leaves out
            old, new = as_json(before.value), as_json(after.value)
        return [(tag, text) for tag, text in _pieces(_words(old), _words(new)) if text]


def changes(before: BodyParts, after: BodyParts) -> list[PartChange]:
    pairs = [pair for pair in zip(before.head, after.head, strict=True) if differ(*pair)]
    old, new = ([part.serialised for part in each.messages] for each in (before, after))
    for is_same, gone, come in _stretches(old, new):
        if not is_same:
            both = zip_longest(before.messages[gone], after.messages[come])
            pairs += (pair for pair in both if differ(*pair))
    return [PartChange(Difference(*pair)) for pair in pairs]


def text_changes(old: str, new: str) -> list[tuple[str, str]]:
    """As `PartChange.pieces`. Lines are matched first, so edits far apart stay apart."""
    before, after = (re.findall(r".*\n|.+", text) for text in (old, new))
    return [
        (tag, text)
        for _, gone, come in _stretches(before, after)
        for tag, text in _pieces(_words("".join(before[gone])), _words("".join(after[come])))
        if text
    ]


def marked(old: str, new: str) -> list[tuple[str, str]]:
    """As `text_changes`, but nothing is left out, so that each text can be shown whole."""
    before, after = SENTENCE.findall(old), SENTENCE.findall(new)
    pieces, pairs = [], 0
    for is_same, gone, come in _stretches(before, after):
        was, now = "".join(before[gone]), "".join(after[come])
        if is_same:
            pieces.append(("same", was))
        elif pairs < MOST_EQUAL_PAIRS:
            words = _words(was), _words(now)
            counts = Counter(words[0])
            pairs += sum(counts[word] for word in words[1])
            pieces += _reworded(*words) or [("del", was), ("ins", now)]
        else:
            pieces += [("del", was), ("ins", now)]
    return [(tag, text) for tag, text in pieces if text]


def _reworded(old: list[str], new: list[str]) -> list[tuple[str, str]]:
    """Nothing if they share so little that marking words would only scatter the marks."""
    pieces = []
    for is_same, gone, come in _stretches(old, new):
        was, now = "".join(old[gone]), "".join(new[come])
        pieces += [("same", was)] if is_same else [("del", was), ("ins", now)]
    shared = sum(len(text.strip()) for tag, text in pieces if tag == "same")
    return pieces if 3 * shared >= min(len("".join(old)), len("".join(new))) else []


def shared_start(old: Sequence[Any], new: Sequence[Any]) -> int:
    unequal = (index for index, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(unequal, min(len(old), len(new)))


def _stretches(old: list[str], new: list[str]) -> Iterator[tuple[bool, slice, slice]]:
    """Cut both into stretches that are either the same or not."""
    start = shared_start(old, new)
    end = shared_start(old[start:][::-1], new[start:][::-1])
    a, b = old[start : len(old) - end], new[start : len(new) - end]
    yield True, slice(start), slice(start)
    if len(a) * len(b) > MAX_MATCHED**2:
        yield False, slice(start, start + len(a)), slice(start, start + len(b))
    else:
        for tag, i, j, k, m in SequenceMatcher(None, a, b).get_opcodes():
            yield tag == "equal", slice(start + i, start + j), slice(start + k, start + m)
    yield True, slice(len(old) - end, None), slice(len(new) - end, None)


def _pieces(old: list[str], new: list[str]) -> Iterator[tuple[str, str]]:
    for is_same, gone, come in _stretches(old, new):
        text = "".join(old[gone])
        if not is_same:
            yield "del", clip(text)
            yield "ins", clip("".join(new[come]))
        elif len(text) > 3 * CONTEXT:
            yield "same", clip(f"{text[:CONTEXT]}\n⋯\n{text[-CONTEXT:]}")
        else:
            yield "same", clip(text)


def _words(text: str) -> list[str]:
    """Chinese has no spaces, so each of its characters is a word."""
    return re.findall(r"[A-Za-z0-9_]+|.", text, re.S)


def _text(part: BodyPart) -> str:
    card = Card(part)
    lines = (line for b in card.blocks for line in (f"{b.label} {b.name}".strip(), b.text))
    return "\n".join(filter(None, (card.role and f"{card.role}:", *lines)))
