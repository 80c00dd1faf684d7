import logging

import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.trace import SpanKind, StatusCode

from agentsite import tool
from agentsite.settings.logs import DiscreetFormatter
from chat.calls import telemetry
from chat.models import ModelCall, Run
from tests.support.deepseek_frames import error
from tests.support.provider import Call, Reply, Think
from tests.support.runs import ask

SECRET = "枇杷"


@tool
def look_up(word: str) -> str:
    """Look a word up."""
    try:
        raise KeyError(word)
    except KeyError as cause:
        raise ExceptionGroup(word, [ValueError(word)]) from cause


@pytest.fixture
def spans(monkeypatch, caplog):
    monkeypatch.setenv("AGENT_TOOLS", __name__)
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(telemetry, "tracer", provider.get_tracer("agentsite"))
    caplog.set_level(logging.INFO, "chat")
    monkeypatch.setattr(caplog.handler, "formatter", DiscreetFormatter())
    yield exporter.get_finished_spans
    for span in exporter.get_finished_spans():
        assert SECRET not in repr((span.name, dict(span.attributes), span.status.description))
        assert not span.events


async def test_a_run_is_the_parent_of_its_calls_and_tools(
    spans, runs, conversation, provider, caplog
):
    provider.script(Reply(Think(SECRET), Call("look_up", {"word": SECRET}, id="a")), Reply(SECRET))
    await ask(conversation, SECRET)

    first, used, second, run = spans()
    assert [(span.name, span.kind) for span in spans()] == [
        ("chat deepseek-flash", SpanKind.CLIENT),
        ("execute_tool look_up", SpanKind.INTERNAL),
        ("chat deepseek-flash", SpanKind.CLIENT),
        ("invoke_agent agentsite", SpanKind.INTERNAL),
    ]
    assert {span.parent.span_id for span in (first, used, second)} == {run.context.span_id}
    usage, id = (await ModelCall.objects.afirst()).usage, (await Run.objects.aget()).pk
    assert {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "deepseek",
        "gen_ai.conversation.id": str(conversation.pk),
        "gen_ai.response.finish_reasons": ("tool_use",),
        "gen_ai.usage.input_tokens": usage.input,
        "gen_ai.usage.output_tokens": usage.output,
        "agentsite.run.id": id,
    }.items() <= dict(first.attributes).items()
    assert (used.attributes["gen_ai.tool.call.id"], used.status.status_code) == (
        "a",
        StatusCode.ERROR,
    )
    assert run.status.status_code == StatusCode.UNSET
    assert f"Run {id}: tool look_up, failed" in caplog.text
    assert f"Run {id} is done." in caplog.text
    assert all(word in caplog.text for word in ("KeyError", "ValueError", "in look_up"))
    assert SECRET not in caplog.text


async def test_a_failure_is_named_by_its_status(spans, runs, conversation, provider, caplog):
    provider.script(Reply(Call(SECRET, {})), error(402, f"No credit for {SECRET}"))
    await ask(conversation, SECRET)

    assert [(span.name, span.attributes.get("error.type")) for span in spans()] == [
        ("chat deepseek-flash", None),
        ("execute_tool unknown", "tool_error"),
        ("chat deepseek-flash", "402"),
        ("invoke_agent agentsite", "failed"),
    ]
    assert "answer call, failed (402)" in caplog.text
    assert SECRET not in caplog.text
