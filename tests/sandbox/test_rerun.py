from chat.evaluation.rerun import Rerun
from chat.models import ToolCall
from chat.runs import start
from tests.support.provider import Call, Reply
from tests.support.runs import ask, finished, in_database


async def test_a_rerun_runs_code_without_live_tools(sandbox, runs, provider, conversation, owner):
    provider.script(Reply(Call("run_python", {"code": "print(6 * 7)"})), Reply("42."))
    await ask(conversation, "Work it out.")
    provider.script(Reply(Call("run_python", {"code": "print(6 * 9)"})), Reply("54."))
    rerun = await in_database(Rerun, conversation, owner)
    await finished(await start.send(rerun.copy, *next(rerun.questions())))
    call = await in_database(ToolCall.objects.latest, "pk")
    assert (call.result.strip(), call.source) == ("54", "live")
