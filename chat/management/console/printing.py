"""What the commands that print a conversation share."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TextIO

from django.core.management import CommandError
from django.core.management.color import supports_color

from chat.runs.file_links import file_links
from chat.terminal.json_lines import JsonPrinter
from chat.terminal.pipes import OutputLost
from chat.terminal.printer import Printer, Screen
from chat.terminal.text import TextPrinter


@contextmanager
def printing(options: Mapping[str, Any], errors: TextIO | None = None) -> Iterator[Printer]:
    """The printer that `options` ask for. If its reader leaves, as `head` does, the block ends."""
    out, colour = output_of(options)
    with until_reader_leaves():
        if options["json"]:
            yield JsonPrinter(out, file_links)
        else:
            yield TextPrinter(out, file_links, errors, colour)


@contextmanager
def until_reader_leaves() -> Iterator[None]:
    """Output that is lost in any other way is an error."""
    try:
        yield
    except OutputLost as error:
        if not error.reader_left:
            raise CommandError(error) from None


def output_of(options: Mapping[str, Any]) -> tuple[TextIO, bool]:
    """The stream, and whether it may have colour. `self.stdout` would end each delta's line."""
    return options.get("stdout") or sys.stdout, supports_color() and not options["no_color"]


def say(text: str) -> None:
    Screen(sys.stderr).write(text + "\n")
