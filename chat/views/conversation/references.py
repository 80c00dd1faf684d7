"""What an answer's references look like in the page and on the clipboard."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext as _

from chat.agent.citations import source_title
from chat.models.sources import Sources
from chat.render.files import LinkedFile
from chat.transfer.safe_markdown import literal
from chat.views.conversation.linked_files import Files, key_of


@dataclass(frozen=True, slots=True)
class PageReferences:
    """It takes no query, as an answer may be rendered on the event loop."""

    conversation_id: UUID
    sources: Sources
    files: Files

    def supports(self, id: str) -> bool:
        return id in self.sources

    def citation(self, id: str, number: int | None) -> str:
        if number is None:
            why = _("The model cited “%(id)s”, which no search or read had returned.") % {"id": id}
            html = '<span class="cite unsupported" title="{}">{}</span>'
            return format_html(html, why, _("unsupported citation"))
        name = _("Source %(number)s: %(name)s") % {
            "number": number,
            "name": source_title(self.sources[id].source),
        }
        html = '<a class="cite" href="{0}" title="{1}" aria-label="{1}">{2}</a>'
        return format_html(html, self._address(id), name, number)

    def ending(self, ids: Sequence[str]) -> str:
        cited = [(self._address(id), self.sources[id].source) for id in ids]
        return render_to_string("chat/sources/list.html", {"cited": cited}).strip()

    def file(self, name: str) -> LinkedFile | None:
        place = self.files.get(key_of(name))
        return place.link(self.conversation_id) if place else None

    def to_copy(self, text: str) -> str:
        text, cited = self.sources.numbered(text)
        if not cited:
            return text
        lines = (f"- [{n}] {literal(source_title(each))}" for n, each in enumerate(cited, 1))
        return "\n".join([text.rstrip(), "", _("Sources"), *lines])

    def _address(self, id: str) -> str:
        return reverse("chat:source", args=[self.conversation_id, self.sources[id].call.pk, id])
