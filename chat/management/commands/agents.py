"""Lists agents, saves one from its TOML file, prints that file, or writes its cases out."""

import io
import sys
from argparse import SUPPRESS
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from django.core.exceptions import ValidationError
from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import transaction

from chat import conf
from chat.agent.text import visible
from chat.calls.providers import how_to_configure, missing_provider, provider_named
from chat.evaluation.suites.writing import SUITE, suite_files
from chat.management.console.printing import say, until_reader_leaves
from chat.models import Agent, AgentVersion, Case
from chat.models.locks import take_turn
from chat.models.users import command_user
from chat.runs.tools.available import unknown_tools
from chat.terminal.printer import Screen
from chat.transfer.agent_file import BadAgentFile, read_agent, refusal_of, write_agent


class Command(BaseCommand):
    help = "List the agents, save one from a TOML file, print that file, or write out its cases."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        actions.add_parser("list", help="those that the user can use or edit")
        applying = actions.add_parser("apply", help="make the agent, or its next version")
        applying.add_argument("file", type=Path, metavar="FILE")
        showing = actions.add_parser("show", help="print an agent's file")
        showing.add_argument("name", metavar="NAME")
        showing.add_argument(
            "--version", type=int, dest="number", metavar="N", help="default: the current one"
        )
        writing = actions.add_parser("cases", help="write an agent's cases out as a suite")
        writing.add_argument("name", metavar="NAME")
        writing.add_argument("folder", type=Path, metavar="FOLDER", help="new or empty")
        for each in (parser, *actions.choices.values()):
            each.add_argument("--user", default=SUPPRESS, help="who acts; default: the owner")

    def handle(self, *, action: str, **options: Any) -> None:
        user = command_user(options.get("user"))
        try:
            if action == "list":
                text = "".join(listing(user))
            elif action == "apply":
                text = apply(options["file"], user)
            elif action == "cases":
                text = write_cases(options["name"], options["folder"], user)
            else:
                text = show(options["name"], options["number"], user)
            with until_reader_leaves():
                write(options.get("stdout") or sys.stdout, text)
        except (BadAgentFile, conf.OptionError) as error:
            raise CommandError(visible(str(error))) from None


def write(stream: TextIO, text: str) -> None:
    if isinstance(stream, io.TextIOWrapper) and not stream.isatty():
        stream.reconfigure(encoding="utf-8")  # as TOML is, whatever the locale
    Screen(stream).write(text)


def known_agent(user: Any, name: str) -> Agent:
    try:
        return Agent.objects.known_to(user).named(name)
    except Agent.DoesNotExist:
        raise CommandError(f"There is no agent named {name!r} for {user}.") from None


def listing(user: Any) -> Iterator[str]:
    agents = Agent.objects.known_to(user).select_related("current", "owner")
    for agent in agents.prefetch_related("groups"):
        groups = ", ".join(sorted(group.name for group in agent.groups.all()))
        sharing = "everyone" if agent.everyone else groups or "private"
        cells = (agent.name, agent.current.number, agent.owner, sharing, agent.current.title)
        yield "\t".join(visible(" ".join(str(cell).split())) for cell in cells) + "\n"


def show(name: str, number: int | None, user: Any) -> str:
    agent = known_agent(user, name)
    if number in (None, agent.current.number):
        return write_agent(name, agent.draft())  # a group may have been renamed since
    if not Agent.objects.editable_by(user).contains(agent):
        raise CommandError(f"Only a user who can edit {name} can read its older versions.")
    if version := agent.versions.filter(number=number).first():
        return write_agent(name, version)
    raise CommandError(f"{name} has no version {number}. Its newest is {agent.current.number}.")


def write_cases(name: str, folder: Path, user: Any) -> str:
    agent = known_agent(user, name)
    if agent.owner_id != user.pk:
        raise CommandError(f"Only the owner of {name} can read its cases.")
    cases = list(Case.objects.of(agent).select_related("rating__message"))
    for case in cases:
        if not case.can_fail:
            say(visible(f"Warning: the case {case.name!r} has no check, and is left out."))
    if not any(case.can_fail for case in cases):
        raise CommandError(f"{name} has no cases to write. Add one on its page, under Cases.")
    try:
        if folder.exists() and any(folder.iterdir()):
            raise CommandError(f"{folder} is not empty. Name a new folder, or remove this one.")
        for path, pieces in suite_files(agent):
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            with (folder / path).open("wb") as file:
                file.writelines(pieces)
    except OSError as error:
        raise CommandError(f"Cannot write {error.filename or folder}: {error.strerror}.") from None
    return f"{folder / SUITE}\n"


def apply(path: Path, user: Any) -> str:
    name, draft = read_agent(path)
    try:
        agent = save(name, draft, user)
    except ValidationError as error:
        raise refusal_of(path, error) from None
    try:
        for warning in warnings_about(draft):
            say(visible(f"Warning: {path}: {warning}"))
    except conf.OptionError as error:
        say(f"Warning: the model and the tools could not be checked. {error}")
    return f"{name} {agent.current.number}\n"


@transaction.atomic
def save(name: str, draft: AgentVersion, user: Any) -> Agent:
    take_turn("name_agent")  # so that of two at once, the second finds what the first made
    if agent := Agent.objects.editable_by(user).filter(name=name).first():
        agent.save_version(draft, user)
        return agent
    if Agent.objects.filter(name=name).exists():
        raise ValidationError({"name": f"{name} is taken by an agent that {user} cannot edit."})
    return Agent.objects.create_from(name, user, draft)


def warnings_about(draft: AgentVersion) -> Iterator[str]:
    """Not errors, as the server may have settings that this command lacks."""
    prefix, colon, _ = draft.model.partition(":")
    if missing := missing_provider(draft.model):
        yield f"model: The provider {missing} is not configured. {how_to_configure(missing)}"
    elif colon and "/" not in prefix and not provider_named(draft.model, conf.providers()):
        yield f"model: No provider is named {prefix}, so the default one gets the whole name."
    for name in sorted(unknown_tools(draft.tools or ())):
        yield f"tools: No tool is named {name}. The command `tools` lists those that there are."
