"""`agentsite.api` against a provider on loopback."""

import asyncio
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from asgiref.sync import sync_to_async
from django.contrib.auth.models import AnonymousUser
from django.core.exceptions import SynchronousOnlyOperation
from django.db import connection

from agentsite import api
from agentsite.testing import Fail, scripted_model
from chat.models import Conversation, Message, Recording, Run
from chat.runtime import runtime
from tests.support.replies import Call, Drop, Gate, Raw, Reply, Think
from tests.support.site import command


def test_an_answer_is_stored_and_recorded_and_can_be_followed_up(owner, model):
    model.script(Reply("你好", "！"), Reply("Again."))

    first = api.ask(owner, "你好", system="Be brief.")
    second = api.ask(owner, "More", conversation_id=first.conversation_id)

    conversation = Conversation.objects.get(owner=owner, system_prompt="Be brief.")
    assert first == api.Answer("你好！", str(conversation.pk))
    assert second == api.Answer("Again.", str(conversation.pk))
    assert [m.content for m in Message.objects.all()] == ["你好", "你好！", "More", "Again."]
    assert Recording.objects.count() == 2
    assert command("replay", conversation.pk, "--verify").returncode == 0


def test_the_events_of_a_run_with_a_tool(owner, model):
    model.script(Reply(Think("Count."), Call("count_groups", id="c1")), Reply("None."))

    started, *events = api.stream(owner, "How many?", thinking=True)

    assert events == [
        api.ReasoningDelta("Count."),
        api.ToolCall("c1", "count_groups", "{}"),
        api.ToolResult("c1", "0"),
        api.TextDelta("None."),
        api.Answer("None.", started.conversation_id),
    ]


def test_a_refusal_comes_as_plain_text(owner, model):
    model.script(Reply(Raw(b'data: {"choices": [{"delta": {"refusal": "No."}}]}\n\n')))
    assert api.TextDelta("No.") in list(api.stream(owner, "Go"))


def test_words_come_at_once_and_a_run_that_is_left_goes_on(owner, model):
    model.script(Reply("One", gate := Gate(), " two"))
    events = api.stream(owner, "Count")
    id = next(events).conversation_id
    assert next(events) == api.TextDelta("One")
    events.close()

    with pytest.raises(api.Busy, match="busy"):
        api.ask(owner, "Faster", conversation_id=id)
    gate.open()
    runtime.wait()

    assert [message.content for message in Message.objects.all()] == ["Count", "One two"]


def test_a_run_outlives_its_callers_event_loop(owner, model):
    model.script(Reply("One", gate := Gate(), " two"))

    async def give_up():
        task = asyncio.create_task(api.aask(owner, "Count"))
        await asyncio.to_thread(gate.reached.wait, 30)
        task.cancel()

    asyncio.run(give_up())
    gate.open()
    runtime.wait()

    assert Run.objects.get().state == Run.State.DONE


async def test_async_code_asks_and_is_kept_from_blocking(owner, model):
    model.script(Reply("Yes."))

    assert (await api.aask(owner, "Well?")).text == "Yes."
    with pytest.raises(SynchronousOnlyOperation, match="aask"):
        api.ask(owner, "Well?")


def test_an_async_tool_can_query_while_the_caller_holds_asgirefs_thread(owner, model, settings):
    settings.AGENT_TOOL_TIMEOUT = 20
    model.script(Reply(Call("count_groups", id="c1")), Reply("None."))

    events = asyncio.run(sync_to_async(list)(api.stream(owner, "How many?")))

    assert api.ToolResult("c1", "0") in events


def test_threads_ask_at_the_same_time(owner, model):
    gates = [Gate() for _ in range(3)]
    model.script(*(Reply(gate, "Yes.") for gate in gates))

    with ThreadPoolExecutor(3) as pool:
        answers = [pool.submit(api.ask, owner, "Well?") for _ in gates]
        assert all(gate.reached.wait(30) for gate in gates)
        for gate in gates:
            gate.open()

    assert [answer.result().text for answer in answers] == ["Yes."] * 3


def test_a_tool_can_ask_too(owner, model):
    model.script(Reply(Call("delegate", id="c1")), Reply("Inner."), Reply("Outer."))

    assert api.ToolResult("c1", "Inner.") in list(api.stream(owner, "Go"))


def test_what_is_refused_stores_nothing(owner, stranger, conversation, model, django_user_model):
    with pytest.raises(api.NotFound, match="stranger has no conversation"):
        api.ask(stranger, "Hi", conversation_id=conversation.pk)
    with pytest.raises(api.NotFound, match="nonsense"):
        api.ask(owner, "Hi", conversation_id="nonsense")
    django_user_model.objects.filter(pk=stranger.pk).update(is_active=False)
    with pytest.raises(api.InactiveUser, match="stranger is inactive"):
        api.ask(stranger, "Hi")
    with pytest.raises(api.InactiveUser, match="anonymous"):
        api.ask(AnonymousUser(), "Hi")
    with pytest.raises(api.InactiveUser, match="not in the database"):
        api.ask(django_user_model(username="unsaved"), "Hi")
    with pytest.raises(api.Refused, match="empty"):
        api.ask(owner, " ")
    with pytest.raises(api.Refused, match="limit"):
        api.ask(owner, "x" * 500_001)
    with pytest.raises(TypeError, match=r"auth\.User, not str"):
        api.ask("owner", "Hi")
    with pytest.raises(TypeError, match="string, not NoneType"):
        api.ask(owner, None)
    for name, value in {"system": 3, "model": 3, "thinking": "no"}.items():
        with pytest.raises(TypeError, match=f"{name} must be a"):
            api.ask(owner, "Hi", **{name: value})
    with pytest.raises(ValueError, match="new conversation"):
        api.ask(owner, "Hi", conversation_id=conversation.pk, system="Other.")

    assert (Conversation.objects.count(), Message.objects.count()) == (1, 0)


def test_a_limit_on_the_user_has_its_own_exception(owner, settings):
    settings.AGENT_MAX_RUNS_PER_MINUTE = 1
    with scripted_model("One."):
        api.ask(owner, "Hi")
        with pytest.raises(api.OverLimit, match="AGENT_MAX_RUNS_PER_MINUTE"):
            api.ask(owner, "Hi")


def test_a_providers_failure_names_the_cause_and_the_conversation(owner, model):
    with scripted_model(Fail("Insufficient Balance", 402)), pytest.raises(api.Failed) as refused:
        api.ask(owner, "Hi")
    model.script(Reply("Half", Drop()))
    with pytest.raises(api.Failed, match="cut off"):
        api.ask(owner, "Hi", conversation_id=refused.value.conversation_id)

    copy = pickle.loads(pickle.dumps(refused.value))
    assert "Insufficient Balance" in str(copy)
    assert Conversation.objects.get(pk=copy.conversation_id).leaf.content == "Half"


def test_an_answer_that_is_cut_short_says_so(owner, model):
    model.script(Reply("Half", finish="length"))

    answer = api.ask(owner, "Hi")

    assert answer.text == "Half"
    assert answer.notice == Message.objects.last().notice != ""


def test_a_stop_from_elsewhere_is_a_failure(owner, model):
    model.script(Reply("One", Gate()))
    events = api.stream(owner, "Count")
    next(events)
    Run.objects.update(stop_requested=True)

    with pytest.raises(api.Failed, match="stopped"):
        list(events)


def test_a_call_that_needs_approval_waits_and_the_next_question_denies_it(owner, model):
    model.script(Reply(Call("erase")), Reply("As you wish."))

    with pytest.raises(api.NeedsApproval, match="allow erase") as waiting:
        api.ask(owner, "Erase")
    assert Run.objects.get().state == Run.State.WAITING
    api.ask(owner, "No", conversation_id=waiting.value.conversation_id)

    assert Message.objects.filter(tool_calls__state="denied").exists()


SCRIPT = """
import multiprocessing, sys
from django.contrib.auth.models import User
from django.db import connection
from agentsite import api

user = User.objects.get()
print(api.ask(user, "Parent").text)
if sys.platform == "linux" and connection.vendor == "sqlite":
    connection.close()
    work = lambda api=api, user=user: print(api.ask(user, "Child").text)
    (child := multiprocessing.get_context("fork").Process(target=work)).start()
    child.join()
for event in api.stream(user, "Leave"):
    if event == api.TextDelta("So far"):
        break
"""


def test_a_script_can_fork_and_its_exit_saves_the_run_that_it_left(owner, model):
    forks = sys.platform == "linux" and connection.vendor == "sqlite"  # a pool cannot be forked
    texts = ["First.", "Second."][: 1 + forks]
    model.script(*map(Reply, texts), Reply("So far", Gate()))

    result = command("shell", "--no-imports", "-c", SCRIPT)

    assert (result.stdout.split(), result.stderr) == (texts, "")
    assert Run.objects.last().state == Run.State.INTERRUPTED
    assert Message.objects.last().content == "So far"
