"""Returned files over HTTP, against daphne."""

import json
from urllib.parse import quote

import httpx
import pytest

from chat.api import auth
from chat.models import ApiToken, Attachment
from tests.support import file_tools
from tests.support.provider import Call, Reply

NAME, PAGE = "图 100%.html", b"<script>alert(1)</script>"


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def test_every_answer_names_the_file_and_only_its_owner_gets_it(
    start_site, provider, token, stranger
):
    site = start_site(AGENT_TOOLS=file_tools.__name__)
    provider.script(*(Reply(part) for id in "ab" for part in (Call("draw", {}, id=id), "Drawn.")))
    with httpx.Client(base_url=site.url, headers=bearer(token), trust_env=False) as api:
        context, other = (api.post("/api/create_context").json() for _ in range(2))
        [file] = api.post("/api/chat", json=context | {"message": "Draw"}).json()["files"]
        url = file["url"]
        assert file == {"name": NAME, "size": len(PAGE), "url": url}

        lines = api.post("/api/stream_chat", json=context | {"message": "Again"}).text.splitlines()
        deltas = [json.loads(line[6:])["choices"][0]["delta"] for line in lines if line]
        calls = [call for delta in deltas for call in delta.get("tool_calls", [])]
        assert [call["files"] for call in calls if "files" in call] == [[file]]
        messages = api.post("/api/get_context", json=context).json()["messages"]
        assert [each["files"] for each in messages if each["role"] == "tool"] == [[file]] * 2

        got = api.get(url)
        assert (got.content, got.headers["Content-Type"]) == (PAGE, "application/octet-stream")
        assert got.headers["Content-Disposition"] == f"attachment; filename*=utf-8''{quote(NAME)}"
        assert api.get(url, headers=bearer(ApiToken.objects.issue(stranger))).status_code == 404
        assert api.get(url, headers=bearer("revoked")).status_code == 401
        assert api.get(url.replace(context["context_id"], other["context_id"])).status_code == 404
        api.post("/api/delete_context", json=context)
        assert api.get(url).status_code == 404


@pytest.fixture
def url(conversation):
    Attachment.objects.create(conversation=conversation, digest="abc", data=PAGE)
    return f"/c/{conversation.pk}/files/abc/page.html"


def test_a_token_counts_and_not_the_browser_that_sends_it(client, url, owner, stranger):
    client.force_login(owner)
    assert client.get(url, headers={"Authorization": "Basic eDp5"}).content == PAGE
    assert client.get(url, headers=bearer(ApiToken.objects.issue(stranger))).status_code == 404


def test_an_open_api_needs_no_token(client, url, monkeypatch):
    assert client.get(url).status_code == 302
    monkeypatch.setattr(auth, "is_open", True)
    assert client.get(url).content == PAGE
    assert client.get(url, headers={"Origin": "https://example.com"}).status_code == 401
