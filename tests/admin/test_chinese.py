"""A Chinese reader meets no English label, in the admin or among the effort levels."""

import re

import pytest
from axes.models import AccessAttempt
from django.contrib import admin
from django.contrib.auth.models import Group, User
from django.db.models import CharField
from django.db.models.functions import Cast
from django.urls import reverse
from django.utils import translation
from django.utils.html import strip_tags

from chat.models import Agent, AgentVersion, Message, Run, ToolCall
from chat.providers.profiles import PROFILES
from chat.views.composer.picker import EFFORT_LABELS
from tests.accounts.rows import furnish
from tests.admin.pages import OVERVIEW, chain, page_of

# Stored values, the list of permissions among them, and what is not shown.
NO_LABELS = r"<(script|style|select|code)\b.*?</\1>|local:tiny|as-[\w-]+|/accounts/login/|&\w+;"
NO_LABELS += r"|Attempted Access:"  # django-axes does not pass this heading through gettext
NAMES = {"agentsite", "axes", "stranger", "owner", "token", "curl", "mac", "control", "command"}
NAMES |= {"api", "json", "http", "get", "post", "accept", "ldap"}


@pytest.fixture
def reader(staff):
    staff.defaults["HTTP_ACCEPT_LANGUAGE"] = "zh-CN"
    yield staff
    translation.deactivate()


def test_the_admin(reader, owner, stranger):
    chain(stranger, 2)
    furnish(stranger)
    original, copy = chain(owner, 2), chain(owner, 2)
    original.reruns.add(copy)
    owner.chat_conversations.update(system_prompt="提示")
    Message.objects.update(content="话")
    Agent.objects.update(owner=owner, name=Cast("pk", CharField()))
    AgentVersion.objects.update(title="共用")
    AccessAttempt.objects.update(user_agent="", http_accept="", post_data="")
    Group.objects.update(name="团队")
    User.objects.filter(pk=stranger.pk).update(password="!")
    ToolCall.objects.update(state="done")
    Run.objects.update(ended_at=copy.created_at)
    pages = ["/admin/", OVERVIEW, page_of(original, "rerun"), page_of(copy, "compare")]
    for model in admin.site._registry:
        name = f"admin:{model._meta.app_label}_{model._meta.model_name}"
        row = stranger if model is User else model.objects.first()
        pages += [reverse(f"{name}_changelist"), reverse(f"{name}_change", args=[row.pk])]
    pages += ["/admin/auth/user/add/"]
    pages += [page_of(original, "delete"), f"/admin/auth/user/{stranger.pk}/delete/"]
    english = {}
    for address in pages:
        page = reader.get(address)
        assert page.status_code == 200
        text = strip_tags(re.sub(NO_LABELS, " ", page.text, flags=re.S).replace("<", " <"))
        words = {word.lower() for word in re.findall(r"[A-Za-z]{3,}", text)}
        if words := {word for word in words - NAMES if not re.fullmatch("[a-f]+", word)}:
            english[address] = words
    assert not english, str(english)


@pytest.mark.parametrize("model", ["user", "group"])
def test_the_permissions(reader, stranger, model):
    row = stranger if model == "user" else Group.objects.create(name="团队")
    page = reader.get(f"/admin/auth/{model}/{row.pk}/change/").text
    assert "| 可以删除对话<" in page
    assert "| Can " not in page


def test_the_effort_levels(reader, provider):
    levels = {level for profile in PROFILES.values() for level in profile.efforts}
    for profile in PROFILES.values():
        levels.update(*(traits.get("efforts", ()) for traits in profile.models.values()))
    assert levels == set(EFFORT_LABELS)
    assert '<option value="high">高强度</option>' in reader.get("/").text
