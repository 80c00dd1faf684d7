"""The whole database, and a user who has left something in every table."""

from axes.models import AccessAttempt
from django.apps import apps
from django.contrib.admin.models import ADDITION, LogEntry
from django.contrib.auth.models import Group, Permission
from django.test import Client

from agentsite.models import SignInLink
from chat.models import (
    Agent,
    AgentVersion,
    ApiToken,
    Import,
    McpSecret,
    Message,
    Passage,
    Preferences,
    Vector,
)
from chat.search import documents, index
from chat.search.messages import index_messages
from chat.views.shares.branch import make_share


def everything():
    """The rows of every table, those of many-to-many fields included."""
    models = apps.get_models(include_auto_created=True)
    return {
        model._meta.label: list(model._base_manager.order_by("pk").values()) for model in models
    }


def furnish(user):
    """All that a user has outside their conversations, and a rating of their last answer."""
    group = Group.objects.get_or_create(name="team")[0]
    user.groups.add(group)
    user.user_permissions.add(Permission.objects.get(codename="rerun"))
    secret = AgentVersion(title="秘密", instructions="秘密")
    private = Agent.objects.create_from(f"private-{user.pk}", user, secret)
    shared = Agent.objects.create_from(f"shared-{user.pk}", user, AgentVersion(title="shared"))
    shared.groups.add(group)
    document = documents.add(private, "秘密.txt", b"secret").document
    index.add_passages(document, [Passage(number=1, text="secret")])
    Vector.objects.create(passage=document.passages.get(), model="a:b", dimensions=1, data=b"1")
    private.documents.update(state="ready", passage_count=1)  # or its page would index it
    answer = Message.objects.filter(conversation__owner=user).latest("pk")
    rating = private.ratings.create(
        conversation=answer.conversation, message=answer, is_good=False, note="秘密"
    )
    case = private.cases.create(name="秘密", rating=rating, rubric="秘密")
    evaluation = user.chat_evaluations.create(
        agent=private, agent_name=private.name, agent_version=1, content=private.current.content
    )
    evaluation.results.create(name=case.name, case=case, rating=rating, outcome="failed")
    make_share(answer.conversation, has_steps=True, is_public=False)
    index_messages(user)  # as their first search would
    user.identities.create(issuer="https://id.example.com", subject=user.username)
    Import.objects.create(owner=user, file_name="秘密.json", state="done")
    ApiToken.objects.issue(user, agents=[private])
    McpSecret.objects.swap(user.pk, f"account/{user.pk}", None, "{}", None)
    answer.prefixes.create(digest=f"{user.pk}/:")
    user.chat_conversations.update(folder=user.chat_folders.create(name="秘密"))
    Preferences.objects.remember(user.pk, steps_open=True)
    SignInLink.objects.issue(user, "")
    LogEntry.objects.log_actions(user.pk, [group], ADDITION)
    Client().force_login(user)
    Client().post("/accounts/login/", {"username": user.username, "password": "wrong"})
    assert AccessAttempt.objects.filter(username=user.username).exists()
