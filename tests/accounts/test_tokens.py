"""Issuing tokens with a name, an expiry and agents, through each of the three doors."""

import re
from datetime import timedelta
from io import StringIO

import pytest
from django.contrib.auth.models import Permission
from django.core.management import CommandError, call_command
from django.utils import timezone

from chat.models import Agent, AgentVersion, ApiToken

TERMS = {"name": "编辑器 <b>", "days": "30", "agents": ["helper"]}


@pytest.fixture(autouse=True)
def agents(owner, stranger, provider):
    Agent.objects.create_from("helper", stranger, AgentVersion(title="Helper"))
    Agent.objects.create_from("private", owner, AgentVersion(title="Private"))


def shown(page):
    return re.search(r'id="new-token">([^<]+)', page.text)[1]


def command(*arguments):
    call_command("token", *arguments, stdout=(out := StringIO()))
    return out.getvalue().strip()


def check_terms(secret, user):
    token = ApiToken.objects.get()
    assert ApiToken.objects.find(secret) == token
    assert (token.user, token.name, token.is_limited) == (user, "编辑器 <b>", True)
    assert [agent.name for agent in token.agents.all()] == ["helper"]
    assert round((token.expires_at - timezone.now()) / timedelta(days=1)) == 30


def test_the_account_page_issues_one_and_lists_its_terms(client, stranger):
    client.force_login(stranger)
    page = client.post("/accounts/tokens", TERMS, follow=True)
    check_terms(shown(page), stranger)
    assert f'base_url="http://testserver/v1", api_key="{shown(page)}"' in page.text
    assert 'model="agent:helper"' in page.text
    for words in ("编辑器 &lt;b&gt;", "Expires ", "Only for: helper"):
        assert words in page.text
    assert "private" not in page.text

    ApiToken.objects.update(expires_at=timezone.now())
    Agent.objects.get(name="helper").delete()
    later = client.get("/accounts/").text
    assert "Expired " in later
    assert "Its agents have been deleted." in later


def test_the_command_issues_one(stranger):
    secret = command("stranger", "--name", TERMS["name"], "--days", "30", "--agent", "helper")
    check_terms(secret, stranger)
    plain = ApiToken.objects.find(command("stranger"))
    assert (plain.name, plain.expires_at, plain.is_limited) == ("", None, False)


def test_only_a_superuser_issues_one_in_the_admin(client, owner, stranger):
    address = f"/admin/chat/apitoken/add/?user={stranger.pk}"
    stranger.is_staff = True
    stranger.save()
    stranger.user_permissions.set(Permission.objects.filter(codename__endswith="_apitoken"))
    client.force_login(stranger)
    assert client.post(address, TERMS).status_code == 403

    client.force_login(owner)
    assert "private" not in client.get(address).text
    first, second = (shown(client.post(address, TERMS | {"ticket": "a"})) for _ in range(2))
    assert first == second
    check_terms(first, stranger)
    assert '"field-limit">helper<' in client.get("/admin/chat/apitoken/").text


@pytest.mark.parametrize(
    ("field", "flag", "value", "why"),
    [
        ("agents", "--agent", "private", "“private” does not exist, or is not shared"),
        ("agents", "--agent", "", "does not exist, or is not shared"),
        ("days", "--days", "0", "greater than or equal to 1"),
        ("days", "--days", "9" * 30, "less than or equal to 3650"),
        ("name", "--name", "a" * 61, "at most 60 characters"),
        ("name", "--name", "a\x1b", "control characters"),
    ],
)
def test_bad_terms_make_no_token(client, stranger, field, flag, value, why):
    client.force_login(stranger)
    page = client.post("/accounts/tokens", {field: value})
    assert (page.status_code, why in page.text) == (400, True)
    with pytest.raises(CommandError, match=f"{flag}: .*{why}"):
        command("stranger", flag, value)
    assert not ApiToken.objects.exists()
