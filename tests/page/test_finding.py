"""The list of conversations, renaming, pinning and search, as the server renders them."""

import json
import re
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

import pytest
from django.utils import timezone

from chat.models import Conversation

HTMX = {"HX-Request": "true"}


@pytest.fixture(autouse=True)
def signed_in(client, owner, provider):
    client.force_login(owner)


def lines(html):
    return re.findall(r"<(?:h2|a href=\"/c/)[^>]*>([^<]+)", html)


def hits(client, text):
    """The addresses on all pages."""
    found, more = [], {}
    while True:
        html = client.get("/search", {"q": text} | more).text
        found += re.findall(r'href="([^"]+)"', html)
        if not (more := dict(re.findall(r'name="(skip|before)" value="(\d+)"', html))):
            return found


def test_the_list_is_grouped_in_the_readers_time_zone(client, owner, monkeypatch):
    now = datetime(2026, 5, 20, 17, tzinfo=UTC)  # 1 a.m. in Shanghai
    monkeypatch.setattr(timezone, "now", lambda: now)
    for title, hours in {"a": 2, "b": 72, "c": 400, "d": 2000, "pin": 9000}.items():
        time = now - timedelta(hours=hours)
        owner.chat_conversations.create(title=title, updated_at=time, is_pinned=title == "pin")
    older = ["Previous 7 days", "b", "Previous 30 days", "c", "February 2026", "d"]
    for zone, heading in {
        "Asia/Shanghai": ["Yesterday"],
        "UTC": [],
        "../x": [],
        "Asia": [],
    }.items():
        client.cookies["chat_zone"] = zone
        assert lines(client.get("/list").text) == ["Pinned", "pin", "Today", *heading, "a", *older]


def test_pages_hold_each_row_once_even_at_equal_times(client, owner, django_assert_max_num_queries):
    time = timezone.now() - timedelta(days=3)
    Conversation.objects.bulk_create(
        Conversation(owner=owner, title=f"c{n}", updated_at=time) for n in range(100)
    )
    seen, after = [], ["{}"]
    while after:
        with django_assert_max_num_queries(6):
            html = client.get("/list", json.loads(after[0])).text
        seen += lines(html)
        after = re.findall(r"hx-vals='(.*?)'", html)
    assert seen[:3] == ["Pinned", "Today", "Previous 7 days"]
    assert sorted(seen[3:]) == sorted(f"c{n}" for n in range(100))


def test_rename_takes_text_and_refuses_the_rest(client, conversation):
    url = f"{conversation.get_absolute_url()}rename"
    assert "&lt;b&gt; 茶" in client.post(url, {"title": " <b>\n茶 "}, headers=HTMX).text
    for title in (" ", "x" * 201, "a\0"):
        assert client.post(url, {"title": title}, headers=HTMX).status_code == 400
    conversation.refresh_from_db()
    assert (conversation.title, conversation.is_renamed) == ("<b> 茶", True)


def test_search_is_literal_and_finds_only_ones_own(client, conversation, stranger):
    texts = {"天气": "杭州的天气怎么样", "C++": "<i>c++</i>", '"50%': 'a "50% cut', "a_b": "a_b"}
    for decoy in ("天 气", "CC", '"500', "a-b"):
        conversation.messages.create(role="user", content=decoy)
    theirs = stranger.chat_conversations.create(title="天气")
    for query, content in texts.items():
        theirs.messages.create(role="user", content=content)
        id = conversation.messages.create(role="assistant", content=content).pk
        mark = urlencode({"mark": query.lower()})
        assert hits(client, query) == [f"/c/{conversation.pk}/?at={id}&amp;{mark}#m{id}"]
    assert "&lt;i&gt;<mark>c++</mark>&lt;/i&gt;" in client.get("/search", {"q": "C++"}).text
    assert client.get("/search", {"q": "\0"}).status_code == 400


def test_search_pages_through_titles_and_then_messages(client, owner):
    for _ in range(45):
        owner.chat_conversations.create(title="Tea").messages.create(role="user", content="tea")
    found = hits(client, "tea")
    assert len(set(found)) == 90
    assert ["?at=" in url for url in found] == [False] * 45 + [True] * 45


def marks(client, text):
    return re.findall(r"<mark>(.*?)</mark>", client.get("/search", {"q": text}).text)


def test_search_finds_words_apart_in_other_forms_and_in_file_names(client, conversation, stranger):
    file = {"name": "年度 Budget_2026.xlsx", "media_type": "text/plain", "size": 1, "digest": "a"}
    for each in (conversation, stranger.chat_conversations.create()):
        for content in ("The invoices were refunded", "合同已发给供应商", "Привет, книги", "C 50"):
            each.messages.create(role="user", content=content)
        each.messages.create(role="user", content="An invoice in C++", files=[file])
    expected = {
        "refund invoice": ["invoice"],
        "refunding": ["refunded"],
        "供应商 合同": ["供应商"],
        "привет": ["Привет"],
        "книга": ["книги"],
        "budget_2026.xlsx": ["Budget_2026.xlsx"],
        "年度": ["年度"],
        "c++ invoices": ["C++"],
        "nvoic": ["nvoic", "nvoic"],
        "refund tea": [],
        "50%": [],
    }
    assert {text: marks(client, text) for text in expected} == expected


def test_a_hit_shows_an_answer_without_its_citation_markers(client, conversation):
    for role in ("user", "assistant"):
        conversation.messages.create(role=role, content="Tea[cite:12345678] is hot")
    snippets = re.findall("</mark>(.*?)</span>", client.get("/search", {"q": "tea"}).text)
    assert snippets == [" is hot", "[cite:12345678] is hot"]


def test_a_hit_shows_an_answer_without_its_markdown(client, conversation):
    text = "## Tea\n> is **hot**\n|--|---|\n```sh\n[*brew*](https://a.test/pot) a*b `it`\n```"
    conversation.messages.create(role="assistant", content=text)
    (snippet,) = re.findall("</mark>(.*?)</span>", client.get("/search?q=tea").text, re.DOTALL)
    assert snippet.split() == ["is", "hot", "brew", "a*b", "it"]
    assert marks(client, "a.test/pot") == ["a.test/pot"]


def test_search_finds_titles_by_their_words(client, owner):
    owner.chat_conversations.create(title="Привет из Café")
    assert marks(client, "cafe привет") == ["Привет"]
    assert marks(client, "cafe tea") == []


def test_hits_come_newest_first_whenever_they_were_stored(client, conversation):
    now = timezone.now()
    stored = [
        conversation.messages.create(role="user", content="tea", created_at=now - timedelta(n % 3))
        for n in range(50)
    ]
    stored.sort(key=lambda message: (message.created_at, message.pk), reverse=True)
    assert [int(url.rpartition("#m")[2]) for url in hits(client, "teas")] == [m.pk for m in stored]


def test_an_answer_is_indexed_once_it_has_ended(client, conversation):
    conversation.messages.create(role="assistant", state="streaming")
    assert marks(client, "teas") == []
    conversation.messages.update(state="complete", content="tea")
    assert marks(client, "teas") == ["tea"]


def test_a_backlog_is_indexed_in_steps_and_the_page_says_so(client, conversation, monkeypatch):
    monkeypatch.setattr("chat.search.messages.INDEX_SECONDS", 0)
    varied = "".join(chr(0x20000 + n * n % 40009) for n in range(120_000))
    for _ in range(2):
        conversation.messages.create(role="user", content=f"tea {varied} tail")
    first, second = (client.get("/search", {"q": "teas"}).text for _ in range(2))
    assert (first.count("<mark>"), "Indexing older messages" in first) == (1, True)
    assert (second.count("<mark>"), "Indexing older messages" in second) == (2, False)
    assert marks(client, "tail") == ["tail", "tail"]
