"""Shorthands for what an import stored, and what the command said of it."""

import io

from django.core.management import call_command

from chat.models import Conversation
from tests.transfer.files import saved


def texts(conversation):
    conversation.refresh_from_db()
    return [message.content for message in conversation.tree().path(conversation.leaf_id)]


def report(path):
    errors = io.StringIO()
    call_command("import_chats", str(path), stdout=io.StringIO(), stderr=errors)
    return errors.getvalue().splitlines()[-1]


def arrival(document, folder):
    """The current branch of the one conversation, and the rest of the report."""
    counts = report(saved(document, folder)).removeprefix("Conversations imported for owner: 1.")
    return texts(Conversation.objects.get()), counts.strip()
