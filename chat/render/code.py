"""Colours fenced code, in one pass from left to right.

Pygments is not used here because its lexers backtrack: many take quadratic time or worse on text
that a model can write, and no other thread runs meanwhile.
"""

import re
from functools import cache
from html import escape, unescape

from chat.render.languages import LANGUAGES, Language

_FENCE = re.compile(r'(<pre><code class="language-([^"]+)">)([^<]*)')
_WORD = r"\d\w*+(?:\.\d\w*+)*+|\w++"
_CONSTANTS = {"true", "false", "null", "nil", "True", "False", "None", "NULL", "undefined"}


def highlight_fences(html: str) -> str:
    """Colour each fence in sanitised HTML. The code stays as it is, and only spans are added."""
    return _FENCE.sub(_highlight_fence, html)


def _highlight_fence(fence: re.Match[str]) -> str:
    language = LANGUAGES.get(fence[2].lower())
    return fence[1] + highlight(unescape(fence[3]), language) if language else fence[0]


def highlight(code: str, language: Language) -> str:
    html, done = [], 0
    for token in _scanner(language).finditer(code):
        rule = token.lastindex
        if colour := language.rules[rule - 1][0] if rule else _word_colour(token, language):
            html.append(escape(code[done : token.start()], quote=False))
            html.append(f'<span class="{colour}">{escape(token[0], quote=False)}</span>')
            done = token.end()
    return "".join(html) + escape(code[done:], quote=False)


def settled_length(code: str, language: Language) -> int:
    """How much of code that is still growing will keep its colours: whole lines, as a rule."""
    end = code.rfind("\n") + 1
    tokens = _scanner(language).finditer(code)
    return next((each.start() for each in tokens if each.start() < end <= each.end()), end)


def _word_colour(token: re.Match[str], language: Language) -> str:
    word = token[0]
    if not language.colours_words:
        return ""
    if word[0].isdigit() or word in _CONSTANTS:
        return "m"
    if (word.lower() if language.ignores_case else word) in _keywords(language):
        return "k"
    if token.string.startswith("(", token.end()):
        return "f"
    return "t" if language.keywords and word[0].isupper() and word[-1].islower() else ""


@cache
def _scanner(language: Language) -> re.Pattern[str]:
    """A rule's match is the group of its number. Any other word is passed over whole."""
    rules = "".join(f"({pattern})|" for _, pattern in language.rules)
    return re.compile(rules + _WORD, re.MULTILINE)


@cache
def _keywords(language: Language) -> frozenset[str]:
    return frozenset(language.keywords.split())
