"""What a model gets back from a tool call."""

import asyncio
import json
import threading
from datetime import datetime
from decimal import Decimal
from functools import wraps
from typing import Annotated

import pytest
from django.contrib.auth.models import User
from django.utils.translation import gettext_lazy
from pydantic import AfterValidator

from chat.agent.events import ToolResult
from chat.agent.messages import ToolUse
from chat.runs.tools.available import conditions
from chat.tools.context import ToolContext
from chat.tools.tool import ToolError, tool
from chat.tools.toolbox import MAX_RESULT_BYTES, Tools


@tool
def label(ids: list[int], note: str = ""):
    """Label some rows."""
    return [ids, note]


def giving(value):
    @tool
    def give():
        """Return a value."""
        return value

    return give


async def run(one, arguments=""):
    return await Tools([one], conditions()).run(ToolUse("c1", one.name, arguments))


def test_tools_are_listed_by_name():
    tools = Tools([label, giving(1)])
    assert [schema.name for schema in tools.schemas] == ["give", "label"]
    assert (tools.get("label"), tools.get("other")) == (label, None)


def test_two_tools_cannot_share_a_name():
    with pytest.raises(ValueError, match="Two tools are named give"):
        Tools([giving(1), giving(2)])


@pytest.mark.parametrize("arguments", ["", " \n", "{}"])
async def test_empty_arguments_are_an_empty_object(arguments):
    assert await run(giving("杭州"), arguments) == ToolResult("c1", "杭州")


async def test_any_value_becomes_a_string():
    order = {"at": datetime(2026, 5, 1, 8), "total": Decimal("9.50"), "city": "杭州"}
    assert await run(giving(None)) == ToolResult("c1", "null")
    assert await run(giving(order)) == ToolResult(
        "c1", '{"at": "2026-05-01T08:00:00", "total": "9.50", "city": "杭州"}'
    )
    assert await run(giving(b"\xff")) == ToolResult("c1", r"b'\xff'")


async def test_a_query_set_is_read_as_a_list(transactional_db):
    await User.objects.acreate(username="ann")
    names = User.objects.filter(username="ann").values_list("username", flat=True)
    result = await run(giving({"names": names, "label": gettext_lazy("People")}))
    assert json.loads(result.content) == {"names": ["ann"], "label": "People"}


async def test_a_sync_tool_s_validators_and_generator_stay_off_the_event_loop():
    def name_thread(value):
        return threading.current_thread().name

    @tool
    def where(checked_in: Annotated[str, AfterValidator(name_thread)]):
        """Name the threads."""
        yield checked_in
        yield name_thread(None)

    assert json.loads((await run(where, '{"checked_in": ""}')).content) == ["tool", "tool"]


async def test_json_in_a_string_is_decoded_only_where_no_string_is_wanted():
    result = await run(label, '{"ids": "[1, 2]", "note": "[1, 2]"}')
    assert json.loads(result.content) == [[1, 2], "[1, 2]"]


async def test_results_can_be_stored():
    assert (await run(giving("a\0b\ud83d"))).content == "a\ufffdb\ufffd"


async def test_an_unknown_tool_lists_the_known_ones():
    result = await Tools([label, giving(1)]).run(ToolUse("c1", "lable", "{}"))
    message = "There is no tool named 'lable'. The tools are: give, label."
    assert result == ToolResult("c1", message, is_error=True)


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ('{"ids": [1', "not valid JSON"),
        ("[1]", "not a JSON object"),
        ("{}", "ids: Field required"),
        ('{"ids": [1, "x"]}', "ids.1: Input should be a valid integer"),
        ('{"ids": "one"}', "ids: Input should be a valid list"),
        ('{"ids": [], "colour": "red"}', "colour: Extra inputs"),
    ],
)
async def test_bad_arguments_are_explained(arguments, problem):
    result = await run(label, arguments)
    assert result.is_error
    assert problem in result.content


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize(
    ("error", "message"),
    [
        (ToolError("没有这个订单\0"), "没有这个订单\ufffd"),
        (KeyError("order"), "fail failed with KeyError: 'order'"),
        (TimeoutError("socket"), "fail failed with TimeoutError: socket"),
        (SystemExit(2), "fail failed with SystemExit: 2"),
        (StopIteration(), "raised StopIteration"),
        (asyncio.CancelledError(), "fail failed with CancelledError"),
    ],
)
async def test_what_a_tool_raises_becomes_its_result(is_async, error, message):
    def fail():
        """Fail."""
        raise error

    @wraps(fail)
    async def fail_async():
        fail()

    result = await run(tool(fail_async if is_async else fail))
    assert result.is_error
    assert result.content.endswith(message)


async def test_cancellation_passes_through():
    started = asyncio.Event()

    @tool
    async def wait():
        """Wait for ever."""
        started.set()
        await asyncio.Future()

    task = asyncio.create_task(run(wait))
    await started.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task


async def test_an_async_function_under_a_sync_decorator_is_awaited():
    async def greet():
        """Greet."""
        return "你好"

    assert (await run(tool(wraps(greet)(lambda: greet())))).content == "你好"


async def test_a_sync_tool_past_its_limit_has_an_unknown_outcome():
    release = threading.Event()

    @tool(timeout=0.01)
    def hang():
        """Hang."""
        release.wait(60)

    result = await run(hang)
    release.set()
    assert result.is_error
    assert "after 0.01 s and may still be running: outcome unknown" in result.content


async def test_a_result_is_limited_in_bytes():
    assert not (await run(giving("a" * MAX_RESULT_BYTES))).is_error
    result = await run(giving("杭" * (MAX_RESULT_BYTES // 2)))
    assert result.is_error
    assert "24,000,000 bytes is over the limit of 16,000,000" in result.content


async def test_the_model_can_neither_see_nor_set_the_context():
    @tool
    def whoami(context: ToolContext):
        """Name the user."""
        return context.user

    tools, context = Tools([whoami]), ToolContext("ada", "c")
    assert whoami.schema.parameters["properties"] == {}
    assert (await tools.run(ToolUse("c1", "whoami", ""), context)).content == "ada"
    forged = ToolUse("c1", "whoami", '{"context": {"user": "root", "conversation_id": "c"}}')
    assert "context: Extra inputs" in (await tools.run(forged, context)).content
    assert "this call has none" in (await run(whoami)).content


def test_a_context_inside_another_type_is_refused():
    def whoami(contexts: list[ToolContext]):
        """Name the users."""

    with pytest.raises(TypeError, match="a parameter of its own"):
        tool(whoami)
