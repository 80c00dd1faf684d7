"""Makes text from a model, tool or user safe to store, and safe to show for approval."""

import json
import re
from contextlib import suppress

# Python calls these printable, but they draw nothing: fillers, variation selectors, blank Braille.
BLANK = re.compile(
    r"[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0"
    r"\U000e0100-\U000e01ef]"
)


def repair_text(text: str) -> str:
    """Join surrogate pairs, and put U+FFFD in place of NUL and of lone halves.

    PostgreSQL refuses NUL, and half of a pair cannot be encoded. Models produce both.
    """
    if not text.isascii():
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text.replace("\0", "\ufffd")


def is_hidden(character: str) -> bool:
    return character not in "\n\t" and (not character.isprintable() or bool(BLANK.match(character)))


def visible(text: str) -> str:
    """Spells out the characters that could hide something from a person who approves a call."""
    return "".join(ascii(each)[1:-1] if is_hidden(each) else each for each in text)


def visible_arguments(arguments: str) -> str:
    """As JSON, in which a line break inside a value cannot pass for the start of another."""
    with suppress(ValueError, RecursionError):
        arguments = json.dumps(json.loads(arguments), ensure_ascii=False, indent=2)
    return visible(arguments)
