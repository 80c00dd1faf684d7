"""Log lines and OpenTelemetry spans for runs and tools. None holds a message's text.

Spans and their attributes are named by the GenAI semantic conventions.
"""

import logging
from contextlib import AbstractContextManager

from opentelemetry import trace
from opentelemetry.trace import Span

from chat.agent.events import ToolResult
from chat.calls.telemetry import fail_span, start_span
from chat.models import Run

logger = logging.getLogger(__name__)


def begin_run(run: Run) -> Span:
    logger.info("Run %s began in conversation %s.", run.pk, run.conversation_id)
    return start_span(
        "invoke_agent", "agentsite", run.conversation_id, run.pk, {"gen_ai.agent.name": "agentsite"}
    )


def end_run(span: Span, run: Run) -> None:
    logger.info("Run %s is %s.", run.pk, run.state)
    span.set_attribute("agentsite.run.state", str(run.state))
    if run.state in (Run.State.FAILED, Run.State.INTERRUPTED, Run.State.RUNNING):
        fail_span(span, "not_stored" if run.is_running else str(run.state))
    span.end()


def within(span: Span, *, ends: bool = False) -> AbstractContextManager[Span]:
    """Make it the parent of new spans. Exceptions are left out, as they may quote a message."""
    return trace.use_span(span, ends, record_exception=False, set_status_on_exception=False)


def begin_tool(run: Run, name: str, call_id: str) -> Span:
    attributes = {"gen_ai.tool.name": name, "gen_ai.tool.call.id": call_id}
    return start_span(
        "execute_tool",
        name,
        run.conversation_id,
        run.pk,
        attributes | {"gen_ai.tool.type": "function"},
    )


def end_tool(span: Span, run: Run, name: str, result: ToolResult, duration_ms: int) -> None:
    if result.is_error:
        fail_span(span, "tool_error")
    outcome = "failed" if result.is_error else "done"
    logger.info("Run %s: tool %s, %s, %d ms.", run.pk, name, outcome, duration_ms)
