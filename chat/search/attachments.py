"""Makes a conversation's large file searchable, when it is first searched."""

from contextlib import closing
from uuid import UUID

from chat.agent.files import Label
from chat.files.file import SEARCHED
from chat.files.read import Reader
from chat.models import Document
from chat.search.indexing import finish


def document_of(conversation_id: UUID, label: Label) -> Document:
    """Blocks until it is ready, or has failed and has a `problem`. It is for a tool's thread.

    Raises `Document.DoesNotExist` if the conversation is deleted meanwhile.
    """
    document, _ = Document.objects.get_or_create(
        conversation_id=conversation_id,
        digest=label.digest,
        name=label.name,
        defaults={"size": label.size, "media_type": label.media_type, "notes": list(label.notes)},
    )
    with closing(Reader(SEARCHED)) as reader:
        if finished := finish(document, reader):
            return finished
    raise Document.DoesNotExist
