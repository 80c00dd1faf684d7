from chat.agent.messages import ToolUse
from chat.evaluation.rerun import NOT_RECORDED, RecordedTools, Rerun, by_signature
from chat.models import ToolCall
from chat.runs import start
from chat.tools.toolbox import Tools
from chat.views.composer.tool_switches import switch_tools
from tests.support.provider import Reply
from tests.support.runs import ask, finished, in_database


async def results(recorded, *arguments):
    calls = [ToolCall(name="f", arguments=a, result=r, state=state) for a, r, state in recorded]
    tools = RecordedTools(Tools([]), recorded=by_signature(calls), live=False)
    answers = [await tools.run(ToolUse("id", "f", text)) for text in arguments]
    return [(answer.content, answer.is_error) for answer in answers]


async def test_the_order_of_keys_does_not_matter_but_values_do():
    recorded = [('{"a": 1, "b": {"c": 2, "d": 3}}', "hit", "done")]
    asked = '{"b":{"d":3,"c":2},"a":1}', '{"a": true, "b": {"c": 2, "d": 3}}', "[" * 100_000
    assert await results(recorded, *asked) == [("hit", False), *[(NOT_RECORDED, True)] * 2]


async def test_a_repeated_call_gets_its_results_in_order():
    recorded = [("", "busy", "error"), ("{}", "ready", "done")]
    assert await results(recorded, *["{}"] * 3) == [("busy", True), *[("ready", False)] * 2]


async def test_a_call_that_was_cut_short_has_no_result_to_reuse():
    assert await results([("{}", "Stopped.", "stopped")], "{}") == [(NOT_RECORDED, True)]


async def test_a_tool_that_was_switched_off_stays_off(runs, provider, conversation, owner):
    provider.respond = lambda body: Reply("Fine.")
    await in_database(switch_tools, conversation, {"calculate"}, set())
    await ask(conversation, "Hello")
    rerun = await in_database(Rerun, conversation, owner, live_tools=True)
    await finished(await start.send(rerun.copy, *next(rerun.questions())))
    before, after = ([t["function"]["name"] for t in body["tools"]] for body in provider.requests)
    assert "calculate" not in after
    assert after == before
