"""A refused call gets the documented status and its cause, and stores nothing."""

import json
import uuid

import pytest

from chat.api import auth
from chat.conf import limits
from chat.models import ApiToken, Conversation, Message
from chat.urls import api_routes
from tests.support.site import command

ROUTES = [str(route.pattern).removeprefix("api/") for route in api_routes]


@pytest.fixture
def refusal(client, token, conversation, provider):
    def refusal(route, body=None, bearer=token, **headers):
        if not isinstance(body, bytes):
            body = json.dumps({"context_id": str(conversation.pk), "message": "hi"} | (body or {}))
        headers |= {"Authorization": f"Bearer {bearer}"} if bearer else {}
        response = client.post(f"/api/{route}", body, "application/json", headers=headers)
        return f"{response.status_code} {response.json()['error']['message']}"

    yield refusal
    assert list(Conversation.objects.all()) == [conversation]
    assert not Message.objects.exists()


BAD_QUESTIONS = [
    (b"{oops", "400 The body is not valid JSON"),
    ('{"message": "你好"}'.encode("gbk"), "400 The body is not valid JSON in UTF-8"),
    (b"[]", "400 The JSON body must be an object"),
    (b"[" * 100_000, "400 The body is nested more than 100 deep"),
    (b" " * 9_000_000, "413 The body is larger"),
    ({"message": None}, '400 "message" is missing'),
    ({"message": ["hi"]}, '400 "message" must be a string'),
    ({"message": " \n"}, "400 The message is empty"),
    ({"message": "x" * (limits.message_length() + 1)}, "413 The message has 500,001"),
    ({"context_id": None}, '400 "context_id" is missing'),
    ({"context_id": 7}, '400 "context_id" must be a string'),
    ({"context_id": "nonsense\ud83d"}, "404 You have no context"),
    ({"context_id": str(uuid.UUID(int=1))}, "404 You have no context"),
]


@pytest.mark.parametrize("route", ["chat", "stream_chat"])
def test_bad_questions(refusal, route):
    for body, expected in BAD_QUESTIONS:
        assert refusal(route, body).startswith(expected)


def test_bad_settings_for_a_context(refusal):
    assert refusal("create_context", {"thinking": "yes"}) == '400 "thinking" must be true or false.'
    assert refusal("create_context", {"system": 1}) == '400 "system" must be a string.'
    assert refusal("create_context", {"model": "a\0b"}).startswith('400 "model" is not')


@pytest.mark.parametrize("route", ROUTES)
def test_every_route_wants_post_and_a_token_and_ignores_cookies(refusal, client, owner, route):
    client.force_login(owner)
    assert refusal(route, bearer=None).startswith("401 Send")
    assert refusal(route, bearer="as-wröng").startswith("401 This bearer token")
    assert client.get(f"/api/{route}").status_code == 405


@pytest.mark.parametrize("route", [route for route in ROUTES if route != "create_context"])
def test_someone_elses_context_does_not_exist(refusal, stranger, route):
    assert refusal(route, bearer=ApiToken.objects.issue(stranger)).startswith("404")


def test_an_unknown_route(refusal):
    assert refusal("nope") == "404 There is no such API route."


def test_a_token_is_printed_alone_stored_hashed_and_revoked_in_the_admin(
    refusal, client, owner, stranger
):
    (token,) = command("token", "stranger").stdout.splitlines()
    row = ApiToken.objects.get(user=stranger)
    assert token not in str(vars(row))
    assert refusal("get_context", bearer=token).startswith("404")

    client.force_login(owner)
    assert token[:8] in client.get("/admin/chat/apitoken/").text
    client.post(f"/admin/chat/apitoken/{row.pk}/delete/", {"post": "yes"})
    assert refusal("get_context", bearer=token).startswith("401")


def test_an_inactive_users_token_stops_working(refusal, owner):
    owner.is_active = False
    owner.save()
    assert refusal("create_context").startswith("401")


@pytest.mark.parametrize("header", ["Origin", "Forwarded", "X-Forwarded-For", "X-Real-Ip", "Via"])
def test_the_open_api_refuses_browsers_and_proxies(refusal, monkeypatch, header):
    monkeypatch.setattr(auth, "is_open", True)
    expected = f"401 A call with the header {header} needs a bearer token."
    assert refusal("create_context", bearer=None, **{header: ""}) == expected


@pytest.mark.parametrize(
    ("arguments", "env"),
    [(["--host", "0.0.0.0"], {}), ([], {"AGENT_PUBLIC_URL": "https://chat.example.com"})],
)
def test_the_open_api_is_refused_on_a_server_that_others_reach(provider, arguments, env):
    result = command("serve", "--open-api", "--port", "0", *arguments, **env)
    assert result.returncode == 1
    assert "--open-api would let others" in result.stderr


def test_a_query_with_too_many_fields(refusal):
    assert refusal("get_context?" + "a=1&" * 1001).startswith("400 The query has too many")
