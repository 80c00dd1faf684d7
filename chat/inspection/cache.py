"""Explains the prompt cache's misses along a branch.

Requests repeat their history, so reading them all would take quadratic time. Each is derived from
the branch, its options and its stored inputs, and those are compared instead.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from django.db.models import TextChoices
from django.utils.translation import gettext_lazy as _

from chat.calls.recording import Recordings, Unreadable
from chat.models import Message, ModelCall

# Providers cache in blocks, so even a hit leaves out the end of the request before.
HIT_SHARE = 0.8


NOT_IN_PROMPT = (
    "is_gateway",
    "max_tokens",
    "max_pictures",
    "picture_bytes",
    "reads_whole",
    "key_variable",
    "temperature",
    "only_tools",
)


class MissCause(TextChoices):
    MODEL = "model", _("Another model")
    SYSTEM = "system", _("The system prompt changed")
    TOOLS = "tools", _("The tools changed")
    COMPACTION = "compaction", _("Compaction")
    OPTIONS = "options", _("The options changed, such as thinking")
    UNKNOWN = "unknown", _("Unknown: a recording is pruned or damaged")
    NOTHING = "nothing", _("Nothing on our side")


@dataclass(frozen=True, slots=True)
class RequestSize:
    """A call whose size was reported. It has causes only if it missed the cache."""

    call: ModelCall
    size: int
    causes: Sequence[MissCause] = ()


def request_sizes(path: Sequence[Message]) -> Iterator[RequestSize]:
    if not path:
        return
    recordings = Recordings.for_inputs(path[0].conversation_id)
    before, is_compacted = None, False
    for message in path:
        for call in message.model_call_list:
            if not (size := call.input_tokens):
                continue
            if call.purpose != ModelCall.Purpose.ANSWER:
                yield RequestSize(call, size)
                continue
            if before and call.cached_tokens < HIT_SHARE * min(before.input_tokens or 0, size):
                yield RequestSize(call, size, _causes(before, call, recordings, is_compacted))
            else:
                yield RequestSize(call, size)
            before, is_compacted = call, False
        if message.role == Message.Role.SUMMARY and message.state == Message.State.COMPLETE:
            is_compacted = True


def _causes(
    before: ModelCall, call: ModelCall, recordings: Recordings, is_compacted: bool
) -> list[MissCause]:
    if (before.model, before.url) != (call.model, call.url):
        return [MissCause.MODEL]
    old, new = _inputs(before, recordings), _inputs(call, recordings)
    findings = {
        MissCause.SYSTEM: old and new and old["system"] != new["system"],
        MissCause.TOOLS: old and new and old["tools"] != new["tools"],
        MissCause.COMPACTION: is_compacted,
        MissCause.OPTIONS: _options(before) != _options(call),
    }
    causes = [cause for cause, is_found in findings.items() if is_found]
    return causes or [MissCause.NOTHING if old and new else MissCause.UNKNOWN]


def _options(call: ModelCall) -> dict[str, Any]:
    """Those that can change the prompt."""
    return {
        name: value for name, value in call.options.items() if value and name not in NOT_IN_PROMPT
    }


def _inputs(call: ModelCall, recordings: Recordings) -> dict[str, str] | None:
    try:
        system, tools = recordings.inputs(call)
    except Unreadable:
        return None
    # As text, since the order of keys matters to a cache.
    return {"system": system, "tools": json.dumps([asdict(tool) for tool in tools])}
