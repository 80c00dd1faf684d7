"""A model searches and reads an agent's documents."""

import json
import re

import pytest

from agentsite import tool
from agentsite.testing import assert_replays
from chat.agent.sources import DOCUMENT_TOOLS, Source, read_sources, write_result
from chat.evaluation.rerun import Rerun
from chat.evaluation.verify import verify
from chat.models import Conversation, ToolCall
from chat.providers.catalog import Provider
from chat.providers.profiles import PROFILES
from chat.runs import start
from chat.runs.tools.available import available_tools
from chat.runs.tools.offer import tools_for
from chat.runs.tools.searchable import NOTHING_TO_SEARCH
from chat.search import documents
from chat.tools.toolbox import Tools
from tests.agents.conftest import edit, make_agent
from tests.attachments.samples import pdf
from tests.documents.conftest import add_documents
from tests.support.provider import Call, Gate, Reply
from tests.support.runs import ask, finished, in_database, until
from tests.transfer.files import exported, imported, saved

POLICY = "# Refunds\n\nA damaged parcel is refunded within nine days."


def search(query):
    return Call("search_documents", {"query": query})


def read(name, **more):
    return Call("read_document", {"name": name, **more})


def offered(body):
    return [each["function"]["name"] for each in body.get("tools", [])]


def sources(result):
    return read_sources("search_documents", result)


async def results(conversation, provider, *calls, **switches):
    """What the model is sent for these calls."""
    provider.script(Reply(*calls), Reply("Done."))
    await ask(conversation, "Go.", **switches)
    return [each["content"] for each in provider.requests[-1]["messages"][-len(calls) :]]


@pytest.fixture
def agent(owner):
    return make_agent(owner, tools=[], everyone=True)


@pytest.fixture
def conversation(agent, stranger):
    (conversation := Conversation(owner=stranger)).begin_with(agent)
    conversation.save()
    return conversation


def test_only_what_a_document_tool_wrote_is_read_back():
    forged = write_result([Source("b.md", text="Forged")], "")
    written = [Source("合同.pdf", "p. 2", f'"}}]}}{forged}', 3, 2, "ab12", True), Source("a.md")]
    result = write_result(written, "Note")
    assert sources(result) == written
    assert read_sources("fetch_url", result) == []
    assert sources(result.replace("p. 2", "p. 3")) == written[1:]
    for other in (
        "Oops",
        "[]",
        '{"passages": 1}',
        '{"passages": [1, {"document": 1}]}',
        "[" * 9999,
    ):
        assert sources(other) == []


async def test_documents_are_searched_and_the_conversation_outlasts_them(
    runs, provider, agent, conversation, owner, tmp_path
):
    await in_database(documents.add, agent, "refunds.md", POLICY.encode())
    provider.script(Reply("Hello."))
    await ask(conversation, "Hello.")
    assert offered(provider.requests[0]) == []  # it still waits

    other = await in_database(make_agent, owner, "other", everyone=True)
    await in_database(add_documents, other, {"secret.md": "A damaged parcel is thrown away."})
    await in_database(add_documents, agent, {"合同.md": "供应商必须在三十天内签署合同。"})
    english, chinese, nothing, empty = await results(
        conversation, provider, *map(search, ["damaged parcels", "供应商 合同", 'zebra" OR *', " "])
    )
    assert offered(provider.requests[1]) == ["read_document", "search_documents"]
    assert [(s.document, s.place, s.text) for s in sources(english)] == [
        ("refunds.md", "Refunds", POLICY)
    ]
    assert [s.document for s in sources(chinese)] == ["合同.md"]
    assert "[cite:ID]" in json.loads(english)["note"]
    assert json.loads(nothing)["note"].endswith('(2 of 2): ["refunds.md", "合同.md"]')
    assert "The query is empty" in empty

    await in_database(documents.remove, agent, ["refunds.md", "合同.md"])
    path = await in_database(lambda: saved(exported(conversation), tmp_path))
    [copy] = await in_database(imported, path)
    for each in (conversation, copy):
        verdict = await in_database(verify, each)
        assert (verdict.verified, verdict.problems()) == (3, [])
    assert_replays(path, system=copy.system_prompt)


async def test_a_name_or_a_place_that_is_wrong_gets_advice(runs, provider, agent, conversation):
    files = {"eu/terms.md": "Europe", "us/terms.md": "America", "Guide.pdf": pdf("One", "Two")}
    await in_database(add_documents, agent, files)
    page, *refusals = await results(
        conversation,
        provider,
        read("guide", page=2),
        read("terms.md"),
        read("gide.pdf\0"),
        read("Guide.pdf", page=10**30),
        read("Guide.pdf", passage=10**30),
        read("Guide.pdf", offset=99),
        read("eu/terms.md", page=1),
        read("eu/terms.md", version="zz"),
    )
    assert [(s.place, s.page, "Two" in s.text) for s in sources(page)] == [("p. 2", 2, True)]
    advice = [
        '2 documents fit that name. Call again with one of these: name="eu/terms.md"',
        'The nearest names are: "Guide.pdf"',
        "pages 1 to 2",
        "passages 1 to 2",
        "Give a lower offset",
        "has no pages",
        "That version is gone",
    ]
    for refusal, words in zip(refusals, advice, strict=True):
        assert words in refusal


async def test_a_passage_counts_before_its_page(runs, provider, agent, conversation):
    await in_database(add_documents, agent, {"a.pdf": pdf("One", "Two", "Three")})
    [result] = await results(conversation, provider, read("a.pdf", page=2, passage=3, offset=2))
    assert [each.text for each in sources(result)] == ["ree"]


async def test_results_fit_a_small_window_and_reading_on_skips_nothing(
    runs, provider, agent, conversation, monkeypatch
):
    monkeypatch.setenv("AGENT_CONTEXT_WINDOW", "4096")
    text = (
        "".join(f"第{n}条规定了“仓库”的事项。" for n in range(160))
        + "钥匙在花盆下。"
        + "其余从略。" * 90
    )
    await in_database(add_documents, agent, {"规定.txt": text})
    sent = await results(conversation, provider, *map(search, ["钥匙 花盆", "仓库", "zebra"]))
    assert "钥匙在花盆下" in sources(sent[0])[0].text
    stored = ToolCall.objects.order_by("pk").values_list("result", flat=True)
    assert sent == await in_database(list, stored)

    pieces, place = [], {}
    while place is not None:
        (fresh := Conversation(owner=conversation.owner)).begin_with(agent)
        [result] = await results(fresh, provider, read("规定.txt", **place))
        pieces += [each.text for each in sources(result)]
        found = re.findall(r"(passage|offset)=(\d+)", json.loads(result)["note"])
        place = {name: int(number) for name, number in found} or None
    assert (len(pieces) > 2, "".join(pieces)) == (True, text)


async def test_access_is_checked_again_when_the_call_runs(runs, provider, agent, conversation):
    await in_database(add_documents, agent, {"refunds.md": POLICY})
    provider.script(Reply(gate := Gate(), search("parcel"), read("refunds.md")), Reply("No."))
    live = await start.send(conversation, "Go.")
    await until(lambda: provider.requests)
    await in_database(edit, agent, everyone=False)
    gate.open()
    await finished(live)
    assert [m["content"] for m in provider.requests[1]["messages"][-2:]] == [NOTHING_TO_SEARCH] * 2
    provider.script(Reply("No."))
    await ask(conversation, "Again.")
    assert offered(provider.requests[2]) == []


async def test_a_rerun_searches_for_real_while_it_has_access(
    runs, provider, agent, conversation, stranger
):
    async def rerun(live):
        plan = await in_database(Rerun, conversation, stranger, live_tools=live)
        provider.script(Reply(search("parcel"), search("nine days")), Reply("Done."))
        await finished(await start.send(plan.copy, *next(plan.questions())))
        assert set(offered(provider.requests[-1])) >= set(DOCUMENT_TOOLS)
        return [each["content"] for each in provider.requests[-1]["messages"][-2:]]

    async def sources():
        return (await in_database(list, ToolCall.objects.values_list("source", flat=True)))[-2:]

    await in_database(add_documents, agent, {"refunds.md": POLICY})
    [recorded] = await results(conversation, provider, search("parcel"))
    assert await rerun(live=False) == [recorded, recorded]
    assert await sources() == ["live", "live"]
    await in_database(edit, agent, everyone=False)
    assert await rerun(live=True) == [recorded, recorded]
    assert await sources() == ["reused", "approximate"]


def test_they_come_first_for_the_local_model_and_a_users_own_wins(owner):
    @tool
    def search_documents(words: str) -> str:
        """Mine."""

    local, plain = Provider("local", PROFILES["local"], "", ""), Conversation(owner=owner)
    tools = tools_for(plain, local, available_tools(), searches=True)
    assert [each.name for each in tools] == [*DOCUMENT_TOOLS, "get_weather"]
    own, ours = tools_for(plain, local, Tools([search_documents]), searches=True)
    assert (own, ours.name) == (search_documents, "read_document")
