"""Says in a few words what an answer's tool calls did."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

from django.utils.text import Truncator
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext

from chat import conf
from chat.agent.sandbox import RUN_PYTHON
from chat.agent.sources import READ_DOCUMENT, SEARCH_DOCUMENTS
from chat.models import ToolCall
from chat.models.share import SHARED_FILES
from chat.runs.tools.available import python_tools
from chat.tools.tool import Tool

MOST_PHRASES = 3
NAME_LENGTH = 40
WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z0-9])(?=[A-Z][a-z]{2})")  # but not in URLs
BUILT_IN = {
    "calculate": gettext_lazy("did a calculation"),
    "current_time": gettext_lazy("checked the time"),
    "fetch_url": gettext_lazy("read a web page"),
    "get_weather": gettext_lazy("checked the weather"),
    "read_result": gettext_lazy("read more of a result"),
    "web_search": gettext_lazy("searched the web"),
    READ_DOCUMENT: gettext_lazy("read a document"),
    RUN_PYTHON: gettext_lazy("ran code"),
    SEARCH_DOCUMENTS: gettext_lazy("searched the documents"),
    SHARED_FILES: gettext_lazy("returned files"),
}


def tool_phrases(calls: Iterable[ToolCall]) -> list[str]:
    """A call that failed or never ran did nothing, and its own card says so."""
    counts = Counter((call.name, call.state) for call in calls if call.is_routine)
    kinds = counts.items()
    named = MOST_PHRASES if len(kinds) <= MOST_PHRASES else MOST_PHRASES - 1
    phrases = []
    for (name, state), count in list(kinds)[:named]:
        phrase = _phrase(name, state)
        phrases.append(f"{phrase} ×{count}" if count > 1 else phrase)
    if rest := sum(list(counts.values())[named:]):
        phrases.append(ngettext("%d more call", "%d more calls", rest) % rest)
    return phrases


def _phrase(name: str, state: str) -> str:
    if state == ToolCall.State.RELAYED:
        return _("asked for “%s”") % _in_words(name)
    return str(_label(name) or BUILT_IN.get(name) or _("used “%s”") % _in_words(name))


def _label(name: str) -> str:
    with suppress(conf.OptionError):  # old answers stay readable while tools.py is broken
        for tool in python_tools():
            if tool.name == name and isinstance(tool, Tool):
                return tool.label
    return ""


def _in_words(name: str) -> str:
    """`github__createIssue`, a tool of an MCP server, is "github: create issue"."""
    spaced = WORD_START.sub(" ", name[: 4 * NAME_LENGTH]).replace("__", ": ", 1)
    words = " ".join(spaced.replace("_", " ").replace("-", " ").lower().split())
    return Truncator(words or name).chars(NAME_LENGTH)
