"""Adds the conversations of an exported file."""

import time
from pathlib import Path
from typing import IO, Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from chat.models import Conversation, Import
from chat.models.users import command_user
from chat.transfer.errors import BadFile
from chat.transfer.formats import opening
from chat.transfer.importing import import_file

PROGRESS_SECONDS = 2.0


class Command(BaseCommand):
    help = "Add the conversations of an exported file, and print the new id of each."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "file",
            type=Path,
            help="a zip or JSON from ChatGPT, DeepSeek, Claude, Open WebUI, LibreChat or "
            "export_chats, or OpenAI messages",
        )
        parser.add_argument("--user", help="who will own them; default: the owner")

    def handle(self, *, file: Path, user: str | None, **options: Any) -> None:
        tally = Import(owner=command_user(user))
        try:
            with opening(file) as stream:
                self.read(stream, tally)
        except BadFile as error:
            raise CommandError(f"{error} {summary(tally)}" if tally.changed else error) from None
        if tally.refused and not (tally.changed or tally.known):
            raise CommandError(summary(tally))
        self.say(summary(tally))

    def read(self, stream: IO[bytes], tally: Import) -> None:
        said_at = time.monotonic()
        for outcome in import_file(stream, tally):
            if isinstance(outcome, Conversation):
                self.stdout.write(str(outcome.pk))
            elif outcome:
                self.say(f"Cannot import {outcome}")
            if time.monotonic() - said_at >= PROGRESS_SECONDS:
                said_at = time.monotonic()
                self.say(f"{tally.percent}% read, {tally.added} imported")

    def say(self, text: str) -> None:
        self.stderr.write(text, style_func=str)


def summary(tally: Import) -> str:
    others = {
        "Repaired": tally.repaired,
        "Repaired on a new branch": tally.branched,
        "Given new messages": tally.extended,
        "Imported before": tally.known,
        "Empty": tally.empty,
        "Refused": tally.refused,
        "Left out": by_kind(tally.kinds_left_out),
        "Unknown marks, kept as text": by_kind(tally.kinds_of_mark),
    }
    counts = (f" {label}: {count}." for label, count in others.items() if count)
    return f"Conversations imported for {tally.owner}: {tally.added}.{''.join(counts)}"


def by_kind(counts: list[tuple[str, int]]) -> str:
    return ", ".join(f"{kind} ({count})" for kind, count in counts)
