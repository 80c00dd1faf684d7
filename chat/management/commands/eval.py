"""Runs a suite of cases against an agent, and says by its exit code how they went."""

import asyncio
import os
import sys
from argparse import ArgumentTypeError
from contextlib import aclosing, suppress
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from chat import conf
from chat.agent.text import repair_text
from chat.calls import providers
from chat.conf.checks import check_options
from chat.evaluation.suites.engine import evaluate
from chat.evaluation.suites.junit import junit_xml
from chat.evaluation.suites.outcomes import CaseOutcome, Outcome, outcomes_of
from chat.evaluation.suites.planning import model_named, plan_evaluation, unfinished
from chat.evaluation.suites.suite_file import BadSuite, Suite, read_suite
from chat.management.commands.chat import check_provider, from_argument
from chat.management.console.outcomes import JsonOutcomes, TextOutcomes, describe_total, one_line
from chat.management.console.printing import output_of, say, until_reader_leaves
from chat.models import Evaluation
from chat.models.users import command_user
from chat.providers.local import LocalModelError
from chat.runs.refusals import Refused
from chat.runs.tools.available import check_tools
from chat.runtime import runtime
from chat.runtime.database import DATABASE_ERRORS
from chat.terminal import signals
from chat.terminal.pipes import OutputLost

FAILED, NOT_RUN = 1, 2  # exit codes
MOST = 100  # attempts at a case, and cases at once
PROBLEMS = (BadSuite, CommandError, LocalModelError, Refused, conf.OptionError, *DATABASE_ERRORS)


def count(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= MOST):
        raise ArgumentTypeError(f"{text!r} is not a whole number from 1 to {MOST}.")
    return int(text)


class Command(BaseCommand):
    help = "Ask an agent a suite's cases. Exits 1 if one fails, or 2 if one cannot be run."
    requires_system_checks = []  # they import every view; `prepare` checks the options itself

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("suite", type=Path, metavar="SUITE", help="a TOML file")
        add("--agent", default="", metavar="NAME|FILE", help="in place of the suite's")
        add("--model", default="", metavar="M", help="in place of the agent's")
        add("--repeat", type=count, default=1, metavar="N", help="ask each case N times")
        add("--jobs", type=count, default=4, metavar="N", help="cases at once; default: 4")
        add("--live-tools", action="store_true", help="run the tools that need no approval")
        add("--json", action="store_true", help="print a line for each case, then the total")
        add("--junit", type=Path, metavar="FILE", help="also write JUnit XML")
        add("--resume", action="store_true", help="ask what the last one left, and its errors")

    def handle(self, **options: Any) -> None:
        try:
            with signals.handling(signals.FATAL, signals.terminate):
                outcomes = {case.outcome for case in run(options)}
        except PROBLEMS as error:
            say(f"Error: {error}")
            sys.exit(NOT_RUN)
        finally:
            runtime.mcp.close()
        if outcomes != {Outcome.PASSED}:
            sys.exit(FAILED if Outcome.FAILED in outcomes else NOT_RUN)


def run(options: dict[str, Any]) -> list[CaseOutcome]:
    write_file(options["junit"], b"")  # so that an earlier report cannot pass for this one
    suite, evaluation = prepare(options)
    kept = evaluation.results.filter(outcome__in=[Outcome.PASSED, Outcome.FAILED])
    done, total = kept.count(), len(suite.samples)
    say(f"[eval] agent={evaluation.agent_name}  model={evaluation.model}  cases={total}")
    try:
        signals.run(lambda: ask(evaluation, suite, options["jobs"], done))
    except (KeyboardInterrupt, signals.Terminated):
        report(evaluation, suite, options, is_interrupted=True)
        raise
    return report(evaluation, suite, options)


def prepare(options: dict[str, Any]) -> tuple[Suite, Evaluation]:
    path, model = options["suite"], from_argument(options["model"], "--model").strip()
    find_tools(path)
    if errors := check_options() + check_tools():
        raise CommandError(" ".join(error.msg for error in errors))
    check_provider(model)
    owner = command_user(None)
    suite = read_suite(path, owner, options["agent"])
    for warning in suite.warnings:
        say(f"Warning: {warning}")
    refuse_fallback(model or suite.subject.version.model)
    what = owner, suite.subject, suite.samples
    how = {name: options[name] for name in ("repeat", "live_tools")}
    how |= {"model": model, "judge_model": suite.judge_model}
    how["suite"] = repair_text(str(path.resolve()))
    if not (evaluation := unfinished(*what, **how) if options["resume"] else None):
        if options["resume"]:
            say("No unfinished evaluation has these cases and settings, so this one is new.")
        evaluation = plan_evaluation(*what, **how)
    for each in {evaluation.model, evaluation.judge_model} - {""}:
        providers.prepare(providers.choose(each), say)
    return suite, evaluation


def refuse_fallback(model: str) -> None:
    """In CI, a missing secret would download gigabytes and then evaluate the wrong model."""
    is_chosen = conf.option("AGENT_PROVIDER") or conf.option("AGENT_MODEL")
    if not is_chosen and providers.is_local(providers.choose(model_named(model))):
        raise CommandError(
            f"No API key such as DEEPSEEK_API_KEY was found in {conf.key_places()}. Set one, or "
            "set AGENT_PROVIDER=local to evaluate a model that is downloaded to this computer."
        )


def find_tools(suite: Path) -> None:
    """An empty home has no AGENT_TOOLS. A working folder counts only if the suite is inside it."""
    folder = suite.absolute().parent
    folders = [folder, Path.cwd()] if folder.resolve().is_relative_to(Path.cwd()) else [folder]
    for path in () if conf.option("AGENT_TOOLS") else (each / "tools.py" for each in folders):
        with suppress(OSError):
            if b"agentsite" in path.read_bytes():  # another may be for other ends
                os.environ["AGENT_TOOLS"] = str(path)
                return


async def ask(evaluation: Evaluation, suite: Suite, jobs: int, done: int) -> None:
    total = len(suite.samples) * evaluation.repeat
    async with aclosing(evaluate(evaluation, suite.samples, jobs=jobs)) as results:
        async for result in results:
            done += 1
            line = f"[{done}/{total}] {result.outcome}  {one_line(result.name)}"
            # A write blocks while a pager waits, and on the event loop that would cost the lease.
            with suppress(OutputLost):
                await asyncio.to_thread(say, line)


def report(
    evaluation: Evaluation, suite: Suite, options: dict[str, Any], is_interrupted: bool = False
) -> list[CaseOutcome]:
    """An interrupted one prints no total, which would pass for that of a whole suite."""
    with suppress(Evaluation.DoesNotExist):
        evaluation.refresh_from_db()
    if not (cases := outcomes_of(evaluation, suite.samples)):
        raise CommandError("Someone has deleted this evaluation meanwhile.")
    if options["junit"]:
        write_file(options["junit"], junit_xml(evaluation, cases))
    out, colour = output_of(options)
    printer = JsonOutcomes(out) if options["json"] else TextOutcomes(out, colour)
    finished = [case for case in cases if case.is_finished]
    with until_reader_leaves():
        for case in finished if is_interrupted else cases:
            printer.case(case)
        if not is_interrupted:
            printer.total(evaluation, cases)
            if options["json"]:
                say(describe_total(evaluation, cases))
        if len(finished) < len(cases):
            say(f"Finished cases: {len(finished)} of {len(cases)}. Add --resume to go on.")
        elif any(case.count(Outcome.ERROR) for case in cases):
            say("Add --resume to ask only the errors again.")
    return cases


def write_file(path: Path | None, data: bytes) -> None:
    if path is None:
        return
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    except OSError as error:
        raise CommandError(f"--junit: {path} cannot be written: {error.strerror}.") from None
