"""An agent's cases: from a rating or by hand, as samples, and written out as a suite."""

from io import BytesIO, StringIO
from zipfile import ZipFile

import pytest
from django.core.management import CommandError, call_command
from django.urls import reverse

from chat.evaluation.suites.engine import evaluate
from chat.evaluation.suites.planning import Subject, plan_evaluation
from chat.evaluation.suites.stored import stored_samples
from chat.evaluation.suites.suite_file import read_suite
from chat.models import Case, Message, Rating, Result
from chat.search import documents
from tests.ratings.conftest import rate, signed_in, withdraw
from tests.support.provider import Reply
from tests.support.runs import in_database

CASES = "/agents/support/cases/"
BY_HAND = {
    "name": 'The "damaged" parcel',
    "question": "订单坏了。\r\nHelp.",
    "calls": "calculate\r\n\r\n calculate ",
    "not_contains": "cannot",
    "results": "calculate = Refunded $5 = ¥35",
}


@pytest.fixture
def client(owner):
    return signed_in(owner)


def make_case(client):
    return client.post(f"/ratings/{Rating.objects.get().pk}/case", follow=True)


def test_a_bad_answer_is_no_standard_and_a_double_click_makes_one_case(answer, agent, client):
    rate(answer)
    assert make_case(client).redirect_chain == make_case(client).redirect_chain
    [sample] = stored_samples(agent)
    assert (sample.name, sample.question, sample.standard) == ("退多少？", "退多少？", None)
    assert sample.rubric.endswith("It names no amount.")
    assert [each.content for each in sample.history] == ["Hello", "你好"]
    assert [call.name for call in sample.recorded.tool_calls] == ["calculate"]
    assert (sample.case_id, sample.rating_id) == (Case.objects.get().pk, Rating.objects.get().pk)


def test_a_good_answer_is_the_standard_until_it_is_rated_bad(answer, agent, client):
    rate(answer, "good", "Thanks")
    make_case(client)
    [sample] = stored_samples(agent)
    assert (sample.standard.answer, sample.rubric) == (answer.content, "")
    rate(answer, "bad", "Wrong after all")
    [sample] = stored_samples(agent)
    assert sample.standard is None
    assert "Wrong after all" in sample.rubric


def test_a_case_with_nothing_to_check_waits_for_a_check(answer, agent, client):
    rate(answer, note="")
    assert "left out of evaluations" in make_case(client).text
    assert "Needs a check" in client.get(CASES).text
    for tab in ("", "evaluations/"):
        assert "It is asked its 0 cases." in client.get(CASES.replace("cases/", tab)).text
    assert stored_samples(agent) == []
    client.post(f"{CASES}{Case.objects.get().pk}/save", {"name": "amount", "contains": "42"})
    assert [each.contains for each in stored_samples(agent)] == [["42"]]


def test_written_by_hand_edited_and_deleted(agent, client):
    form = BY_HAND | {"function": "os:getcwd"}
    assert [client.post(f"{CASES}create", form).status_code for _ in range(2)] == [302, 302]
    [sample] = stored_samples(agent)
    assert (sample.question, sample.calls, sample.function) == (
        "订单坏了。\nHelp.",
        ["calculate"],
        None,
    )
    assert sample.results == {"calculate": "Refunded $5 = ¥35"}
    address = f"{CASES}{sample.case_id}/"
    assert BY_HAND["results"] in client.get(address).text
    assert "name is taken" in client.post(f"{CASES}create", form | {"rubric": "Kind."}).text
    client.post(f"{address}save", form | {"rubric": "Kind."})
    assert Case.objects.get().rubric == "Kind."
    client.post(f"{address}delete")
    assert "订单坏了" in client.post(f"{address}save", form).text
    assert not Case.objects.exists()


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"calls": "", "not_contains": " "}, "Give the case a rubric"),
        ({"calls": "two words"}, "not the name of a tool"),
        ({"not_calls": "calculate"}, "could never pass"),
        ({"results": "refund"}, "name = result"),
        ({"name": "x" * 201}, "at most 200"),
    ],
)
def test_a_bad_case_is_refused_and_keeps_its_text(agent, client, change, reason):
    response = client.post(f"{CASES}create", BY_HAND | change)
    assert (response.status_code, Case.objects.count()) == (400, 0)
    assert reason in response.text
    assert "订单坏了" in response.text


@pytest.mark.parametrize("verdict", ["good", "bad"])
def test_the_suite_holds_the_same_cases_and_nothing_private(
    answer, agent, client, tmp_path, verdict
):
    rate(answer, verdict)
    make_case(client)
    client.post(f"{CASES}create", BY_HAND)
    documents.add(agent, "../退款.md", b"Five days.")
    agent.documents.update(state="ready")
    call_command("agents", "cases", "support", str(folder := tmp_path / "suite"), stdout=StringIO())
    found = (each for each in folder.rglob("*") if each.is_file())
    files = {each.relative_to(folder).as_posix(): each.read_bytes() for each in found}
    archive = ZipFile(BytesIO(client.get(f"{CASES}suite.zip").content))
    assert {name: archive.read(name) for name in archive.namelist()} == files
    assert files["documents/_../退款.md"] == b"Five days."
    for private in ("PRIVATE", "member", str(answer.conversation_id)):
        assert private.encode() not in b"".join(files.values())

    rated, _ = samples = read_suite(folder / "suite.toml", agent.owner).samples
    assert [each.digest for each in samples] == [each.digest for each in stored_samples(agent)]
    assert rated.load_files(rated.history[0].labels)[0].data == b"order A-3"


def test_eval_runs_the_written_suite(answer, client, provider, tmp_path):
    rate(answer, note="")
    make_case(client)
    client.post(f"{CASES}{Case.objects.get().pk}/save", {"name": "amount", "contains": "$42"})
    call_command("agents", "cases", "support", str(tmp_path / "suite"), stdout=StringIO())
    provider.script(Reply("You get $42."))
    call_command("eval", str(tmp_path / "suite/suite.toml"), stdout=StringIO())
    assert Result.objects.get().outcome == "passed"
    sent = str(provider.requests[-1])
    assert "order A-3" in sent
    assert "PRIVATE" not in sent


async def test_withdrawing_removes_the_copies_that_an_evaluation_made(
    answer, agent, client, provider
):
    def plan():
        rate(answer, note="")
        make_case(client)
        Case.objects.update(contains=["$42"])
        samples = stored_samples(agent)
        subject = Subject(agent.name, agent.current, agent)
        return plan_evaluation(agent.owner, subject, samples), samples

    provider.script(Reply("You get $42."))
    assert [each.outcome async for each in evaluate(*await in_database(plan))] == ["passed"]
    copies = Message.objects.filter(content="退多少？")
    assert await in_database(copies.count) == 2
    await in_database(withdraw, answer)
    assert (await in_database(copies.count), await in_database(Result.objects.count)) == (1, 0)


async def test_the_report_shows_the_rated_answer_beside_the_new_one(
    answer, agent, client, provider
):
    def plan():
        samples = stored_samples(agent)
        subject = Subject(agent.name, agent.current, agent)
        return plan_evaluation(agent.owner, subject, samples), samples

    await in_database(rate, answer, "good")
    await in_database(make_case, client)
    provider.respond = lambda body: Reply("No <b>money</b>.")
    for marks in (["<del>Some</del>", "<ins>No</ins>", "<del><b>calculate"], ["Some &lt;b&gt;"]):
        [result] = [each async for each in evaluate(*await in_database(plan))]
        address = reverse("chat:evaluation_case", args=[result.evaluation_id, result.pk])
        page = (await in_database(client.get, address)).text
        assert all(mark in page for mark in (*marks, "Rated answer", "6*7"))
        assert "PRIVATE" not in page
        assert str(answer.conversation_id) not in page


def test_what_the_command_refuses(agent, client, tmp_path):
    def refusal(*more):
        with pytest.raises(CommandError) as caught:
            call_command("agents", "cases", "support", str(tmp_path), *more)
        return str(caught.value)

    assert "no cases" in refusal()
    client.post(f"{CASES}create", BY_HAND)
    assert "Only the owner" in refusal("--user", "member")
    (tmp_path / "suite.toml").write_text("mine")
    assert "not empty" in refusal()
    assert (tmp_path / "suite.toml").read_text() == "mine"
