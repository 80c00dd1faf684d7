"""The terminal client: a REPL, or with `-p` one run."""

import sys
from argparse import BooleanOptionalAction
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from chat import conf
from chat.agent.events import Failure
from chat.agent.text import repair_text
from chat.calls import providers
from chat.conf import limits
from chat.conf.checks import check_options
from chat.management.console.dialogue import Dialogue
from chat.management.console.printing import printing, say
from chat.models import Conversation, users
from chat.models.conversation import BadPrefix
from chat.providers.catalog import Provider
from chat.providers.local import LocalModelError
from chat.runs import agents
from chat.runs.refusals import Refused
from chat.runs.start import Switches, check_text
from chat.runtime import runtime
from chat.terminal import pipes, signals
from chat.terminal.printer import Printer
from chat.terminal.text import describe_usage

COMPACT = "/compact"
PROBLEMS = (BadPrefix, CommandError, LocalModelError, Refused, pipes.BadInput)


class Command(BaseCommand):
    help = "Talk to the agent in this terminal. It needs no running server."
    requires_system_checks = []  # they import every view; `converse` checks the options itself

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("-p", dest="prompt", metavar="TEXT", help="do one run; piped input is added to TEXT")
        add(
            "--file",
            action="append",
            dest="files",
            metavar="PATH",
            help="attach this to the first question; may be repeated",
        )
        add("--conversation", metavar="ID", help="continue this one; a unique prefix will do")
        add("--agent", metavar="NAME", help="talk to this agent")
        add("--model", metavar="M", help="the model to ask, as MODEL or PROVIDER:MODEL")
        add(
            "--think",
            action=BooleanOptionalAction,
            help="think and show it; off, or as the agent says",
        )
        add("--raw", action="store_true", help="also print each line that the provider sent")
        add("--json", action="store_true", help="print one event a line")

    def handle(self, **options: Any) -> None:
        try:
            with (
                signals.handling(signals.FATAL, signals.terminate),
                printing(options, errors=sys.stderr) as printer,
            ):
                try:
                    has_failed = converse(printer, options)
                except PROBLEMS as error:
                    printer.event(Failure(str(error)))
                    has_failed = True
                if has_failed:
                    sys.exit(1)
        except signals.Terminated as terminated:
            runtime.local_model.stop()
            signals.die_of(terminated.number)


def converse(printer: Printer, options: dict[str, Any]) -> bool:
    """Returns whether a script should hear of a failure."""
    if errors := check_options():
        raise CommandError(" ".join(error.msg for error in errors))
    model = from_argument(options["model"] or "", "--model").strip() or None
    check_provider(model or "")
    thinking = options["think"]
    conversation = open_conversation(options, model, printer)
    if thinking is None and not conversation.agent_name:
        thinking = conversation.thinking = False
    switches = Switches(model=model, thinking=thinking, raw=options["raw"])
    with closing(Dialogue(conversation, switches, printer, can_ask(options))) as dialogue:
        if paths := options["files"]:
            dialogue.attach(paths)
        prompt = options["prompt"]
        question = None if prompt is None else read_question(prompt, bool(paths))
        provider = prepare_provider(conversation, switches)
        if question is not None:
            dialogue.resume_waiting()
            dialogue.ask(question)
            return dialogue.has_failed
        printer.note(describe(conversation, provider, switches))
        is_interactive = pipes.stdin_is_terminal()
        for file in dialogue.files:
            printer.note(f"[attached] {file.label.name} goes with the first question.")
        repl(dialogue, printer, is_interactive)
        if dialogue.files and not (is_interactive or dialogue.has_failed):
            raise CommandError("--file needs a question. Give one with -p, or pipe one in.")
        return dialogue.has_failed and not is_interactive


def can_ask(options: dict[str, Any]) -> bool:
    """Whether a person is there to approve a call. A script must never hang on a question."""
    if options["json"] or not pipes.stdin_is_terminal():
        return False
    return sys.stdout.isatty() or (options["prompt"] is None and sys.stderr.isatty())


def repl(dialogue: Dialogue, printer: Printer, is_interactive: bool) -> None:
    if is_interactive:
        printer.note("Ctrl-C stops an answer. An empty line or Ctrl-D quits.")
    with suppress(KeyboardInterrupt):
        dialogue.resume_waiting()
    for text in typed() if is_interactive else pipes.piped_lines(limits.message_length()):
        try:
            if text.strip() == COMPACT:
                dialogue.compact()
            else:
                dialogue.ask(text)
        except KeyboardInterrupt:
            if not is_interactive:
                raise
    printer.note(f"[total] {describe_usage(dialogue.usage)}")


def typed() -> Iterator[str]:
    from chat.terminal.prompt import typed_messages

    conf.home().mkdir(parents=True, exist_ok=True)
    return typed_messages(conf.home() / "chat-history")


def open_conversation(options: dict[str, Any], model: str | None, printer: Printer) -> Conversation:
    """A new one takes on the switches. An old one keeps its own, for the page's sake."""
    owner, prefix = users.command_user(None), options["conversation"]
    if prefix is None:
        return agents.new_conversation(
            owner, options["agent"], model=model, thinking=options["think"]
        )
    conversation = Conversation.objects.filter(owner=owner).by_prefix(prefix)
    agents.check_agent(conversation, options["agent"])
    if agent := conversation.usable_agent():
        conversation.follow(agent.current)  # as its next question will, to prepare the right model
    printer.begin(str(conversation.pk), conversation.agent_name)
    return conversation


def read_question(prompt: str, has_files: bool) -> str:
    parts = from_argument(prompt, "-p"), pipes.read_piped(limits.message_length(), say)
    return check_text("\n\n".join(part for part in parts if part.strip()), has_files)


def from_argument(text: str, flag: str) -> str:
    if repair_text(text) != text:
        raise CommandError(f"The text after {flag} is not valid in this system's encoding.")
    return text


def check_provider(model: str) -> None:
    if name := providers.missing_provider(model):
        raise CommandError(
            f"--model names {name}, which is not configured. {providers.how_to_configure(name)}"
        )


def prepare_provider(conversation: Conversation, switches: Switches) -> Provider:
    provider = agents.provider_for(conversation, switches.model or conversation.model)
    is_other_model = switches.model not in (None, provider.model, provider.model_name)
    if providers.is_local(provider) and is_other_model:
        raise CommandError("--model cannot choose the local model. Set AGENT_MODEL instead.")
    providers.prepare(provider, say)
    return provider


def describe(conversation: Conversation, provider: Provider, switches: Switches) -> str:
    choices = switches.thinking, conversation.thinking, providers.thinks_by_default(provider)
    thinks = next(each for each in choices if each is not None)
    thinking, raw = ("on" if is_on else "off" for is_on in (thinks, switches.raw))
    agent = f"agent={conversation.agent_name}  " if conversation.agent_name else ""
    return f"[chat] {agent}model={providers.display_name(provider)}  thinking={thinking}  raw={raw}"
