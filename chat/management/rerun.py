"""`replay --rerun`: asks the questions again, and prints each turn's comparison as it ends."""

import json
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from functools import partial
from typing import Any, TextIO

from django.core.management import CommandError

from chat.agent.events import Event, Failure
from chat.agent.messages import ToolUse
from chat.calls import providers
from chat.conf.checks import check_options
from chat.evaluation.compare import Comparison, Pair
from chat.evaluation.rerun import Rerun
from chat.evaluation.turns import Spent, Turn
from chat.management.console.dialogue import Dialogue
from chat.management.console.printing import output_of, printing, say
from chat.models import Conversation, users
from chat.providers.local import LocalModelError
from chat.runs.refusals import Refused
from chat.templatetags.chat import dollars, duration, readable_json
from chat.terminal.json_lines import usage_fields
from chat.terminal.pipes import write
from chat.terminal.printer import BOLD, DIM, RED, Printer, Screen
from chat.terminal.text import describe_usage


class TextComparison:
    def __init__(self, out: TextIO, colour: bool) -> None:
        self._screen = Screen(out, colour)

    def turn(self, pair: Pair) -> None:
        answer = "same answer" if pair.same_answer else "different answer"
        tools = "same tool calls" if pair.same_tool_calls else "different tool calls"
        self._screen.write(f"\n[turn {pair.number}] {answer}, {tools}\n", BOLD)
        self._lines("> ", pair.original.question.content, BOLD)
        self._side("original", pair.original)
        self._side("rerun", pair.rerun)

    def total(self, comparison: Comparison) -> None:
        asked = len(comparison.pairs)
        self._screen.write(f"\n[total] {asked} of {asked + len(comparison.unasked)} turns\n", BOLD)
        self._lines("  rerun of  ", str(comparison.original_id), DIM)
        self._lines("  original  ", _describe(comparison.original_total))
        self._lines("  rerun     ", _describe(comparison.rerun_total))

    def _side(self, label: str, turn: Turn) -> None:
        self._lines(f"  {label:10}", f"{turn.model}  {_describe(turn.spent)}".strip(), DIM)
        for call in turn.tool_calls:
            note = f" ({call.source})" if call.source else ""
            self._lines("    [tool] ", f"{call.name} {readable_json(call.arguments)}{note}")
        self._lines("    ", turn.answer)
        self._lines(f"    [{turn.state or 'notice'}] ", turn.notice, RED)

    def _lines(self, margin: str, text: str, style: str = "") -> None:
        if text:
            self._screen.write(margin + text.replace("\n", "\n" + margin) + "\n", style)


def _describe(spent: Spent) -> str:
    tokens = describe_usage(spent.usage) if spent.usage else "tokens unknown"
    time = "time unknown" if spent.milliseconds is None else duration(spent.milliseconds)
    return f"{tokens}  {dollars(spent.cost)}  {time}"


class JsonComparison:
    def __init__(self, out: TextIO) -> None:
        self._out = out

    def turn(self, pair: Pair) -> None:
        self._line(
            type="turn",
            number=pair.number,
            question=pair.original.question.content,
            same_answer=pair.same_answer,
            same_tool_calls=pair.same_tool_calls,
            original=_side(pair.original),
            rerun=_side(pair.rerun),
        )

    def total(self, comparison: Comparison) -> None:
        self._line(
            type="total",
            rerun_of=str(comparison.original_id),
            turns=len(comparison.pairs),
            unasked=len(comparison.unasked),
            original=_figures(comparison.original_total),
            rerun=_figures(comparison.rerun_total),
        )

    def _line(self, **fields: object) -> None:
        write(self._out, json.dumps(fields, ensure_ascii=True) + "\n")


def _side(turn: Turn) -> dict[str, Any]:
    return {
        "model": turn.model,
        "state": turn.state,
        "answer": turn.answer,
        "notice": turn.notice,
        "tool_calls": [
            {"name": call.name, "arguments": call.arguments, "result": call.result}
            | ({"source": call.source} if call.source else {})
            for call in turn.tool_calls
        ],
        **_figures(turn.spent),
    }


def _figures(spent: Spent) -> dict[str, Any]:
    return {
        "usage": spent.usage and usage_fields(spent.usage),
        "cost": float(spent.cost.dollars) if spent.cost.is_whole else None,
        "model_ms": spent.milliseconds,
    }


def rerun_command(
    *conversations: Conversation,
    model: str | None,
    system: str | None,
    live_tools: bool,
    options: Mapping[str, Any],
) -> bool:
    """Whether every turn was answered. One rerun that fails does not end the others.

    What keeps any of them from starting is a `CommandError`, before a model is asked.
    """
    if errors := check_options():
        raise CommandError(" ".join(error.msg for error in errors))
    owner, model = users.command_user(None), (model or "").strip()
    plan = partial(Rerun, owner=owner, model=model, system=system, live_tools=live_tools)
    for conversation in conversations:
        try:
            first = plan(conversation).turns[0]  # not kept, as it holds every file
            providers.prepare(providers.choose(model or first.model or conversation.model), say)
        except (Refused, LocalModelError) as error:
            which = f"{conversation}: " if len(conversations) > 1 else ""
            raise CommandError(f"{which}{error}") from None

    out, colour = output_of(options)
    report = JsonComparison(out) if options["json"] else TextComparison(out, colour)
    with printing(options, errors=sys.stderr) as printer:
        finished = [_rerun(partial(plan, each), printer, report) for each in conversations]
        return all(finished)
    return False  # the reader left


def _rerun(
    plan: Callable[[], Rerun], printer: Printer, report: JsonComparison | TextComparison
) -> bool:
    try:
        rerun = plan()
    except Refused as error:  # it was deleted while the others ran
        printer.event(Failure(str(error)))
        return False
    return _compare(rerun, printer, report)


def _compare(rerun: Rerun, printer: Printer, report: JsonComparison | TextComparison) -> bool:
    for asked, (text, switches) in enumerate(rerun.questions(), 1):
        quiet = QuietPrinter(printer)
        with closing(Dialogue(rerun.copy, switches, quiet)) as dialogue:
            dialogue.ask(text)
        comparison = Comparison(rerun.turns, rerun.copy)
        is_stored = len(comparison.pairs) >= asked
        if is_stored:
            report.turn(comparison.pairs[asked - 1])
        else:
            rerun.end_early(quiet.failure)
        if has_failed := dialogue.has_failed or not is_stored:
            printer.event(Failure(f"The rerun ended at turn {asked}. {quiet.failure}".strip()))
            break
    report.total(comparison)
    return not has_failed


class QuietPrinter:
    """A printer that names the new conversation, and of a run only remembers why it failed."""

    def __init__(self, printer: Printer) -> None:
        self.failure = ""
        self._printer = printer

    def begin(self, conversation_id: str, agent: str = "") -> None:
        self._printer.begin(conversation_id, agent)

    def event(self, event: Event) -> None:
        if isinstance(event, Failure):
            self.failure = event.message

    def recall(self, calls: Iterable[ToolUse]) -> None:
        """It prints no citations."""

    def user(self, text: str) -> None:
        """The comparison shows it."""

    def note(self, text: str) -> None:
        """A run has none."""

    def silence(self, seconds: int) -> None:
        self._printer.silence(seconds)

    def end(self) -> None:
        """No line is ever left open."""
