"""Puts a notice into the reader's language as it is shown. It is stored once, for all readers."""

from django.utils.text import capfirst
from django.utils.translation import gettext

from chat.agent.notice_texts import TEXTS
from chat.agent.notices import JOINED, Notice

# Version 0.1 stored only the English. That still tells which notice it is, if it never varies.
_FIXED = {text for text in TEXTS.values() if "%" not in text}


def translated(text: str) -> str:
    """What cannot be translated stays as it is."""
    if isinstance(text, Notice):
        return _by_code(text)
    return gettext(text) if text in _FIXED else text


def as_sentence(clause: str) -> str:
    """Translated, with a capital and a full stop."""
    return str(capfirst(translated(Notice("sentence", text=clause))))


def _by_code(text: str) -> str:
    """A plain parameter is somebody else's words, whatever it says."""
    if not isinstance(text, Notice):
        return text
    values = {name: _by_code(value) for name, value in text.parameters.items()}
    is_same = values == text.parameters
    if text.code == JOINED:
        # Chinese leaves no space after its full stop.
        spaced = (each if each.endswith("。") else f"{each} " for each in values.values())
        return text if is_same else "".join(spaced).removesuffix(" ")
    try:
        wording = gettext(english := TEXTS[text.code])
        return text if is_same and wording == english else wording % values
    except KeyError:  # another version's code, or its parameters
        return text
