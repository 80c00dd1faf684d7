import asyncio
from contextlib import aclosing
from dataclasses import replace
from datetime import timedelta
from uuid import uuid4

import pytest
from django.core.management import call_command
from django.utils import timezone

from chat.evaluation.exported import read_snapshots
from chat.evaluation.rerun import Rerun
from chat.evaluation.snapshot import Snapshot
from chat.evaluation.suites.engine import Running, begin, evaluate, request_stop
from chat.evaluation.suites.planning import Subject, plan_evaluation, unfinished
from chat.evaluation.suites.sample import Sample, sample_at, samples_of
from chat.evaluation.verify import verify
from chat.files.file import Reading, file_of
from chat.models import (
    Agent,
    AgentVersion,
    Conversation,
    Document,
    Evaluation,
    LedgerEntry,
    Message,
    Rating,
    Result,
)
from chat.models.evaluation import total_cost
from chat.runs import start
from chat.runs.refusals import Refused
from chat.runtime import runtime
from tests.support.provider import Call, Gate, Reply
from tests.support.runs import ask, in_database, until
from tests.support.server import Response

pytestmark = pytest.mark.usefixtures("runs")


def file_agent(**content):
    return Subject("support", AgentVersion(**{"instructions": "Be brief."} | content))


def cases(count):
    return [Sample(f"case {n}", f"Question {n}", contains=["fine"]) for n in range(count)]


async def plan(owner, samples, subject=None, **options):
    return await in_database(plan_evaluation, owner, subject or file_agent(), samples, **options)


async def results_of(evaluation, samples, jobs=1):
    async with asyncio.timeout(30), aclosing(evaluate(evaluation, samples, jobs)) as results:
        return [result async for result in results]


async def outcomes(evaluation):
    return await in_database(lambda: [each.outcome for each in evaluation.results.all()])


@pytest.fixture
async def recorded(provider, conversation):
    provider.script(
        Reply(Call("get_weather", {"address": "杭州"})), Reply("多云。"), Reply("No coat.")
    )
    note = file_of("note.txt", b"I feel the cold.", Reading("text/plain", "I feel the cold."))
    await ask(conversation, "杭州的天气怎么样？", files=(note,))
    await ask(conversation, "Do I need a coat?")
    await in_database(conversation.refresh_from_db)
    return conversation


async def test_each_turn_of_an_export_is_asked_as_it_was(
    owner, provider, weather, recorded, tmp_path
):
    path = tmp_path / "chats.json"
    await in_database(call_command, "export_chats", "--output", str(path))
    await in_database(recorded.delete)
    samples = await in_database(lambda: samples_of(read_snapshots(path)[0], "coat"))
    before = [request["messages"] for request in provider.requests]
    provider.requests.clear()
    weather.requests.clear()
    provider.script(Reply("Sunny, I guess."), Reply("No coat."))

    evaluation = await plan(owner, samples, file_agent(instructions=recorded.system_prompt))
    first, second = await results_of(evaluation, samples)

    assert [request["messages"] for request in provider.requests] == [before[0], before[2]]
    assert (first.name, first.outcome) == ("coat #1", "failed")
    assert (second.name, second.outcome) == ("coat #2", "passed")
    assert not weather.requests
    assert await in_database(lambda: verify(second.conversation).problems()) == []
    await in_database(call_command, "export_chats", "--output", str(path))
    exported = await in_database(read_snapshots, path)
    assert [verify(each).problems() for each in exported] == [[], []]


async def test_jobs_run_at_once_past_the_limits_on_runs(owner, provider, monkeypatch, conversation):
    monkeypatch.setenv("AGENT_MAX_LIVE_RUNS", "1")
    monkeypatch.setenv("AGENT_MAX_RUNS_PER_MINUTE", "1")
    gate, samples = Gate(), cases(10)
    provider.respond = lambda body: Reply(gate, "Fine.", usage=(1000, 10, 0))
    evaluation = await plan(owner, samples, repeat=3)
    task = asyncio.create_task(results_of(evaluation, samples, jobs=20))
    await until(lambda: len(provider.requests) == 20)
    provider.script(Reply("The owner can still chat."))
    await ask(conversation, "Hello")
    assert len(provider.requests) == 21
    gate.open()
    results = await task

    assert sorted((each.name, each.attempt, each.outcome) for each in results) == [
        (sample.name, attempt, "passed") for sample in samples for attempt in (1, 2, 3)
    ]
    assert total_cost(results).dollars == 30 * results[0].cost > 0
    assert evaluation.ended_at
    assert evaluation.duration > timedelta(0)


async def test_a_failure_and_the_spending_limit_are_errors(owner, provider, monkeypatch):
    monkeypatch.setenv("AGENT_MAX_DAILY_USD", "0.0001")
    samples = cases(3)
    provider.script(
        Response(400, {"error": {"message": "No."}}), Reply("Fine.", usage=(9000, 9, 0))
    )
    results = await results_of(await plan(owner, samples), samples)
    assert [each.outcome for each in results] == ["error", "passed", "error"]
    assert results[2].reasons[0].code == "daily_limit"
    assert len(provider.requests) == 2

    monkeypatch.delenv("AGENT_MAX_DAILY_USD")
    provider.respond = lambda body: Reply("Fine.")
    found = await in_database(unfinished, owner, file_agent(), samples)
    assert [each.name for each in await results_of(found, samples)] == ["case 0", "case 2"]
    assert await outcomes(found) == ["passed"] * 3
    assert await in_database(Conversation._base_manager.count) == 3
    assert not await in_database(unfinished, owner, file_agent(), samples)


async def test_the_judge_is_recorded_has_no_tools_and_is_paid_for(owner, provider):
    samples = [Sample("polite", "Hello", rubric="It is polite.")]
    provider.script(Reply("Hello!", usage=(100, 1, 0)))
    provider.respond = lambda body: Reply("It is", finish="length", usage=(100, 1, 0))
    evaluation = await plan(owner, samples, judge_model="deepseek:deepseek-flash")
    (result,) = await results_of(evaluation, samples)
    assert result.outcome == "error"
    assert "tools" in provider.requests[0]
    assert "tools" not in provider.requests[1]
    assert await in_database(lambda: result.judge_conversations().count()) == 1
    assert result.cost == await in_database(LedgerEntry.objects.spent_today, owner.pk) > 0
    asked = provider.requests[1]
    assert (asked["temperature"], asked["thinking"]) == (0, {"type": "disabled"})

    provider.script(Reply("Hello!", usage=(100, 1, 0)))
    (again,) = await results_of(evaluation, samples)
    spent = await in_database(LedgerEntry.objects.spent_today, owner.pk)
    assert again.cost == spent == 2 * result.cost


@pytest.mark.parametrize(
    ("samples", "options", "words"),
    [
        ([], {}, "no case"),
        (cases(1) * 2, {}, "Two cases are named “case 0”"),
        ([Sample("a", "b", rubric="c")], {}, "needs a judge"),
        (cases(1), {"repeat": 0}, "at least once"),
        (cases(1), {"model": "anthropic:claude"}, "anthropic"),
        (cases(1), {"judge_model": "anthropic:claude"}, "anthropic"),
    ],
)
async def test_a_bad_plan_is_refused(owner, samples, options, words):
    with pytest.raises(Refused, match=words):
        await plan(owner, samples, **options)
    assert not await in_database(Evaluation.objects.exists)


@pytest.mark.parametrize("how", ["cancel", "stop", "shutdown"])
async def test_an_interrupted_evaluation_goes_on(owner, provider, how):
    samples = cases(3)
    provider.script(Reply("Fine."), Reply("Fi", Gate()))
    evaluation = await plan(owner, samples)
    task = asyncio.create_task(results_of(evaluation, samples))
    await until(lambda: len(provider.requests) == 2)
    with pytest.raises(Running):
        await begin(await in_database(Evaluation.objects.get), samples)
    if how == "cancel":
        task.cancel()
    elif how == "stop":
        await in_database(request_stop, evaluation)
    else:
        await runtime.worker().stop(0)
        runtime.worker().is_stopping = False
    await asyncio.wait([task])
    assert await outcomes(evaluation) == ["passed", "pending", "pending"]
    assert not await in_database(evaluation.is_running)

    assert not await in_database(unfinished, owner, file_agent(instructions="Other."), samples)
    edited = [replace(samples[0], contains=["good"]), *samples[1:]]
    assert not await in_database(unfinished, owner, file_agent(), edited)
    found = await in_database(unfinished, owner, file_agent(), samples)
    provider.respond = lambda body: Reply("Fine.")
    assert [each.name for each in await results_of(found, samples)] == ["case 1", "case 2"]
    assert await outcomes(evaluation) == ["passed"] * 3
    assert await in_database(Conversation._base_manager.count) == 3
    assert not await in_database(unfinished, owner, file_agent(), samples)


async def test_a_killed_process_loses_its_lease(owner, provider):
    samples, id = cases(1), uuid4()
    evaluation = await plan(owner, samples, id=id)
    assert await plan(owner, samples, id=id) == evaluation
    soon = timezone.now() + timedelta(seconds=0.3)
    await in_database(Evaluation.objects.update, holder="dead", lease_expires_at=soon)
    provider.script(Reply("Fine."))
    await begin(await in_database(unfinished, owner, file_agent(), samples), samples)
    await until(Evaluation.objects.exclude(ended_at=None).exists)
    assert await outcomes(evaluation) == ["passed"]


async def test_a_file_agent_searches_its_own_documents(owner, provider, tmp_path):
    (policy := tmp_path / "policy.txt").write_text("Refunds take nine days.")
    subject, samples = replace(file_agent(), documents=[tmp_path]), cases(1)
    provider.script(Reply(Call("search_documents", {"query": "refunds"})), Reply("Fine."))
    evaluation = await plan(owner, samples, subject)
    assert await in_database(unfinished, owner, subject, samples) == evaluation
    policy.write_text("")
    assert not await in_database(unfinished, owner, subject, samples)
    with pytest.raises(Refused, match=r"policy\.txt cannot be used"):
        await plan(owner, samples, subject)

    await results_of(evaluation, samples)
    assert "nine days" in provider.requests[1]["messages"][-1]["content"]
    await in_database(call_command, "export_chats", "--output", str(path := tmp_path / "all.json"))
    await in_database(evaluation.delete)
    for model in (Conversation, Document, Evaluation):
        assert not await in_database(model._base_manager.exists)

    await in_database(call_command, "import_chats", str(path))
    imported = await in_database(Conversation.objects.get)
    assert (imported.title, imported.kind) == ("case 0", "chat")


async def test_it_is_named_by_what_it_changed(owner):
    agent = await in_database(Agent.objects.create_from, "a", owner, AgentVersion(instructions="1"))

    async def name(version, **options):
        return (await plan(owner, cases(1), Subject("a", version, agent), **options)).name

    assert await name(agent.current) == "Version 1"
    draft = await in_database(agent.draft)
    draft.instructions, draft.tools = "2", []
    assert await name(draft) == "Draft: new instructions, other tools"
    await in_database(agent.save_version, draft, owner)
    assert await name(draft, model="x") == "Version 2: new instructions, other tools, deepseek:x"
    assert (await plan(owner, cases(1))).name == "support"
    changed = await plan(owner, cases(1), file_agent(temperature=0))
    assert changed.name == "support: another temperature"


@pytest.mark.parametrize("what", ["rating", "evaluation", "agent", "user", "ownership"])
async def test_deleting_leaves_no_copy(owner, stranger, provider, recorded, what):
    def rate():
        agent = Agent.objects.create_from("a", stranger, AgentVersion())
        rating = Rating.objects.create(
            conversation=recorded, message_id=recorded.leaf_id, is_good=True, agent=agent
        )
        return agent, rating, sample_at(recorded, recorded.leaf_id, "coat")

    agent, rating, sample = await in_database(rate)
    assert sample.digest == await in_database(
        lambda: samples_of(Snapshot.of(recorded), "")[1].digest
    )
    samples = [replace(sample, rating_id=rating.pk)]
    provider.respond = lambda body: Reply("No coat.")
    subject = Subject("a", agent.current, agent)
    evaluation = await plan(stranger, samples, subject, judge_model="deepseek-flash")
    (result,) = await results_of(evaluation, samples)
    rerun = await in_database(lambda: Rerun(result.conversation, stranger))
    await (await start.send(rerun.copy, *next(rerun.questions()))).wait()
    assert not await in_database(lambda: result.judge_conversations().exists())
    copies = Message.objects.exclude(conversation=recorded)
    assert await in_database(copies.filter(content="多云。").exists)

    await in_database(agent.save)
    assert await in_database(Result.objects.exists)

    gone = {"rating": rating, "evaluation": evaluation, "agent": agent, "user": stranger}
    agent.owner = owner
    await in_database(agent.save if what == "ownership" else gone[what].delete)
    assert await in_database(lambda: list(Conversation._base_manager.all())) == [recorded]
    assert not await in_database(Result.objects.exists)


async def test_a_rating_withdrawn_meanwhile_is_not_asked(owner, provider, recorded):
    values = {"conversation": recorded, "message_id": recorded.leaf_id, "is_good": True}
    rating = await in_database(Rating.objects.create, **values)
    sample = await in_database(sample_at, recorded, recorded.leaf_id, "coat")
    samples, gate = [*cases(1), replace(sample, rating_id=rating.pk)], Gate()
    provider.requests.clear()
    provider.script(Reply(gate, "Fine."))
    task = asyncio.create_task(results_of(await plan(owner, samples), samples))
    await until(lambda: provider.requests)
    await in_database(rating.delete)
    gate.open()
    assert [each.name for each in await task] == ["case 0"]
    assert len(provider.requests) == 1
    assert await in_database(Conversation._base_manager.count) == 2
