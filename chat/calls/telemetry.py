"""The log line and the OpenTelemetry span of a model call. Neither holds a message's text.

Spans and their attributes are named by the GenAI semantic conventions.
"""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from opentelemetry import trace
from opentelemetry.trace import Span, SpanKind, StatusCode

from chat.agent.events import Done, Failure
from chat.calls.response import Response
from chat.providers.profiles import vendor_of

logger = logging.getLogger("chat.runs.telemetry")  # the documented one, for runs and their calls
tracer = trace.get_tracer("agentsite")

# Where the conventions have another name for a profile's vendor.
PROVIDER_NAMES = {
    "azure": "azure.ai.openai",
    "gemini": "gcp.gemini",
    "mistral": "mistral_ai",
    "xai": "x_ai",
}


@contextmanager
def model_call(response: Response) -> Iterator[None]:
    """Around the reading of a response. It sets no context, so a generator may yield within it."""
    call, url = response.row, urlsplit(response.row.url)
    vendor = vendor_of(call.profile)
    attributes = {
        "gen_ai.provider.name": PROVIDER_NAMES.get(vendor, vendor),
        "gen_ai.request.model": call.options["model"],
        "gen_ai.request.stream": True,
        "server.address": url.hostname or "",
        "server.port": url.port or (443 if url.scheme == "https" else 80),
        "agentsite.call.purpose": str(call.purpose),
    }
    span = start_span(
        "chat",
        call.options["model"],
        call.conversation_id,
        call.run_id,
        attributes,
        SpanKind.CLIENT,
    )
    try:
        yield
    finally:
        _note_ending(span, response)
        span.end()


def _note_ending(span: Span, response: Response) -> None:
    ending, opened, outcome = response.reply.ending, response.reader.opened, "cut short"
    if isinstance(ending, Done):
        outcome = ending.reason.name.lower()
        span.set_attribute("gen_ai.response.finish_reasons", [outcome])
    elif isinstance(ending, Failure):
        kind = str(opened.status) if opened and opened.status != 200 else "provider_error"
        outcome = f"failed ({kind})"
        fail_span(span, kind)
    if ending and (usage := ending.usage):
        span.set_attribute("gen_ai.usage.input_tokens", usage.input)
        span.set_attribute("gen_ai.usage.output_tokens", usage.output)
        span.set_attribute("gen_ai.usage.cache_read.input_tokens", usage.cached)
    if response.first_token_ms is not None:
        span.set_attribute("gen_ai.response.time_to_first_chunk", response.first_token_ms / 1000)
    call = response.row
    logger.info(
        "Run %s: %s call, %s, %d ms.", call.run_id, call.purpose, outcome, response.duration_ms
    )


def start_span(
    operation: str,
    subject: str,
    conversation_id: object,
    run_id: int | None,
    attributes: Mapping[str, Any],
    kind: SpanKind = SpanKind.INTERNAL,
) -> Span:
    shared: dict[str, Any] = {
        "gen_ai.operation.name": operation,
        "gen_ai.conversation.id": conversation_id and str(conversation_id),
        "agentsite.run.id": run_id,
    }
    known = {name: value for name, value in {**shared, **attributes}.items() if value is not None}
    return tracer.start_span(f"{operation} {subject}", kind=kind, attributes=known)


def fail_span(span: Span, kind: str) -> None:
    span.set_attribute("error.type", kind)
    span.set_status(StatusCode.ERROR)
