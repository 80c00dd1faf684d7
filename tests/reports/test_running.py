"""Against a real server, where an evaluation has to outlive the request that started it."""

from uuid import uuid4

import pytest
from django.urls import reverse

from chat.models import Conversation, Evaluation, ToolCall
from tests.agents.conftest import edit
from tests.reports.conftest import add_cases, support
from tests.support.provider import Call, Gate, Reply, Response
from tests.support.site import wait_for


@pytest.fixture
def post(agent, site, provider):
    add_cases(agent)
    provider.respond = support
    with site.client() as browser:

        def post(route, subject, **form):
            address = reverse(f"chat:{route}", args=[subject])
            return browser.post(address, data=form, follow_redirects=False)

        yield post


def evaluate(post, **form):
    return post(
        "agent_evaluate", "support", **{"version": 1, "repeat": 1, "ticket": uuid4()} | form
    )


def finished():
    wait_for(lambda: not Evaluation.objects.filter(ended_at=None).exists())
    return Evaluation.objects.first()


def test_a_double_click_starts_one_and_a_report_marks_what_changed(post, agent, provider, client):
    edit(agent, instructions="Be brief.")
    ticket = uuid4()
    assert len({evaluate(post, ticket=ticket).headers["location"] for _ in range(2)}) == 1
    old = finished()
    evaluate(post, ticket=ticket)
    assert (Evaluation.objects.count(), len(provider.requests)) == (1, 3)
    evaluate(post, ticket=ticket, version=2)
    new = finished()

    client.force_login(agent.owner)
    page = client.get(reverse("chat:evaluation", args=[new.pk]))
    assert page.context["baseline"] == old
    assert all(text in page.text for text in ("Broke: 1.", "&lt;b&gt;破损", "<ins>Be</ins>"))
    broken = new.results.get(outcome="failed")
    case = client.get(reverse("chat:evaluation_case", args=[new.pk, broken.pk])).text
    marks = (
        "已为您<del>退款</del>五元",
        "已为您<ins>记录</ins>五元",
        "<del>2</del>+3",
        "<ins>0</ins>+3",
    )
    assert all(text in case for text in (*marks, str(ToolCall.Source.GIVEN.label)))
    inspect = reverse(
        "chat:inspect_run", args=[broken.conversation_id, broken.conversation.runs.get().pk]
    )
    assert inspect in case
    assert client.get(inspect).status_code == 200


def test_it_stops_goes_on_and_is_deleted(post, agent, provider, client):
    gate = Gate()
    provider.respond = lambda body: (
        Reply(gate, "No.") if "damaged" in str(body["messages"][-1]) else support(body)
    )
    evaluate(post)
    evaluation = Evaluation.objects.get()
    wait_for(evaluation.results.filter(outcome="passed").exists)
    client.force_login(agent.owner)  # this process is not the one that runs it
    address = reverse("chat:evaluation", args=[evaluation.pk])
    assert all(text in client.get(address).text for text in ("1 of 2 answers", "every 1s"))
    assert post("evaluation_delete", evaluation.pk).status_code == 409

    post("evaluation_stop", evaluation.pk)
    wait_for(lambda: "Go on<" in client.get(address).text)
    assert "every 1s" not in client.get(address).text
    gate.open()
    provider.respond = support
    post("evaluation_resume", evaluation.pk)
    assert list(finished().results.values_list("outcome", flat=True)) == ["passed", "passed"]
    assert sum(body["messages"][-1]["content"] == "Hi" for body in provider.requests) == 1

    wait_for(lambda: not evaluation.is_running())
    assert post("evaluation_delete", evaluation.pk).status_code == 302
    assert (Evaluation.objects.count(), Conversation.objects.count()) == (0, 0)


def test_a_refusal_names_its_cause_and_no_field_makes_a_tool_live(post, agent, provider, weather):
    agent.cases.filter(name="greeting").update(rubric="It is polite.")
    assert "greeting" in (refused := evaluate(post)).text
    assert refused.status_code == 400
    assert "groq is not configured" in evaluate(post, judge_model="groq:x").text
    assert [evaluate(post, **bad).status_code for bad in ({"version": 9}, {"repeat": 0})] == [
        400
    ] * 2
    assert not Evaluation.objects.exists()

    agent.cases.filter(name="greeting").delete()
    edit(agent, tools=["get_weather"])
    provider.respond = None
    provider.script(Reply(Call("get_weather", {"address": "杭州"})), Reply("No."))
    evaluate(post, version=2, live_tools="on")
    finished()
    assert (ToolCall.objects.get().source, weather.requests) == ("not run", [])


def test_errors_are_asked_again(post, agent, provider, client):
    provider.respond = lambda body: Response(400, {"error": {"message": "Down."}})
    evaluate(post)
    evaluation = finished()
    client.force_login(agent.owner)
    address = reverse("chat:evaluation", args=[evaluation.pk])
    assert "Ask the errors again" in client.get(address).text
    provider.respond = support
    post("evaluation_resume", evaluation.pk)
    assert list(finished().results.values_list("outcome", flat=True)) == ["passed", "passed"]
    assert "Ask the errors again" not in client.get(address).text
