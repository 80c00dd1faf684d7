"""Prepares a tool call's arguments, result and files for its card."""

import json
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from django import template
from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe

from chat.agent.sandbox import RUN_PYTHON
from chat.agent.text import is_hidden
from chat.models import Preferences, ToolCall
from chat.models.sources import sources_of
from chat.render.arguments import render_code
from chat.render.files import LinkedFile
from chat.tools.mcp.results import server_to_connect
from chat.views.conversation.linked_files import Place

register = template.Library()
register.filter("passages", sources_of)

HEAD_LENGTH, TAIL_LENGTH = 2000, 1000
TABLE_ENDINGS = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods")


@dataclass(frozen=True, slots=True)
class Shortened:
    head: str
    left_out: int = 0
    tail: str = ""


@dataclass(frozen=True, slots=True)
class ReturnedFile:
    link: LinkedFile
    size: int

    @property
    def is_table(self) -> bool:
        return self.link.name.lower().endswith(TABLE_ENDINGS)


@register.filter
def returned_files(call: ToolCall) -> list[ReturnedFile]:
    return [
        ReturnedFile(Place(call, position).link(call.message.conversation_id), label.size)
        for position, label in enumerate(call.labels)
    ]


@register.filter
def keeps_steps_open(user: Any) -> bool:
    return bool(getattr(user, "pk", None)) and Preferences.objects.of(user.pk).steps_open


@register.filter
def excerpt(text: str) -> Shortened:
    if len(text) <= 2 * HEAD_LENGTH:
        return Shortened(text)
    return Shortened(text[:HEAD_LENGTH], len(text) - HEAD_LENGTH - TAIL_LENGTH, text[-TAIL_LENGTH:])


@register.filter
def by_name(arguments: str) -> list[tuple[str, str]]:
    """Each argument with its value, a string as the tool gets it. Empty if they have no names."""
    try:
        values = json.loads(arguments)
        pairs = values.items() if isinstance(values, dict) else ()
        return [(name, _spelled_out(value)) for name, value in pairs]
    except (ValueError, RecursionError):
        return []


@register.filter
def runs_code(call: ToolCall) -> bool:
    return call.name == RUN_PYTHON


@register.filter
def code(call: ToolCall) -> str:
    """Coloured. Empty if the call has none, or has more than that to show."""
    return _reveal(render_code(call.arguments) or "") if runs_code(call) else ""


@register.filter
def revealed(text: str) -> SafeString:
    """Characters that hide or reorder text appear as their code points."""
    return _reveal(escape(text))


def _reveal(html: str) -> SafeString:
    return mark_safe(
        "".join(
            f"<mark>{' '.join(f'U+{ord(each):04X}' for each in run)}</mark>"
            if hides
            else "".join(run)
            for hides, run in groupby(html, is_hidden)
        )
    )


def _spelled_out(value: object) -> str:
    if isinstance(value, str) and value.strip():
        return value
    return json.dumps(value, ensure_ascii=False)


@register.filter
def account_to_connect(call: ToolCall) -> dict[str, str] | None:
    server = server_to_connect(call.result)
    return None if server is None else {"name": server}
