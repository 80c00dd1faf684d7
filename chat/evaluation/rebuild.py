"""Derives a past request again and compares it with the one that was sent.

These are plain values, so that `agentsite.testing` can use them where Django is not set up.
"""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from chat.agent.context import Options, derive_request
from chat.agent.messages import Node, ToolSchema
from chat.agent.summary import Excerpt, cut_excerpts, summary_request
from chat.agent.view import View
from chat.evaluation.difference import first_difference, side_by_side
from chat.providers.profiles import PROFILES
from chat.providers.protocols import body_parts


@dataclass(frozen=True, slots=True)
class History:
    """Each message of a conversation by its id, beside its parent's id."""

    messages: Mapping[int, tuple[int | None, Node]]

    def ids(self, leaf_id: int | None) -> list[int]:
        """The path from the root. It stops at a parent that an edit made circular or foreign."""
        path: dict[int, None] = {}
        while leaf_id is not None and leaf_id in self.messages and leaf_id not in path:
            path[leaf_id] = None
            leaf_id = self.messages[leaf_id][0]
        return list(reversed(path))

    def path(self, leaf_id: int) -> list[Node]:
        return [self.messages[id][1] for id in self.ids(leaf_id)]


@dataclass(frozen=True, slots=True)
class SentRequest:
    """A model call's inputs, and the `parts` of the body that they gave at the time."""

    profile: str
    options: Options
    system: str
    tools: Sequence[ToolSchema]
    leaf_id: int
    parts: Sequence[bytes]
    excerpt: Excerpt | None = None  # for a summary call
    so_far: str = ""  # what the call for the excerpt before it wrote


def derive_body(sent: SentRequest, history: History) -> bytes:
    """What today's code sends for these inputs."""
    path = history.path(sent.leaf_id)
    if excerpt := sent.excerpt:
        transcript = "".join(
            cut_excerpts(path, excerpt.before, excerpt.tokens)[excerpt.number :][:1]
        )
        request = summary_request(sent.so_far or View.of(path).summary, transcript, sent.options)
    else:
        request = derive_request(path, sent.system, sent.tools, sent.options)
    return b"".join(body_parts(PROFILES[sent.profile], request))


def request_difference(sent: SentRequest, history: History) -> str:
    """The rest of a sentence, as in "… differs at tools[0]: …". Empty if the bytes are equal."""
    recorded, derived = b"".join(sent.parts), derive_body(sent, history)
    if recorded == derived:
        return ""
    with suppress(ValueError):
        if difference := first_difference(json.loads(recorded), json.loads(derived), "now"):
            return difference
    texts = recorded.decode(errors="backslashreplace"), derived.decode()
    return f"in its bytes:\n{side_by_side(*texts, 'now')}"
