"""`--file`, and how returned files are named."""

import json
import re

import pytest

from chat.models import Conversation, Message
from tests.support import file_tools
from tests.support.provider import Call, Reply
from tests.support.site import command

pytestmark = pytest.mark.usefixtures("owner", "provider")


@pytest.fixture
def bill(tmp_path):
    (path := tmp_path / "账单.txt").write_text("茶: 3\n糕: 5", "utf-8")
    return str(path)


def attached():
    questions = Message.objects.filter(role="user").order_by("pk")
    return [[label.name for label in question.labels] for question in questions]


def test_files_in_and_a_file_out(provider, bill, tmp_path, owner, client):
    (other := tmp_path / "a.txt").write_text("a")
    provider.script(Reply(Call("first_line", {}, id="a")), Reply("Cut."))
    flags = "--file", str(other), "--file", bill, "--json"
    result = command("chat", "-p", "", *flags, AGENT_TOOLS=file_tools.__name__)

    assert (result.returncode, result.stderr) == (0, "")
    assert attached() == [["a.txt", "账单.txt"]]
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    [[file]] = [line["files"] for line in lines if line["type"] == "tool_result"]
    url = file.pop("url")
    assert file == {"name": "首行 #1.txt", "size": 6}
    assert url.startswith(f"/c/{lines[0]['id']}/")
    client.force_login(owner)
    assert client.get(url).content == "茶: 3".encode()

    plain = command("replay", lines[0]["id"]).stdout
    assert f"\n[file] 首行 #1.txt  6 bytes  {url}\nTo download, open that path" in plain


def test_piped_lines_attach_to_the_first_question_only(provider, bill):
    provider.respond = lambda body: Reply("ok")
    assert command("chat", "--file", bill, input="One\nTwo\n").returncode == 0
    assert attached() == [["账单.txt"], []]


def test_at_the_prompt_files_wait_for_a_question_that_is_taken(terminal, provider, bill):
    provider.script(Reply("Eight."))
    chat = terminal("--file", bill, AGENT_MAX_MESSAGE_LENGTH="10")
    chat.expect("[attached] 账单.txt goes with the first question.")
    chat.enter("This one is too long")
    chat.expect("[failure]")
    chat.enter("Add up")
    chat.expect("[done]")
    chat.enter("")
    assert chat.exit_code() == 0
    assert attached() == [["账单.txt"]]


def test_refusals_come_before_anything_is_stored_or_spent(provider, bill):
    missing = command("chat", "-p", "Hi", "--json", "--file", bill, "--file", bill + "x")
    [line] = map(json.loads, missing.stdout.splitlines())
    assert (missing.returncode, line["type"]) == (1, "failure")
    assert re.match(r"“账单\.txtx” cannot be attached\. It cannot be opened", line["message"])

    unasked = command("chat", "--file", bill, input="")
    assert unasked.returncode == 1
    assert "--file needs a question" in unasked.stderr
    assert (provider.requests, Conversation.objects.count()) == ([], 0)
