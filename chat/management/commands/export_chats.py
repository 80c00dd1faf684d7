"""Writes conversations and their recordings to a file."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkstemp
from typing import IO, Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from chat.models import Conversation, Folder
from chat.models.conversation import BadPrefix
from chat.models.users import command_user
from chat.terminal import signals
from chat.transfer.export import write_export


class Command(BaseCommand):
    help = "Write conversations, with their recordings, as JSON, or write them as Markdown."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "ids",
            nargs="*",
            metavar="ID",
            help="an id or a unique prefix; default: all of a user's",
        )
        parser.add_argument("-o", "--output", metavar="FILE", help="default: standard output")
        parser.add_argument(
            "--format",
            choices=["json", "md"],
            help="md is the current branch, for reading; default: md if FILE ends so, else json",
        )
        parser.add_argument("--user", help="whose conversations; default: the owner's")

    def handle(
        self, *, ids: list[str], output: str | None, user: str | None, **options: Any
    ) -> None:
        conversations = chosen(ids, user)
        folders = {} if ids else Folder.objects.names_of(command_user(user))
        format = options["format"] or Path(output or "").suffix.lower().removeprefix(".")
        try:
            with destination(output) as stream:
                write_export(
                    conversations, stream, markdown=format == "md", folders=folders.values()
                )
        except OSError as error:
            where = repr(output) if output else "standard output"
            raise CommandError(f"Cannot write to {where}: {error.strerror}.") from None
        if output:
            self.stderr.write(f"Conversations exported: {len(conversations)}.", style_func=str)


def chosen(ids: list[str], user: str | None) -> list[Conversation]:
    conversations = Conversation.objects.without_libraries().only("pk")
    if user or not ids:
        conversations = conversations.filter(owner=command_user(user))
    if not ids:
        return list(conversations.order_by("created_at", "pk"))
    try:
        return list(dict.fromkeys(map(conversations.by_prefix, ids)))
    except BadPrefix as error:
        raise CommandError(error) from None


@contextmanager
def destination(name: str | None) -> Iterator[IO[bytes]]:
    if name is None or name == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    elif Path(name).exists() and not Path(name).is_file():
        with Path(name).open("wb") as stream:  # a pipe or a device must not be replaced
            yield stream
    else:
        with replacing(Path(name).resolve()) as stream:
            yield stream


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """The file appears whole or not at all, and only its owner can read it."""
    descriptor, draft = mkstemp(dir=path.parent, prefix=f"{path.name[:40]}.partial-")
    try:
        with (
            signals.handling(signals.FATAL, signals.terminate),
            os.fdopen(descriptor, "wb") as stream,
        ):
            yield stream
            stream.flush()
            os.fsync(descriptor)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)
