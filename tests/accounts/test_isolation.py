"""Every route, tried signed out, as someone else, with the wrong method and without CSRF."""

import json

import pytest
from asgiref.sync import async_to_sync
from axes.models import AccessAttempt
from django.apps import apps
from django.contrib.auth.models import User
from django.contrib.contenttypes.models import ContentType
from django.test import Client

from chat.agent.sources import Source, write_result
from chat.models import Agent, ApiToken, Conversation, Document, Message, ModelCall, Result
from tests.accounts.routes import PUBLIC, kinds, routes, walk
from tests.accounts.rows import everything, furnish
from tests.attachments.samples import file
from tests.runs import shop
from tests.support.provider import Call, Reply
from tests.support.runs import ask, in_database

METHODS = {"GET", "POST", "PUT", "PATCH", "DELETE"}
FORM = {"message": "hi", "title": "new", "decision": "allowed", "post": "yes"}
QUERIES = {"chat:search": {"q": "秘"}, "chat:document": {"name": "秘密.txt"}}
ADMIN = ("all staff", "some staff")


def test_every_route_is_known(issuer):
    assert {route.name for route in walk()} == kinds().keys()


@pytest.fixture
async def waiting(runs, provider, conversation, monkeypatch):
    monkeypatch.setenv("AGENT_TOOLS", shop.__name__)
    provider.script(Reply("秘密", Call("refund", {"order": "秘密"}, id="a")))
    await ask(conversation, "秘密", files=(file("秘密.txt", "秘密".encode()),))
    await in_database(furnish, conversation.owner)


class Visit:
    """Sends requests that name the owner's things, and checks that they change nothing."""

    def __init__(self, conversation):
        question, reply = Message.objects.order_by("pk")
        self.values = {
            "id": conversation.pk,
            "message_id": question.pk,
            "run_id": reply.run_id,
            "call_id": ModelCall.objects.get().pk,
            "tool_call_id": reply.tool_calls.get().pk,
            "position": 0,
            "digest": question.labels[0].digest,
            "source_id": (source := Source("秘密.md", text="秘密")).id,
            "name": Agent.objects.get(current__title="秘密").name,
            "number": 1,
            "result_id": (result := Result.objects.get()).pk,
            "evaluation_id": result.evaluation_id,
            "case_id": result.case_id,
            "rating_id": result.rating_id,
            "version": Document.objects.get().digest,
            "token_id": ApiToken.objects.get().pk,
            "content_type_id": ContentType.objects.get_for_model(Conversation).pk,
            "object_id": conversation.pk,
            "app_label": "chat",
            "url": "nowhere",
            "issuer": "nobody",
            "share_id": (share := conversation.shares.get()).pk,
            "token": share.token,
        }
        self.reply = reply
        conversation.runs.update(compared_with=reply)  # so that it has a comparison's page
        Message.objects.filter(pk=reply.pk).update(notice="Cut short.")  # so that it can be rated
        self.search = reply.tool_calls.create(
            call_id="b", name="search_documents", state="done", result=write_result([source], "")
        )
        reply.tool_calls.filter(call_id="b").update(files=question.files)
        AccessAttempt.objects.update(username="nobody")  # or the owner's sign-in would clear it

    def __call__(self, client, method, routes, headers=None, **values):
        """The response of each route, by name."""
        before = self._rows()
        responses = {r.name: self._send(client, method, r, headers, values) for r in routes}
        assert responses
        assert self._rows() == before
        return responses

    def _rows(self):
        return everything() | {"sessions.Session": None}

    def _send(self, client, method, route, headers, values):
        values = self.values | values
        if route.name in ("chat:inspect", "chat:rate"):
            values["message_id"] = self.reply.pk
        if route.name in ("chat:source", "chat:tool_file", "chat:first_rows"):
            values["tool_call_id"] = self.search.pk
        match route.pattern.split("/"):
            case ["admin", "auth", "user", *_]:
                values["id"] = values["object_id"] = User.objects.get(username="owner").pk
            case ["admin", app, model, *_] if app in apps.app_configs:
                values["object_id"] = apps.get_model(app, model).objects.order_by("pk")[0].pk
        address = route.address(values)
        if address.startswith(("/api/", "/v1/")):
            body = {"context_id": str(values["id"]), "tool_call_id": "a", "allow": True} | FORM
            return client.generic(method, address, json.dumps(body), headers=headers)
        if method == "POST":
            return client.post(address, FORM)
        query = QUERIES.get(route.name, {})
        return client.generic(method, address, query_params=query)


@pytest.fixture
def visit(waiting, issuer, conversation, stranger, provider):
    yield Visit(conversation)
    assert len(provider.requests) == 1


def browser(user=None, **options):
    client = Client(**options)
    if user:
        client.force_login(user)
    return client


def other_than(responses, *statuses):
    return {name: r.status_code for name, r in responses.items() if r.status_code not in statuses}


def not_sent_to(form, responses):
    return [name for name, r in responses.items() if not r.get("Location", "").startswith(form)]


def text(response):
    async def read():
        return b"".join([piece async for piece in response.streaming_content]).decode()

    return async_to_sync(read)() if response.streaming else response.text


def owned(kind):
    return [route for route in routes(kind) if route.parameters]


def admin_pages():
    return [route for route in routes(*ADMIN) if route.name not in ("admin:login", "admin:logout")]


def test_the_owner_finds_what_the_others_must_not(visit, owner):
    responses = visit(browser(owner), "GET", routes("read"))
    assert other_than(responses, 200, 204) == {"chat:inspect": 302, "chat:mcp_callback": 404}
    for name in ("home", "search", "export_all", "transfer", "agents"):
        assert "秘密" in text(responses[f"chat:{name}"]), name


@pytest.mark.parametrize("who", ["nobody", "inactive"])
def test_signed_out(visit, owner, who):
    client = browser(owner if who == "inactive" else None)
    bearer = {"Authorization": f"Bearer {ApiToken.objects.issue(owner)}"}
    User.objects.update(is_active=who != "inactive")
    assert not_sent_to("/accounts/login/", visit(client, "GET", routes("read"))) == []
    assert not_sent_to("/accounts/login/", visit(client, "POST", routes("write"))) == []
    assert not_sent_to("/accounts/login/", visit(client, "GET", routes("shared read"))) == []
    assert not_sent_to("/accounts/login/", visit(client, "POST", routes("shared write"))) == []
    for method in ("GET", "POST"):
        assert not_sent_to("/admin/login/", visit(client, method, admin_pages())) == []
    headers = bearer if who == "inactive" else None
    assert other_than(visit(client, "POST", routes("api", "v1 write"), headers), 401) == {}
    assert other_than(visit(client, "GET", routes("v1 read"), headers, model="a"), 401) == {}
    assert [
        name
        for name, r in visit(client, "GET", routes("public")).items()
        if "秘".encode() in r.content
    ] == []


@pytest.mark.parametrize("is_superuser", [False, True])
def test_someone_else(visit, stranger, is_superuser):
    """Outside the admin, a superuser is a user like any other, but may edit any agent."""
    User.objects.filter(pk=stranger.pk).update(is_superuser=is_superuser)
    client, own = browser(stranger), Conversation.objects.create(owner=stranger)
    for method, kind in (("GET", "read"), ("POST", "write")):
        closed = [r for r in owned(kind) if not (is_superuser and r.pattern.startswith("agents/"))]
        assert other_than(visit(client, method, closed), 404) == {}
        parts = [route for route in closed if route.parameters != ["id"]]
        smuggled = visit(client, method, parts, id=own.pk)
        assert other_than(smuggled, 400, 404) == {}
        assert [name for name, r in smuggled.items() if "秘密" in r.text] == []
        assert not_sent_to("/admin/login/", visit(client, method, admin_pages())) == []

    lists = visit(client, "GET", [route for route in routes("read") if not route.parameters])
    assert [name for name, r in lists.items() if "秘密" in text(r)] == []
    assert ApiToken.objects.get().begins_with not in lists["account"].text

    bearer = {"Authorization": f"Bearer {ApiToken.objects.issue(stranger)}"}
    calls = [route for route in routes("api", "no such api") if "create" not in route.name]
    assert other_than(visit(Client(), "POST", calls, bearer), 404) == {}


def test_staff_without_permissions(visit, stranger):
    User.objects.update(is_staff=True)
    for method in ("GET", "POST"):
        client = browser(stranger)
        responses = visit(client, method, routes("some staff"))
        for name in other_than(responses, 403, 404, 405):
            target = responses[name]["Location"]  # the index is the admin's "no such object"
            assert target == "/admin/" or client.get(target).status_code in (403, 404), name


def test_the_wrong_method(visit, owner):
    client = browser(owner)
    for method in sorted(METHODS):
        wrong = [route for route in routes("public") if method not in PUBLIC[route.name]]
        wrong += routes("read", "shared read") if method != "GET" else []
        wrong += routes("write", "shared write", "api", "v1 write") if method != "POST" else []
        assert other_than(visit(client, method, wrong), 405) == {}
    # The admin takes any other method for a GET, so what counts there is that nothing changes.
    assert other_than(visit(client, "DELETE", admin_pages()), 200, 302, 403, 404, 405) == {}


def test_without_csrf(visit, owner):
    client = browser(owner, enforce_csrf_checks=True)
    responses = visit(client, "POST", routes("public", "read", "write", "shared write", *ADMIN))
    assert [name for name, r in responses.items() if "This page has expired" not in r.text] == []
    assert other_than(visit(client, "POST", routes("api", "v1 write")), 401) == {}
