"""Search by meaning, through a scripted `/embeddings`, and once through a real model."""

import asyncio
import json
from datetime import timedelta
from decimal import Decimal

import pytest
from django.core.management import call_command
from django.utils import timezone
from huggingface_hub.errors import HfHubHTTPError

from chat.conf.checks import check_options
from chat.management.doctor.embeddings import check_embeddings
from chat.models import Document, Embedder, LedgerEntry, Vector
from chat.providers.local.hub import REFUSALS
from chat.runtime import runtime
from chat.search import documents, embedding, vectors
from chat.search.fusion import fuse
from chat.search.lease import LEASE
from chat.search.search import search
from tests.agents.conftest import make_agent
from tests.documents.conftest import add_documents
from tests.search.test_find import add
from tests.support.embeddings import EmbeddingServer, error
from tests.support.minilm import MiniLM
from tests.support.server import Response
from tests.support.vendors import write_providers

SUBJECTS = [("refund", "退款"), ("holiday", "休假"), ("laptop", "电脑")]
FILES = {
    "holiday.txt": "Everyone has 25 days of paid holiday a year.",
    "laptop.txt": "Report a lost laptop to the security team at once.",
    "refund.txt": "A damaged parcel is refunded within nine days.",
}


def by_subject(text):
    return [0.1, *(float(any(word in text for word in words)) for words in SUBJECTS)]


@pytest.fixture
def server(provider, monkeypatch, tmp_path):
    with EmbeddingServer(by_subject) as server:
        price = "[providers.vectors.models.small]\nprice = { input = 2, output = 0 }\n"
        write_providers(tmp_path, server.providers_file() + price)
        monkeypatch.setattr("django.conf.settings.AGENT_HOME", tmp_path, raising=False)
        monkeypatch.setenv("VECTORS_API_KEY", server.key)
        monkeypatch.setenv("AGENT_EMBEDDING_MODEL", "vectors:small")
        yield server


@pytest.fixture
def agent(owner, server):
    add_documents(agent := make_agent(owner), FILES)
    return agent


def catch_up():
    asyncio.run(embedding.embed_waiting(at_once=True))


def found(agent, query, user_id=None):
    async def ask():
        return await search(runtime.worker(), agent.documents.all(), query, 5, user_id)

    return [each.document.name for each in asyncio.run(ask())]


def status(agent):
    return embedding.embedding_status(agent.documents.all())


def test_keywords_come_first_and_then_meaning_at_each_one_s_expense(agent, server, stranger):
    assert (found(agent, "refund"), found(agent, "退款")) == (["refund.txt"], [])
    assert (server.batches, status(agent).waiting) == ([], 3)
    catch_up()
    assert found(agent, "退款", stranger.pk)[0] == "refund.txt"
    assert status(agent) == ("vectors:small", 3, 0, 0, "")
    entries = LedgerEntry.objects.order_by("pk").values_list("user", "model", "cost")
    assert list(entries) == [
        (agent.owner_id, "vectors:small", Decimal("0.0006")),
        (stranger.pk, "vectors:small", Decimal("0.0002")),
    ]


def test_only_the_given_documents_are_searched_and_removed_ones_leave_nothing(agent, owner):
    add_documents(other := make_agent(owner, name="other"), {"secret.txt": "refund"})
    catch_up()
    assert (found(other, "休假"), sorted(found(agent, "退款"))) == (["secret.txt"], [*FILES])
    documents.remove(agent, FILES)
    assert (found(agent, "退款"), Vector.objects.count()) == ([], 1)


def test_it_goes_on_where_it_failed_and_one_caller_does_the_work(agent, server):
    add_documents(agent, {f"{n}.txt": f"Note {n}" for n in range(22)})
    ten = Response(200, {"data": [{"embedding": by_subject("")}] * 10})
    server.scripted += [ten, error(503, "Away")]
    catch_up()
    assert status(agent)[1:3] == (10, 15)
    assert "Away" in status(agent).problem
    assert LedgerEntry.objects.filter(is_estimate=True, cost__gt=0).count() == 1

    async def together():
        await asyncio.gather(*(embedding.embed_waiting(at_once=True) for _ in range(3)))

    asyncio.run(together())
    assert list(map(len, server.batches)) == [10, 10, 10, 5]
    assert status(agent) == ("vectors:small", 25, 0, 0, "")


def test_the_spending_limit_stops_one_user_s_calls(agent, server, stranger, monkeypatch):
    add_documents(agent, {f"{n}.txt": f"Note {n}" for n in range(22)})
    add_documents(other := make_agent(stranger, name="other"), {"a.txt": "refund"})
    monkeypatch.setenv("AGENT_MAX_DAILY_USD", "0.001")
    catch_up()
    assert (status(agent)[1:3], status(other)[1:]) == ((10, 15), (1, 0, 0, ""))
    assert "spending limit" in status(agent).problem
    assert found(agent, "退款", agent.owner_id) == []
    assert found(agent, "refund", agent.owner_id) == ["refund.txt"]
    assert found(agent, "退款", stranger.pk)[0] == "refund.txt"

    LedgerEntry.objects.update(started_at=timezone.now() - timedelta(days=1))
    catch_up()
    assert status(agent).embedded == 20


def test_a_killed_process_is_taken_over_when_its_lease_lapses(agent):
    Embedder.objects.create(model="vectors:small", holder="other", held_at=timezone.now())
    catch_up()
    assert status(agent).waiting == 3
    Embedder.objects.update(held_at=timezone.now() - LEASE)
    catch_up()
    assert status(agent).waiting == 0


def test_a_rate_limit_is_waited_out(agent, server, monkeypatch):
    monkeypatch.setenv("AGENT_RETRIES", "1")
    monkeypatch.setattr("chat.providers.retries.FIRST_PAUSE_SECONDS", 0)
    server.scripted.append(error(429, "Slow down"))
    catch_up()
    assert status(agent).embedded == 3
    entries = LedgerEntry.objects.order_by("pk").values_list("state", "cost")
    assert list(entries) == [("failed", 0), ("finished", Decimal("0.0006"))]


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (error(401, f"Not {EmbeddingServer.key}"), "Check VECTORS_API_KEY"),
        (error(404, "Nothing here"), "Check AGENT_EMBEDDING_MODEL"),
        (lambda exchange: exchange.pause(30), "no vectors within 0.5 seconds"),
        (Response(200, b"<html>"), "a vector for each text"),
        (Response(200, {"data": []}), "a vector for each text"),
        (Response(200, b'{"data": [{"embedding": [1, NaN]}]}'), "a vector for each text"),
        (Response(200, {"data": [{"embedding": [0, 0]}]}), "a vector for each text"),
        (Response(200, {"data": [{"embedding": "AACAPw=="}]}), "a vector for each text"),
    ],
)
def test_keywords_go_on_while_the_provider_fails(agent, server, monkeypatch, caplog, reply, words):
    catch_up()
    with monkeypatch.context() as patch:
        patch.setattr(embedding, "QUERY_SECONDS", 0.5 if callable(reply) else 30)
        server.scripted.append(reply)
        assert found(agent, "refund") == found(agent, "parcel") == ["refund.txt"]
    assert len(server.batches) == 2  # the second search did not wait for it
    assert words in status(agent).problem
    assert server.key not in status(agent).problem + caplog.text

    Embedder.objects.update(failed_at=timezone.now() - timedelta(minutes=1))
    assert found(agent, "退款")[0] == "refund.txt"
    assert status(agent).problem == ""


def test_a_text_that_is_too_long_or_refused_holds_up_no_other(agent, server):
    def choosy(text):
        if len(text) > 300 or "parcel" in text:
            raise ValueError(f"Not taken: {text}")
        return by_subject(text)

    server.embed = choosy
    add_documents(agent, {"long.txt": "No refund. " * 90})
    catch_up()
    assert found(agent, "退款")[0] == "long.txt"
    assert found(agent, "parcel") == ["refund.txt"]
    assert status(agent) == ("vectors:small", 3, 0, 1, "")


def test_a_provider_that_refuses_everything_is_not_blamed_on_the_passages(agent, server):
    server.scripted += [error(400, "Not an embedding model")] * 2
    catch_up()
    assert status(agent)[1:4] == (0, 3, 0)
    assert "Not an embedding model" in status(agent).problem


def test_vectors_catch_up_with_another_model_or_another_size(agent, server, monkeypatch):
    catch_up()
    monkeypatch.setenv("AGENT_EMBEDDING_MODEL", "vectors:large:v2")
    assert (found(agent, "退款"), status(agent)[:3]) == ([], ("vectors:large:v2", 0, 3))
    catch_up()
    server.embed = lambda text: [0, *by_subject(text)]
    assert (found(agent, "refund"), status(agent).waiting) == (["refund.txt"], 3)
    catch_up()
    assert found(agent, "退款")[0] == "refund.txt"


def test_the_page_says_what_waits_after_a_change_and_why(agent, server, client, monkeypatch):
    def said():
        return client.get("/agents/support/documents/").text

    client.force_login(agent.owner)
    catch_up()
    assert "by meaning" not in said()
    monkeypatch.setenv("AGENT_EMBEDDING_MODEL", "vectors:large")
    Embedder.objects.create(model="vectors:large", failed_at=timezone.now())  # so it stays behind
    assert "Passages to go: 3." in said()
    server.scripted.append(error(503, "<b>Away</b>"))
    catch_up()
    assert "&lt;b&gt;Away" in said()


def test_documents_past_the_limit_are_found_by_keywords(agent, monkeypatch):
    monkeypatch.setattr(vectors, "MAX_PASSAGES", 2)
    monkeypatch.setattr(vectors, "READ_AT_ONCE", 1)
    catch_up()
    assert status(agent)[1:4] == (2, 0, 1)
    assert found(agent, "电脑") == ["laptop.txt", "holiday.txt"]
    assert "refund.txt" in found(agent, "refund")


def test_meaning_settles_a_near_tie_and_yields_to_clear_keywords():
    nearest = list(range(1, 101))
    assert fuse({50: 9.0, 2: 8.5}, nearest, 1) == [2]
    assert fuse({50: 20.0, 2: 8.5}, nearest, 1) == [50]
    assert fuse({}, nearest, 3) == [1, 2, 3]
    assert fuse({7: 2.0, 8: 1.0}, [], 5) == [7, 8]


def test_chance_matches_of_words_cannot_crowd_out_the_nearest():
    assert 1 in fuse(dict.fromkeys(range(50, 70), 20.0), list(range(1, 101)), 3)


def test_the_nearest_cannot_crowd_out_the_passages_that_have_the_word():
    assert {900, 901} <= set(fuse({900: 2.0, 901: 1.9}, list(range(1, 1001)), 8))


def test_an_attachment_has_no_vectors_and_is_found_all_the_same(agent, conversation):
    add_documents(agent, {f"{n}.txt": f"Note {n}" for n in range(27)})
    add(conversation, ["Hangzhou, 3 parcels"] * 30, name="orders.csv")
    catch_up()

    async def ask():
        return await search(runtime.worker(), Document.objects.all(), "Hangzhou", 8)

    names = [each.document.name for each in asyncio.run(ask())]
    assert (names[0], names.count("orders.csv") >= 4) == ("orders.csv", True)


@pytest.mark.parametrize(
    ("setting", "words"),
    [("small", "must be PROVIDER:MODEL"), ("openai:small", "openai is not set up")],
)
def test_a_bad_setting_is_named_and_keywords_go_on(agent, monkeypatch, setting, words):
    monkeypatch.setenv("AGENT_EMBEDDING_MODEL", setting)
    (fault,) = check_options()
    assert words in fault.msg
    assert (found(agent, "refund"), status(agent).problem) == (["refund.txt"], fault.msg)


def test_doctor_asks_the_model_and_counts_what_waits(agent, server):
    server.scripted.append(error(402, "No money"))
    failed, _, waiting = check_embeddings(embedding.usable_provider())
    assert (failed.verdict, "No money" in failed.text, ": 3." in waiting.text) == ("FAIL", 1, 1)
    catch_up()
    assert [each.text for each in check_embeddings(embedding.usable_provider())] == [
        "vectors:small gives vectors of 4 numbers",
        "Passages with a vector: 3",
    ]


@pytest.mark.model
def test_a_real_model_finds_english_passages_for_chinese_questions(agent, server, tmp_path, capsys):
    try:
        server.embed = MiniLM()
    except HfHubHTTPError as refusal:
        if refusal.response.status_code not in REFUSALS:
            raise
        pytest.skip(str(refusal))
    (trips := tmp_path / "trips.txt").write_text("Book flights through the travel office.")
    call_command("documents", "add", "support", str(trips))
    for question, name in {
        "包裹坏了多久能退钱？": "refund.txt",
        "每年可以休几天假？": "holiday.txt",
        "电脑丢了怎么办？": "laptop.txt",
        "怎么订机票？": "trips.txt",
    }.items():
        capsys.readouterr()
        call_command("documents", "search", "support", question, "--json")
        assert json.loads(capsys.readouterr().out)["hits"][0]["document"] == name
