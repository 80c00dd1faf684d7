"""`approve`, and the options that hold for one run."""

import asyncio
import pickle

import pytest
from django.contrib.auth.models import Permission, User
from pydantic import BaseModel

from agentsite import api
from agentsite.python_api.following import NOT_VALIDATED
from agentsite.testing import Call, Reply, scripted_model
from chat.models import Conversation, ModelCall, Run
from chat.runs import start
from chat.runtime import runtime
from tests.support import replies


class Outcome(BaseModel):
    erased: bool


def waiting(user, **options):
    with pytest.raises(api.NeedsApproval) as raised:
        api.ask(user, "Go", **options)
    return pickle.loads(pickle.dumps(raised.value))


def offered(request):
    return [tool["function"]["name"] for tool in request.get("tools", [])]


def test_the_owner_gets_the_answer_after_the_last_decision(owner):
    usage = api.Usage(10, 2, 4)
    script = Reply(calls=[Call("erase"), Call("erase")], usage=usage), Reply("Half.", usage=usage)
    with scripted_model(*script) as requests:
        wait = waiting(owner)
        id, (first, second) = wait.conversation_id, wait.calls
        assert first == api.ToolCall("call_1_0", "erase", "{}")
        assert api.approve(owner, id, first.id) is None
        answer = api.approve(owner, id, second.id, False, "不要")
        assert api.approve(owner, id, first.id) == answer == api.Answer("Half.", id)
        with pytest.raises(api.AlreadyDecided):
            api.approve(owner, id, second.id)

    assert (answer.usage, answer.cost) == (api.Usage(20, 4, 8), None)
    allowed, denied = (each["content"] for each in requests[1]["messages"][-2:])
    assert allowed == "erased"
    assert denied.endswith("They said: 不要")


def test_a_run_keeps_its_output_tools_and_temperature_through_each_wait(owner):
    with scripted_model(Call("erase"), Call("erase"), "{}", '{"erased": true}') as requests:
        wait = waiting(owner, output=Outcome, tools=["erase"], temperature=0.5)
        id = wait.conversation_id
        with pytest.raises(api.NeedsApproval) as again:
            api.approve(owner, id, wait.calls[0].id)
        answer = api.approve(owner, id, again.value.calls[0].id, output=Outcome)

    assert answer.output == Outcome(erased=True)
    assert [offered(each) for each in requests] == [["erase", "read_result", "final_answer"]] * 4
    assert [each["temperature"] for each in requests] == [0.5] * 4


def test_a_repeated_decision_does_not_ask_for_its_corrections_again(owner):
    with scripted_model(Call("erase"), "{}", "[]", '{"erased": true}') as requests:
        id = waiting(owner, output=Outcome).conversation_id
        first, second = (api.approve(owner, id, "call_1_0", output=Outcome) for _ in range(2))

    assert (second, second.output, len(requests)) == (first, Outcome(erased=True), 4)


def test_an_answer_that_approve_could_not_validate_says_so(owner):
    with scripted_model(Call("erase"), '{"erased": true}'):
        id = waiting(owner, output=Outcome).conversation_id
        unchecked = api.approve(owner, id, "call_1_0")
        checked = api.approve(owner, id, "call_1_0", output=Outcome)

    assert (unchecked.output, unchecked.warnings) == (None, (NOT_VALIDATED,))
    assert (checked.output, checked.warnings) == (Outcome(erased=True), ())


@pytest.mark.parametrize("again", [start.retry, start.resume])
def test_retry_and_continue_keep_the_output_and_the_tools(owner, model, again):
    model.script(replies.Reply("{", finish="length"), replies.Reply('{"erased": true}'))
    with pytest.raises(api.Failed):
        api.ask(owner, "Go", output=Outcome, tools=["erase"])
    conversation = Conversation.objects.get()

    async def press():
        await (await again(conversation, conversation.leaf_id)).wait()

    runtime.in_background(press()).result()
    assert [offered(each) for each in model.requests] == [
        ["erase", "read_result", "final_answer"]
    ] * 2


def test_bad_arguments_decide_nothing(owner):
    with scripted_model(Call("erase")):
        id = waiting(owner).conversation_id
        with pytest.raises(ValueError, match="not asked for Outcome"):
            api.approve(owner, id, "call_1_0", output=Outcome)
        with pytest.raises(TypeError, match="allow must be a bool"):
            api.approve(owner, id, "call_1_0", "no")
        for ids in [(id, "other"), ("other", "call_1_0")]:
            with pytest.raises(api.NotFound):
                api.approve(owner, *ids)
    assert Run.objects.get().state == "waiting"


def test_only_an_approver_decides_and_learns_nothing(db):
    asker, approver, stranger = (User.objects.create(username=name) for name in "abc")
    approver.user_permissions.add(Permission.objects.get(codename="change_group"))
    with scripted_model(Call("pay"), "Paid."):
        id = waiting(asker).conversation_id
        with pytest.raises(api.NotApprover):
            api.approve(asker, id, "call_1_0")
        with pytest.raises(api.NotFound):
            api.approve(stranger, id, "call_1_0")
        assert api.approve(approver, id, "call_1_0") is None
        assert Run.objects.get().state == "done"


def test_from_async_code_with_a_real_connection(owner, model):
    model.script(replies.Reply(replies.Call("erase", id="c")), replies.Reply("Gone."))
    id = waiting(owner).conversation_id

    async def twice():
        return await asyncio.gather(*(api.aapprove(owner, id, "c") for _ in range(2)))

    assert asyncio.run(twice()) == [api.Answer("Gone.", id)] * 2


def test_the_cost_is_that_of_the_runs_calls(owner, model):
    model.script(replies.Reply(replies.Call("erase", id="c")), replies.Reply("Gone."))
    id = waiting(owner).conversation_id

    cost = api.approve(owner, id, "c").cost

    before, after = ModelCall.objects.filter(purpose="answer")
    assert cost == before.cost + after.cost > after.cost


def test_tools_only_narrow_and_only_for_one_run(db):
    user = User.objects.create(username="plain")
    with scripted_model("1", Call("pay"), "2", "3") as requests:
        id = api.ask(user, "Go", tools=[], temperature=1).conversation_id
        Conversation.objects.update(tools_allowed=["count_groups", "disband", "erase"])
        narrowed = api.ask(user, "Go", conversation_id=id, tools=["erase", "disband", "pay"])
        assert api.ask(user, "Go", conversation_id=id).warnings == ()

    [warning] = narrowed.warnings
    assert "left out: disband, pay." in warning
    assert offered(requests[0]) == []
    assert offered(requests[1]) == ["erase", "read_result"]
    assert "no tool named 'pay'" in requests[2]["messages"][-1]["content"]
    assert offered(requests[3]) == ["count_groups", "erase", "read_result"]
    assert [each.get("temperature") for each in requests] == [1, None, None, None]


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"tools": ["erase", "erasee"]}, api.Refused),
        ({"tools": "erase"}, TypeError),
        ({"tools": [print]}, TypeError),
        ({"temperature": "1"}, TypeError),
        ({"temperature": 2.1}, ValueError),
        ({"temperature": float("nan")}, ValueError),
    ],
)
def test_a_bad_option_stores_nothing(owner, options, error):
    with pytest.raises(error, match=r"tools|temperature"):
        api.ask(owner, "Go", **options)
    assert not Conversation.objects.exists()
