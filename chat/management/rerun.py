"""`replay --rerun`: asks the questions again, and prints each turn's comparison as it ends."""

import sys
from collections.abc import Mapping
from contextlib import closing
from typing import Any

from django.core.management import CommandError

from chat.agent.events import Event, Failure
from chat.calls import providers
from chat.conf.checks import check_options
from chat.evaluation.compare import Comparison
from chat.evaluation.rerun import Rerun
from chat.evaluation.turns import turns_of
from chat.management.comparing import JsonComparison, TextComparison
from chat.management.dialogue import Dialogue
from chat.management.printing import output_of, printing, say
from chat.models import Conversation, accounts
from chat.providers.local import LocalModelError
from chat.runs.refusals import Refused
from chat.terminal.printer import Printer


def rerun_command(
    conversation: Conversation,
    *,
    model: str | None,
    system: str | None,
    live_tools: bool,
    options: Mapping[str, Any],
) -> bool:
    """Whether every turn was answered. What keeps it from starting is a `CommandError`."""
    if errors := check_options():
        raise CommandError(" ".join(error.msg for error in errors))
    owner, model = accounts.command_user(None), (model or "").strip()
    try:
        rerun = Rerun(conversation, owner, model=model, system=system, live_tools=live_tools)
        provider = providers.choose(model or rerun.turns[0].model or conversation.model)
        providers.prepare(provider, say)
    except (Refused, LocalModelError) as error:
        raise CommandError(error) from None

    out, colour = output_of(options)
    report = JsonComparison(out) if options["json"] else TextComparison(out, colour)
    with printing(options, errors=sys.stderr) as printer:
        return _compare(rerun, printer, report)
    return False  # the reader left


def _compare(rerun: Rerun, printer: Printer, report: JsonComparison | TextComparison) -> bool:
    for asked, (text, switches) in enumerate(rerun.questions(), 1):
        quiet = Quiet(printer)
        with closing(Dialogue(rerun.copy, switches, quiet)) as dialogue:
            dialogue.ask(text)
        comparison = Comparison(rerun.turns, turns_of(rerun.copy))
        is_stored = len(comparison.pairs) >= asked
        if is_stored:
            report.turn(comparison.pairs[asked - 1])
        if has_failed := dialogue.has_failed or not is_stored:
            printer.event(Failure(f"The rerun ended at turn {asked}. {quiet.failure}".strip()))
            break
    report.total(comparison)
    return not has_failed


class Quiet:
    """A printer that names the new conversation, and of a run only remembers why it failed."""

    def __init__(self, printer: Printer) -> None:
        self.failure = ""
        self._printer = printer

    def begin(self, conversation_id: str) -> None:
        self._printer.begin(conversation_id)

    def event(self, event: Event) -> None:
        if isinstance(event, Failure):
            self.failure = event.message

    def user(self, text: str) -> None:
        """The comparison shows it."""

    def note(self, text: str) -> None:
        """A run has none."""

    def end(self) -> None:
        """No line is ever left open."""
