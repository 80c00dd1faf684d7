"""The documents of an agent that is only a file. They are indexed for one evaluation."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from hashlib import sha256
from pathlib import Path

from django.db import transaction

from chat.agent.notices import Notice
from chat.conf import limits
from chat.files.file import MB, SEARCHED
from chat.files.read import Reader
from chat.models import Attachment, Conversation, Document, Evaluation
from chat.runs.refusals import Refused
from chat.search.documents import document_name
from chat.search.folders import find_files
from chat.search.indexing import finish


def index_documents(evaluation: Evaluation, paths: Sequence[Path]) -> None:
    """It blocks. Raises `Refused` at the first that cannot be searched."""
    with closing(Reader(SEARCHED)) as reader:
        for name, data in _files(paths):
            library, digest = (
                evaluation.library or _add_library(evaluation),
                sha256(data).hexdigest(),
            )
            Attachment.objects.only("pk").get_or_create(
                conversation=library, digest=digest, defaults={"data": data}
            )
            new = library.documents.create(name=name, digest=digest, size=len(data))
            if (document := finish(new, reader)) is None:
                raise Refused(Notice("evaluation_deleted"))
            if document.problem:
                raise _unusable(name, document.problem)


def has_documents(evaluation: Evaluation, paths: Sequence[Path]) -> bool:
    """Whether it has these, as they are now, and no others."""
    held = Document.objects.ready().filter(conversation__in=[evaluation.library_id])
    wanted = {(name, sha256(data).hexdigest()) for name, data in _files(paths)}
    return set(held.values_list("name", "digest")) == wanted


@transaction.atomic
def _add_library(evaluation: Evaluation) -> Conversation:
    evaluation.library = library = Conversation.objects.create(
        owner=evaluation.owner, kind=Conversation.Kind.EVALUATION, title=evaluation.agent_name
    )
    evaluation.save(update_fields=["library"])
    return library


def _files(paths: Sequence[Path]) -> Iterator[tuple[str, bytes]]:
    taken: dict[str, Path] = {}
    for found in (each for path in paths for each in find_files(path) if not each.skipped_as):
        name, path = document_name(found.name), found.path.resolve()
        if taken.get(name, path) != path:
            raise _unusable(name, Notice("document_name_twice"))
        if name in taken:
            continue
        taken[name] = path
        if len(taken) > (most := limits.documents()):
            raise _unusable(name, Notice("too_many_documents", limit=f"{most:,}"))
        yield name, _read(name, path)


def _read(name: str, path: Path) -> bytes:
    limit = limits.attachment_bytes()
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise _unusable(name, Notice("file_not_opened", reason=error.strerror)) from None
    if len(data) > limit:
        raise _unusable(name, Notice("file_too_large", size=limit // MB))
    return data


def _unusable(name: str, problem: str) -> Refused:
    return Refused(Notice("evaluation_document", name=name, problem=problem))
