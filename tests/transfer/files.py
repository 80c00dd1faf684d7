"""Shorthands for exporting and importing through the commands."""

import io
import json

from django.core.management import call_command

from chat.models import Conversation
from chat.transfer.export import as_json


def exported(*conversations):
    return json.loads(b"".join(as_json(conversations)))


def content(conversation):
    """All that an export says of it, apart from what names it."""
    return exported(conversation)["conversations"][0] | {"id": None, "import_key": None}


def saved(document, folder):
    path = folder / "chats.json"
    path.write_bytes(document if isinstance(document, bytes) else json.dumps(document).encode())
    return path


def imported(path, *arguments):
    out = io.StringIO()
    call_command("import_chats", str(path), *arguments, stdout=out, stderr=io.StringIO())
    return [Conversation.objects.get(pk=id) for id in out.getvalue().splitlines()]
