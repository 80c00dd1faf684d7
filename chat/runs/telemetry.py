"""Log lines and OpenTelemetry spans for runs, model calls and tools. None holds a message's text.

Spans and their attributes are named by the GenAI semantic conventions.
"""

import logging
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import Any
from urllib.parse import urlsplit

from opentelemetry import trace
from opentelemetry.trace import Span, SpanKind, StatusCode

from chat.agent.events import Done, Failure, ToolResult
from chat.models import Run
from chat.calls.response import Response

logger = logging.getLogger(__name__)
tracer = trace.get_tracer("agentsite")

# Where the conventions have another name for a profile's vendor.
PROVIDER_NAMES = {
    "azure": "azure.ai.openai",
    "gemini": "gcp.gemini",
    "mistral": "mistral_ai",
    "xai": "x_ai",
}


def begin_run(run: Run) -> Span:
    logger.info("Run %s began in conversation %s.", run.pk, run.conversation_id)
    return _start("invoke_agent", "agentsite", run, {"gen_ai.agent.name": "agentsite"})


def end_run(span: Span, run: Run) -> None:
    logger.info("Run %s is %s.", run.pk, run.state)
    span.set_attribute("agentsite.run.state", str(run.state))
    if run.state in (Run.State.FAILED, Run.State.INTERRUPTED, Run.State.RUNNING):
        _fail(span, "not_stored" if run.is_running else str(run.state))
    span.end()


def within(span: Span, *, ends: bool = False) -> AbstractContextManager[Span]:
    """Make it the parent of new spans. Exceptions are left out, as they may quote a message."""
    return trace.use_span(span, ends, record_exception=False, set_status_on_exception=False)


@contextmanager
def model_call(draft: Response) -> Iterator[None]:
    """Around the reading of a response. It sets no context, so a generator may yield within it."""
    call, url = draft.call, urlsplit(draft.call.url)
    attributes = {
        "gen_ai.provider.name": PROVIDER_NAMES.get(call.profile, call.profile),
        "gen_ai.request.model": call.options["model"],
        "gen_ai.request.stream": True,
        "server.address": url.hostname or "",
        "server.port": url.port or (443 if url.scheme == "https" else 80),
        "agentsite.call.purpose": str(call.purpose),
    }
    span = _start("chat", call.options["model"], call.run, attributes, SpanKind.CLIENT)
    try:
        yield
    finally:
        _note_ending(span, draft)
        span.end()


def _note_ending(span: Span, draft: Response) -> None:
    ending, opened, outcome = draft.reply.ending, draft.reader.opened, "cut short"
    if isinstance(ending, Done):
        outcome = ending.reason.name.lower()
        span.set_attribute("gen_ai.response.finish_reasons", [outcome])
    elif isinstance(ending, Failure):
        kind = str(opened.status) if opened and opened.status != 200 else "provider_error"
        outcome = f"failed ({kind})"
        _fail(span, kind)
    if ending and (usage := ending.usage):
        span.set_attribute("gen_ai.usage.input_tokens", usage.input)
        span.set_attribute("gen_ai.usage.output_tokens", usage.output)
        span.set_attribute("gen_ai.usage.cache_read.input_tokens", usage.cached)
    if draft.first_token_ms is not None:
        span.set_attribute("gen_ai.response.time_to_first_chunk", draft.first_token_ms / 1000)
    call = draft.call
    logger.info(
        "Run %s: %s call, %s, %d ms.", call.run_id, call.purpose, outcome, draft.duration_ms
    )


def begin_tool(run: Run, name: str, call_id: str) -> Span:
    attributes = {"gen_ai.tool.name": name, "gen_ai.tool.call.id": call_id}
    return _start("execute_tool", name, run, attributes | {"gen_ai.tool.type": "function"})


def end_tool(span: Span, run: Run, name: str, result: ToolResult, duration_ms: int) -> None:
    if result.is_error:
        _fail(span, "tool_error")
    outcome = "failed" if result.is_error else "done"
    logger.info("Run %s: tool %s, %s, %d ms.", run.pk, name, outcome, duration_ms)


def _start(
    operation: str,
    subject: str,
    run: Run,
    attributes: Mapping[str, Any],
    kind: SpanKind = SpanKind.INTERNAL,
) -> Span:
    shared: dict[str, Any] = {
        "gen_ai.operation.name": operation,
        "gen_ai.conversation.id": str(run.conversation_id),
        "agentsite.run.id": run.pk,
    }
    return tracer.start_span(
        f"{operation} {subject}", kind=kind, attributes={**shared, **attributes}
    )


def _fail(span: Span, kind: str) -> None:
    span.set_attribute("error.type", kind)
    span.set_status(StatusCode.ERROR)
