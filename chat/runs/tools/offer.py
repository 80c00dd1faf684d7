"""Chooses the tools that one run is offered."""

from collections import Counter
from collections.abc import Sequence, Set
from copy import copy
from typing import Any

from django.utils.functional import SimpleLazyObject

from chat.agent.messages import ToolSchema
from chat.agent.notices import Notice
from chat.agent.sandbox import RUN_PYTHON
from chat.agent.sources import DOCUMENT_TOOLS
from chat.agent.tokens import READ_RESULT
from chat.calls.providers import is_local
from chat.models import Agent, Conversation, Message
from chat.models.message import branch_labels
from chat.models.users import is_permitted
from chat.providers.catalog import Provider
from chat.runs.tools.available import available_tools
from chat.runs.tools.documents import read_document, search_documents
from chat.runs.tools.searchable import has_documents, large_files
from chat.tools.tool import BUILT_IN, AnyTool
from chat.tools.toolbox import Tools

# With more, the small model picks the wrong one, and each adds seconds to reading the prompt.
LOCAL_TOOLS = 3
# What it gives up first. Before all of these come the user's own, and before those the documents'.
# run_python comes before everything where there are files, and otherwise last.
LEAST_NEEDED = (READ_RESULT, "fetch_url", "web_search", "current_time", "calculate", "get_weather")
MOST_NAMED = 10  # of the tools that were left out


def usable_tools(user: Any, available: Tools) -> list[AnyTool]:
    """Those that a user can switch on and off."""
    tools = (tool for tool in available if tool.name != READ_RESULT)
    return [tool for tool in tools if is_permitted(user, tool.permission)]


def tools_of_run(
    conversation: Conversation,
    agent: Agent | None,
    provider: Provider,
    path: Sequence[Message],
    only: Sequence[str] | None,
) -> list[AnyTool]:
    """`agent` is the conversation's `usable_agent`, and `path` the branch that is answered."""
    available, searched = available_tools(conversation.owner_id), large_files(path)
    conversation = narrowed(conversation, only)
    if searched and runs_code(conversation, provider, available):
        # Code can count and sum a table, and a search would only tempt the model to guess.
        searched = [label for label in searched if not label.is_for_code]
    searches = bool(searched) or has_documents(conversation, agent)
    return tools_for(conversation, provider, available, searches, bool(branch_labels(path)))


def narrowed(conversation: Conversation, names: Sequence[str] | None) -> Conversation:
    """For one run: a copy, never saved, that allows only those of its tools that are named."""
    if names is None:
        return conversation
    allowed = [name for name in names if conversation.allows_tool(name)]
    (conversation := copy(conversation)).tools_allowed = allowed
    return conversation


def tools_for(
    conversation: Conversation,
    provider: Provider,
    available: Tools,
    searches: bool = False,
    has_files: bool = False,
) -> list[AnyTool]:
    usable = usable_tools(SimpleLazyObject(lambda: conversation.owner), available)  # seldom needed
    allowed = (tool for tool in usable if conversation.allows_tool(tool.name))
    tools = [tool for tool in allowed if tool.name not in conversation.tools_off]
    if tools and (reader := available.get(READ_RESULT)):
        tools.append(reader)
    ours: list[AnyTool] = [search_documents, read_document] if searches else []
    tools += (tool for tool in ours if not available.get(tool.name))  # the user's own wins
    if is_local(provider):
        return sorted(tools, key=lambda tool: _rank(tool, has_files))[:LOCAL_TOOLS]
    return tools


def runs_code(conversation: Conversation, provider: Provider, available: Tools) -> bool:
    """Whether a branch with files gets run_python. A user's own of that name may not see them."""
    tools = tools_for(conversation, provider, available, has_files=True)
    return any(tool.name == RUN_PYTHON and tool.source == BUILT_IN for tool in tools)


def within_limit(
    tools: Tools, provider: Provider, reserved: int = 0
) -> tuple[tuple[ToolSchema, ...], str]:
    """As many as the provider takes, and a notice of the rest. The largest source gives way."""
    limit, places, counts = provider.traits.max_tools, {}, Counter[str]()
    for tool in tools:
        counts[tool.source] += tool.source != BUILT_IN
        places[tool.name] = counts[tool.source]
    if limit is None or len(places) <= limit - reserved:
        return tools.schemas, ""
    left_out = sorted(sorted(places, key=places.__getitem__)[limit - reserved :])
    names = ", ".join(left_out[:MOST_NAMED])
    if more := len(left_out[MOST_NAMED:]):
        names += f", … (+{more})"
    notice = Notice("tools_over_limit", provider=provider.profile.label, limit=limit, names=names)
    return tuple(schema for schema in tools.schemas if schema.name not in left_out), notice


def switched_off(before: list[str], shown: Set[str], on: Set[str]) -> list[str]:
    """A tool that the page did not show keeps its setting."""
    return sorted((set(before) - shown) | (shown - on)) if shown else before


def _rank(tool: AnyTool, has_files: bool) -> int:
    if tool.name == RUN_PYTHON and tool.source == BUILT_IN:
        return -len(LEAST_NEEDED) - 2 if has_files else 1
    if tool.name in DOCUMENT_TOOLS:
        return -len(LEAST_NEEDED) - 1
    return -LEAST_NEEDED.index(tool.name) if tool.name in LEAST_NEEDED else -len(LEAST_NEEDED)
