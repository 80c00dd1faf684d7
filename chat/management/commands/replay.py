"""Prints a conversation from its recordings, and verifies or reruns it."""

import asyncio
import math
import os
import sys
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from chat.agent.events import Event
from chat.agent.messages import UserMessage
from chat.calls.recording import Unreadable
from chat.evaluation import replay
from chat.evaluation.exported import read_snapshots
from chat.evaluation.snapshot import Snapshot
from chat.evaluation.verify import Verification, verify
from chat.management.console.printing import printing
from chat.models import Conversation
from chat.models.conversation import BadPrefix
from chat.terminal.printer import Printer, Screen
from chat.transfer.errors import BadFile

PLAYING_FLAGS = ("speed", "raw", "verify")
RERUN_FLAGS = ("model", "system", "live_tools")


@dataclass(frozen=True, slots=True)
class Loaded:
    id: str
    script: replay.Script
    is_live: bool
    verdict: Verification | None


class Command(BaseCommand):
    help = "Play a conversation back from its recordings, with no network and no key."
    requires_system_checks = []  # they check the provider's settings, which play no part here

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("id", help="a conversation's id, a unique prefix of it, or an exported file")
        add("more", nargs="*", metavar="id", help="with --rerun: further conversations")
        add("--json", action="store_true", help="print one event a line")
        add("--raw", action="store_true", help="also print each line as the provider sent it")
        add("--speed", metavar="X", help="wait as the run did; 1 is the original pace")
        add("--verify", action="store_true", help="check the requests and the stored messages")
        add("--rerun", action="store_true", help="ask a live model the same, and compare")
        add("--model", metavar="M", help="with --rerun: another model")
        add("--system", metavar="S", help="with --rerun: another system prompt")
        add("--live-tools", action="store_true", help="with --rerun: run calls that are new")

    def handle(self, *, id: str, more: list[str], **options: Any) -> None:
        check_flags(options)
        if more and not options["rerun"]:
            raise CommandError("Only --rerun takes several ids. Export them to one file instead.")
        speed = read_speed(options["speed"])
        try:
            if options["rerun"]:
                rerun([id, *more], options)
                return
            loaded = [load(snapshot, options["verify"]) for snapshot in snapshots(id)]
        except (BadFile, BadPrefix, Unreadable) as error:
            raise CommandError(error) from None
        with printing(options) as printer:
            for each in loaded:
                print_one(each, printer, speed, options)
        if any(each.verdict and each.verdict.problems() for each in loaded):
            differs = any(each.verdict and each.verdict.difference for each in loaded)
            raise CommandError("A difference was found." if differs else "It is not verifiable.")


def check_flags(options: Mapping[str, Any]) -> None:
    for name in PLAYING_FLAGS if options["rerun"] else RERUN_FLAGS:
        if options[name] not in (None, False):
            flag = "--" + name.replace("_", "-")
            if options["rerun"]:
                raise CommandError(f"{flag} is for recordings, so it cannot go with --rerun.")
            raise CommandError(f"{flag} is for asking a live model. Add --rerun, or leave it out.")


def read_speed(text: str | None) -> float | None:
    if text is None:
        return None
    with suppress(ValueError):
        if 0 < (speed := float(text)) < math.inf:
            return speed
    raise CommandError(f"--speed is {text!r}, but must be a number above 0, such as 1 or 2.5.")


def names_a_file(id: str) -> bool:
    # `Path.is_file` would raise on a name that is too long.
    return "." in id or "/" in id or os.sep in id or os.path.isfile(id)  # noqa: PTH113


def snapshots(id: str) -> list[Snapshot]:
    if not names_a_file(id):
        return [Snapshot.of(Conversation.objects.by_prefix(id))]
    if not (found := read_snapshots(id)):
        raise CommandError(f"{id!r} holds no conversation.")
    return found


def load(snapshot: Snapshot, verifying: bool) -> Loaded:
    id, script = str(snapshot.conversation.pk), replay.load(snapshot)
    return Loaded(id, script, snapshot.is_live, verify(snapshot) if verifying else None)


def rerun(ids: list[str], options: Mapping[str, Any]) -> None:
    if any(map(names_a_file, ids)):
        raise CommandError("--rerun needs a stored conversation. Run import_chats on the file.")
    from chat.management.rerun import rerun_command  # playing back needs none of a live run's code

    switches = {name: options[name] for name in RERUN_FLAGS}
    originals = dict.fromkeys(map(Conversation.objects.by_prefix, ids))
    if not rerun_command(*originals, **switches, options=options):
        raise CommandError(f"{'A' if len(originals) > 1 else 'The'} rerun did not finish.")


def print_one(
    loaded: Loaded, printer: Printer, speed: float | None, options: Mapping[str, Any]
) -> None:
    errors = Screen(options.get("stderr") or sys.stderr)

    def warn(text: str) -> None:
        errors.write(text + "\n")

    say = warn if options["json"] else printer.note
    printer.begin(loaded.id)
    asyncio.run(show(replay.play(loaded.script, speed=speed, raw=options["raw"], say=say), printer))
    if loaded.is_live:
        warn("The last run has not ended. This is what it has recorded so far.")
    if loaded.verdict:
        report(loaded.verdict, say)


async def show(items: AsyncIterator[UserMessage | Event], printer: Printer) -> None:
    async for item in items:
        if isinstance(item, UserMessage):
            printer.user(item.content)
        else:
            printer.event(item)
    printer.end()


def report(verdict: Verification, say: Callable[[str], None]) -> None:
    for problem in verdict.problems():
        say(f"[verify] {problem}")
    if not verdict.problems():
        for reason, text in verdict.unchecked:
            say(f"[verify] Not checked, since {reason}: {text}.")
        calls = f"{verdict.verified} model call{'s' * (verdict.verified != 1)}"
        say(f"[verify] Passed: the same requests and the same messages in {calls}.")
