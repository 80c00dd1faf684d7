"""Prepares recorded text for a page: indented, highlighted, and no longer than a browser likes."""

import json
from typing import Any

from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext as _
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers.data import JsonLexer

from chat.agent.text import repair_text

MAX_CHARACTERS = 20_000


def clip(text: str, limit: int = MAX_CHARACTERS) -> str:
    if len(text) <= limit:
        return repair_text(text)
    note = _("[%s more characters are not shown]") % f"{len(text) - limit:,}"
    return f"{repair_text(text[:limit])}… {note}"


def as_json(value: Any, indent: int | None = 2) -> str:
    return json.dumps(value, ensure_ascii=False, indent=indent)


def highlighted(text: str) -> SafeString:
    """JSON as HTML. Pygments escapes all of it."""
    return mark_safe(highlight(text, JsonLexer(), HtmlFormatter(nowrap=True)).rstrip("\n"))
