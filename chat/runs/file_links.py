"""How the terminal and the HTTP API name a returned file, and where it can be fetched."""

from uuid import UUID

from django.urls import NoReverseMatch, reverse

from chat.agent.events import ToolResult
from chat.files.names import name_without_path
from chat.terminal.printer import FileLink


def file_links(conversation_id: UUID | str, result: ToolResult) -> list[FileLink]:
    labels = (file.label for file in result.files)
    return [
        FileLink(name=each.name, size=each.size, url=_url(conversation_id, each.digest, each.name))
        for each in labels
    ]


def _url(conversation_id: UUID | str, digest: str, name: str) -> str | None:
    """None in a project that has not included the pages."""
    try:
        return reverse("chat:linked_file", args=[conversation_id, digest, name_without_path(name)])
    except (NoReverseMatch, AttributeError):  # the latter without ROOT_URLCONF
        return None
