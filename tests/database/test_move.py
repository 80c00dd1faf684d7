"""`copy_sqlite`: from the tests' SQLite database to a new PostgreSQL one."""

import pickle
import sqlite3
from contextlib import closing

import pytest
from django.apps import apps
from django.contrib.auth.models import Group, Permission
from django.core.management import call_command

from chat.agent.notices import Notice, notice_as_json, quoting
from chat.models import ApiToken, Conversation, Import, Message, Preferences
from chat.views.shares.branch import make_share
from tests.agents.conftest import edit, make_agent
from tests.support.postgres import query
from tests.support.provider import Call, Reply, Think
from tests.support.runs import ask, in_database
from tests.support.site import command

pytestmark = pytest.mark.only_on("sqlite")


def every_row():
    """As text, in which the order of keys, the type of a value and a notice's code count too."""
    return {
        model._meta.label: [
            repr({name: notice_as_json(value) for name, value in row.items()})
            for row in model._base_manager.order_by("pk").values()
        ]
        for model in apps.get_models(include_auto_created=True)
    }


def rows_at(url, file):
    code = (
        "import pathlib, pickle; from tests.database.test_move import every_row; "
        f"pathlib.Path({str(file)!r}).write_bytes(pickle.dumps(every_row()))"
    )
    done = command("shell", "-c", code, DATABASE_URL=url)
    assert done.returncode == 0, done.stderr
    return pickle.loads(file.read_bytes())


def add_team(user, conversation):
    group = Group.objects.create(name="研究")
    group.permissions.add(Permission.objects.get(codename="read_others"))
    user.groups.add(group)
    user.user_permissions.add(Permission.objects.get(codename="rerun"))
    ApiToken.objects.issue(user)
    agent = make_agent(conversation.owner, title="a\tb\\N\n", tools_off=["calculate"])
    edit(agent, groups=[group.name], tools=[], temperature=0.1, starters=["订单？"])
    edit(agent, user, tools=None, thinking=False)
    begun = Conversation(
        owner=user, folder=user.chat_folders.create(name="工\\作"), is_archived=True
    )
    Preferences.objects.remember(user.pk, model="a:b", steps_open=True)
    begun.begin_with(agent)
    begun.save()
    Import.objects.create(owner=user, error=quoting(Notice("zip_damaged"), "坏\x1f"))
    conversation.attachments.create(digest="a", text="表", data=bytes(range(256)) * 1000)


async def test_everything_moves_and_the_conversation_goes_on(
    postgres, runs, anthropic, stranger, conversation, tmp_path
):
    anthropic.script(
        Reply(Think("想一想"), Call("get_weather", {"address": "杭州"})),
        Reply("多云。"),
        Reply("No coat."),
    )
    await ask(conversation, "杭州的天气？", thinking=True)
    await in_database(add_team, stranger, conversation)
    await in_database(lambda: make_share(Conversation.objects.get(pk=conversation.pk), True, False))
    assert await in_database(Message.objects.exclude(passback=[]).exists)
    url = postgres.create_database()

    done = command("copy_sqlite", DATABASE_URL=url)
    assert (done.returncode, done.stderr) == (0, "")
    assert rows_at(url, tmp_path / "rows") == await in_database(every_row)

    done = command("chat", "-p", "Coat?", "--conversation", conversation.pk, DATABASE_URL=url)
    assert "No coat." in done.stdout.splitlines(), done.stderr
    done = command("replay", conversation.pk, "--verify", DATABASE_URL=url)
    assert done.returncode == 0, done.stdout + done.stderr

    (file := tmp_path / "support.toml").write_text('name = "support"\ninstructions = "Moved."')
    assert command("agents", "apply", file, DATABASE_URL=url).stdout == "support 4\n"

    done = command("copy_sqlite", DATABASE_URL=url)
    assert done.returncode == 1
    assert "is not empty" in done.stderr
    assert query(url, "SELECT count(*) FROM chat_message") == [(5,)]


def test_a_row_that_does_not_fit_leaves_the_target_empty(postgres, conversation, tmp_path):
    call_command("backup", str(file := tmp_path / "copy.sqlite3"))
    with closing(sqlite3.connect(file)) as database, database:
        database.execute("UPDATE chat_conversation SET title = ?", ["长" * 201])
    done = command("copy_sqlite", file, DATABASE_URL=(url := postgres.create_database()))
    assert done.returncode == 1
    assert "column title" in done.stderr
    assert "Traceback" not in done.stderr
    assert query(url, "SELECT count(*) FROM auth_user") == [(0,)]
