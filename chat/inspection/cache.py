"""Explains the prompt cache's misses along a branch.

Requests repeat their history, so reading them all would take quadratic time. Each is derived from
the branch, its options and its stored inputs, and those are compared instead.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import TextChoices
from django.utils.translation import gettext_lazy as _

from chat.models import Message, ModelCall, Recording
from chat.models.recording import RequestPart

# Providers cache in blocks, so even a hit leaves out the end of the request before.
HIT_SHARE = 0.8


class Cause(TextChoices):
    MODEL = "model", _("Another model")
    SYSTEM = "system", _("The system prompt changed")
    TOOLS = "tools", _("The tools changed")
    COMPACTION = "compaction", _("Compaction")
    OPTIONS = "options", _("The options changed, such as thinking")
    UNKNOWN = "unknown", _("Unknown: a recording is pruned or damaged")
    NOTHING = "nothing", _("Nothing on our side")


@dataclass(frozen=True, slots=True)
class Sent:
    """A call whose size was reported. It has causes only if it missed the cache."""

    call: ModelCall
    size: int
    causes: Sequence[Cause] = ()


@dataclass(frozen=True, slots=True)
class Inputs:
    system: str
    tools: str


def sent_along(path: Sequence[Message]) -> Iterator[Sent]:
    """The messages' `model_calls` should be prefetched."""
    inputs = _inputs_by_call(path[0].conversation_id) if path else {}
    before, is_compacted = None, False
    for message in path:
        for call in message.model_calls.all():
            if not (size := call.input_tokens):
                continue
            if call.purpose != ModelCall.Purpose.ANSWER:
                yield Sent(call, size)
                continue
            if before and call.cached_tokens < HIT_SHARE * min(before.input_tokens or 0, size):
                yield Sent(call, size, _causes(before, call, inputs, is_compacted))
            else:
                yield Sent(call, size)
            before, is_compacted = call, False
        if message.role == Message.Role.SUMMARY and message.state == Message.State.COMPLETE:
            is_compacted = True


def _causes(
    before: ModelCall, call: ModelCall, inputs: dict[int, Inputs | None], is_compacted: bool
) -> list[Cause]:
    if (before.model, before.url) != (call.model, call.url):
        return [Cause.MODEL]
    old, new = inputs.get(before.pk), inputs.get(call.pk)
    findings = {
        Cause.SYSTEM: old and new and old.system != new.system,
        Cause.TOOLS: old and new and old.tools != new.tools,
        Cause.COMPACTION: is_compacted,
        Cause.OPTIONS: _options(before) != _options(call),
    }
    causes = [cause for cause, is_found in findings.items() if is_found]
    return causes or [Cause.NOTHING if old and new else Cause.UNKNOWN]


def _options(call: ModelCall) -> dict[str, Any]:
    """Those that can change the prompt."""
    return {name: value for name, value in call.options.items() if name != "max_tokens"}


def _inputs_by_call(conversation_id: Any) -> dict[int, Inputs | None]:
    recordings = Recording.objects.filter(call__conversation=conversation_id)
    parts = RequestPart.objects.filter(
        conversation=conversation_id, number__in=recordings.values("inputs_part")
    )
    by_number = {number: _read(bytes(data)) for number, data in parts.values_list("number", "data")}
    return {id: by_number.get(number) for id, number in recordings.values_list("pk", "inputs_part")}


def _read(data: bytes) -> Inputs | None:
    try:
        fields = json.loads(data)
        return Inputs(fields["system"], json.dumps(fields["tools"]))  # the order of keys matters
    except (KeyError, RecursionError, TypeError, ValueError):
        return None
