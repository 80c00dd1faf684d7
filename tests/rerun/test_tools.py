"""Which calls of an evaluation or a rerun run for real, and what the others get."""

import pytest

from chat.agent.messages import ToolUse
from chat.evaluation.rerun import Rerun
from chat.evaluation.stand_ins import NOT_APPROVED, NOT_RECORDED, StandIns, recorded
from chat.models import ToolCall
from chat.runs import start
from chat.runs.tools.read_result import read_result
from chat.tools.tool import tool
from chat.tools.toolbox import Tools
from chat.views.composer.tool_switches import switch_tools
from tests.support.provider import Reply
from tests.support.runs import ask, finished, in_database

A3 = '{"order": "A-3", "why": "damaged"}'
REWORDED = '{"order": "A-3", "why": "damaged in transit"}'


def refund(order: str, why: str = "") -> str:
    """Refund an order."""
    return "really ran"


def row(arguments, result, state="done", **other):
    return ToolCall(name="refund", arguments=arguments, result=result, state=state, **other)


async def results(*arguments, turn=(), others=(), offered=None, **options):
    offered = offered or tool(refund)
    tools = StandIns(recorded(turn), recorded(others), **options).wrap(Tools([offered]))
    answers = [await tools.run(ToolUse("id", offered.name, text)) for text in arguments]
    assert {answer.id for answer in answers} == {"id"}
    return [(answer.content, answer.source) for answer in answers]


async def test_the_order_of_keys_does_not_matter_but_values_do():
    asked = '{"why":"damaged","order":"A-3"}', REWORDED
    assert await results(*asked, turn=[row(A3, "$5")]) == [("$5", "reused"), ("$5", "approximate")]


async def test_another_turn_answers_only_the_same_arguments():
    found = await results(A3, REWORDED, others=[row(A3, "$5")])
    assert found == [("$5", "reused"), (NOT_RECORDED, "not run")]
    assert await results(A3, turn=[row(A3, "$6")], others=[row(A3, "$5")]) == [("$6", "reused")]


async def test_a_reworded_call_gets_the_nearest_result_that_the_tool_gave():
    turn = [
        row('{"order": "B-7", "why": "damaged"}', "$9"),
        row(REWORDED[:-1] + ', "x": 1}', "Invalid arguments. x", "error"),
        row(A3, "$5"),
    ]
    found = await results(REWORDED, REWORDED.replace("A-3", "B-7"), turn=turn)
    assert found == [("$5", "approximate"), ("$9", "approximate")]


async def test_a_repeated_call_gets_its_results_in_order():
    turn = [row("", "busy", "error"), row("{}", "ready")]
    assert [text for text, _ in await results(*["{}"] * 3, turn=turn)] == ["busy", "ready", "ready"]


@pytest.mark.parametrize(
    "call",
    [
        row(A3, "Stopped.", "stopped"),
        row(A3, "The user said no.", "denied"),
        row(A3, NOT_APPROVED, "error"),
        row(A3, "$5", source="approximate"),
        row(A3, "$5", source="given"),
    ],
)
async def test_what_the_tool_never_said_is_no_recorded_result(call):
    assert await results(A3, turn=[call]) == [(NOT_RECORDED, "not run")]


@pytest.mark.parametrize("live", [False, True])
async def test_a_cases_result_comes_first(live):
    found = await results(A3, turn=[row(A3, "$5")], results={"refund": ""}, live=live)
    assert found == [("", "given")]


@pytest.mark.parametrize(("repeats", "first"), [(True, "live"), (False, "reused")])
async def test_live_tools_repeat_a_recorded_call_only_in_an_evaluation(repeats, first):
    found = await results(A3, REWORDED, turn=[row(A3, "$5")], live=True, repeats=repeats)
    assert [source for _, source in found] == [first, "live"]
    assert found[1][0] == "really ran"


@pytest.mark.parametrize("option", [{"approval": True}, {"approver": "chat.rerun"}])
async def test_a_tool_that_needs_approval_never_runs(option):
    given = {"offered": tool(**option)(refund), "live": True}
    assert await results(A3, **given) == [(NOT_APPROVED, "not run")]
    assert await results(REWORDED, turn=[row(A3, "$5")], **given) == [("$5", "approximate")]


@pytest.mark.parametrize(
    ("arguments", "live"), [("{", False), ("[" * 900, False), ("{", True), ("{}", True)]
)
async def test_a_call_that_does_not_fit_is_not_run(arguments, live):
    [(text, source)] = await results(arguments, turn=[row(A3, "$5")], live=live)
    assert (source, "Call refund again" in text) == ("not run", True)


@pytest.mark.parametrize("name", ["search_documents", "read_document", "read_result", "run_python"])
async def test_a_users_tool_with_one_of_our_names_does_not_run(name):
    def own() -> str:
        """Mine."""
        return "really ran"

    own.__name__ = name
    assert await results("{}", offered=tool(own)) == [(NOT_RECORDED, "not run")]


async def test_our_own_reader_runs_without_live_tools():
    [(text, source)] = await results('{"call_id": "a", "start": 0}', offered=read_result)
    assert (source, text.startswith("read_result needs a user")) == ("live", True)


async def test_a_tool_that_was_switched_off_stays_off(runs, provider, conversation, owner):
    provider.respond = lambda body: Reply("Fine.")
    await in_database(switch_tools, conversation, {"calculate"}, set())
    await ask(conversation, "Hello")
    rerun = await in_database(Rerun, conversation, owner, live_tools=True)
    await finished(await start.send(rerun.copy, *next(rerun.questions())))
    before, after = ([t["function"]["name"] for t in body["tools"]] for body in provider.requests)
    assert "calculate" not in after
    assert after == before
