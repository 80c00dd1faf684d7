"""Lists the tools, or calls one with no model."""

import asyncio
import json
import sys
from collections.abc import Iterator
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from chat.agent.messages import ToolUse
from chat.management.console.printing import say
from chat.models.users import command_user, is_permitted
from chat.runs.tools.available import WAIT_SECONDS, available_tools, python_tools
from chat.runtime import runtime
from chat.terminal.pipes import OutputLost
from chat.terminal.printer import Screen
from chat.tools.context import ToolContext
from chat.tools.tool import AnyTool


class Command(BaseCommand):
    help = "List the tools, or call one as the owner, without asking for approval."
    requires_system_checks = []  # the provider's settings play no part here

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", nargs="?", metavar="NAME", help="the tool to call")
        parser.add_argument("json", nargs="?", metavar="JSON", help="its arguments; default: {}")

    def handle(self, *, name: str | None, json: str | None, **options: Any) -> None:
        if all(tool.name != name for tool in python_tools()) and (
            servers := runtime.mcp.configured()
        ):
            servers.check(WAIT_SECONDS).result()
        text = "\n".join(listing()) if name is None else call(name, json or "")
        try:
            Screen(options.get("stdout") or sys.stdout).write(text + "\n")
        except OutputLost as error:
            if not error.reader_left:
                raise CommandError(str(error)) from error


def listing() -> Iterator[str]:
    is_personal = any(server.state == "personal" for server in runtime.mcp.states())
    for tool in available_tools(command_user(None).pk if is_personal else None):
        yield from describe(tool)
    for server in runtime.mcp.states():
        yield f"MCP server {server.name}: {server.state} - {server.problem}".removesuffix(" - ")


def describe(tool: AnyTool) -> Iterator[str]:
    yield tool.name
    for label, value in {
        "description": " ".join(tool.schema.description.split()),
        "source": tool.source,
        "approval": "needed" if tool.approval else "not needed",
        **({"approver": tool.approver} if tool.approver else {}),
        "permission": tool.permission or "none",
        "parameters": json.dumps(tool.schema.parameters, ensure_ascii=False),
    }.items():
        yield f"  {label + ':':13}{value}"
    yield ""


def call(name: str, arguments: str) -> str:
    # No permission is checked: whoever can run commands can read and change everything.
    context = ToolContext(command_user(None), conversation_id="")
    # But a call by hand counts as the owner's decision, which must be theirs to take.
    tools = available_tools(context.user.pk)
    if (tool := tools.get(name)) and not is_permitted(context.user, tool.approver):
        raise CommandError(f"Only someone with the permission {tool.approver} can call {name}.")
    result = asyncio.run(tools.run(ToolUse("direct", name, arguments), context))
    if result.is_error:
        say(result.content)
        sys.exit(1)
    return result.content
