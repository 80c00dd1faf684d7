"""An answer that must fit a JSON Schema: how it is asked for, found in a reply and corrected."""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any

from chat.agent.messages import ToolSchema

RETRIES = 2
TOOL_NAME = "final_answer"
DESCRIPTION = (
    "Give your final answer. A program reads it, so always end by calling this, and never answer "
    "in words. Call it alone, after any other tools that you need."
)
CORRECTION = "That answer does not fit the schema:\n{problems}\n\nFix this, and {how}."
MOST_PROBLEMS, PROBLEM_LENGTH = 20, 300
# After a blank line, a fence or a sentence, a brace opens a whole answer and not a part of one.
_OPENING = re.compile(r'(?:\n\n|```(?:json)?[ \t\r]*\n)(?=\{)|[.!?。！？](?=\{\s*")', re.I)


def tool_name(taken: Collection[str]) -> str:
    name = TOOL_NAME
    while name in taken:
        name += "_"
    return name


def output_tool(name: str, schema: Mapping[str, Any]) -> ToolSchema:
    """Nothing runs it. Its arguments are read as the reply's text."""
    return ToolSchema(name, DESCRIPTION, schema)


def json_in(text: str) -> str:
    """The object in a reply that may have words or a fence around it. Of several, the last."""
    starts = [text.find("{"), *[match.end() for match in _OPENING.finditer(text)][-1:]]
    spans = [text[start : text.rfind("}") + 1] for start in starts if start >= 0]
    for span in spans:
        with suppress(ValueError, RecursionError):
            json.loads(span)
            return span
    return (spans and spans[-1]) or text


def listed(problems: Sequence[str]) -> list[str]:
    """Few and short enough to fit in a message."""
    shown = [problem[:PROBLEM_LENGTH] for problem in problems[:MOST_PROBLEMS]]
    return [*shown, f"… and {more} more"] if (more := len(problems) - len(shown)) else shown


def correction(problems: Sequence[str], tool: str) -> str:
    how = f"call {tool} with the whole answer" if tool else "answer again with only the JSON object"
    return CORRECTION.format(problems="\n".join(f"- {each}" for each in listed(problems)), how=how)
