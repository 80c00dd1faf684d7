"""`-p`, `--json`, `--raw` and piped input."""

import json
import os
import subprocess

import pytest

from chat.agent.raw import RawLines
from chat.conf import limits
from chat.models import Conversation, Message, Run
from tests.support.provider import Gate, Raw, Reply, Response
from tests.support.site import command, environment

pytestmark = pytest.mark.usefixtures("owner", "provider")


def events(output):
    return [json.loads(line) for line in output.splitlines()]


def test_one_run_on_an_empty_home_with_piped_input(provider, tmp_path):
    provider.script(Reply("Short.", usage=(12, 28, 0)))
    result = command("chat", "-p", "Sum up:", input="\ufeff第一行\r\n第二行\n", AGENT_HOME=tmp_path)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.endswith("\nShort.\n[done] reason=END_TURN  in=12 out=28 cache=0\n")
    assert provider.requests[0]["messages"][-1]["content"] == "Sum up:\n\n第一行\n第二行"


@pytest.mark.parametrize("encoding", ["cp1252", "gbk"])
def test_a_legacy_encoding(piped, provider, encoding):
    provider.respond = lambda body: Reply("你好 🙂")
    env = environment(PYTHONIOENCODING=encoding)
    chats = [piped("-p", "Hi", *flags, env=env) for flags in ([], ["--json"])]
    text, lines = (chat.communicate(timeout=60)[0].decode(encoding) for chat in chats)
    assert [chat.returncode for chat in chats] == [0, 0]
    assert ("你好 ?" if encoding == "gbk" else "?? ?") in text
    assert events(lines)[1] == {"type": "text_delta", "text": "你好 🙂"}


def test_a_new_conversation_takes_the_switches_and_an_old_one_keeps_its_own(provider):
    provider.respond = lambda body: Reply("ok")
    first = command("chat", "-p", "One", "--think", "--model", "deepseek-v4-pro", "--json")
    id = events(first.stdout)[0]["id"]
    second = command("chat", "-p", "Two", "--conversation", id[:8], "--json")
    assert events(second.stdout)[0] == {"type": "conversation", "id": id}
    assert [(body["model"], body["thinking"]["type"]) for body in provider.requests] == [
        ("deepseek-v4-pro", "enabled"),
        ("deepseek-v4-pro", "disabled"),
    ]
    assert len(provider.requests[1]["messages"]) == 4
    assert Conversation.objects.values_list("model", "thinking").get() == ("deepseek-v4-pro", True)


def test_raw_lines_come_before_their_events(provider):
    provider.script(Reply(Raw(b": \x1b[2J\n\n"), "你好"))
    lines = command("chat", "-p", "Hi", "--raw").stdout.splitlines()
    assert "[RAW] : \\x1b[2J" in lines
    source = next(line for line in lines if line.startswith("[RAW] data: {") and "你好" in line)
    assert lines.index(source) < lines.index("你好")
    assert lines[-2] == "[RAW] data: [DONE]"


def test_raw_lines_do_not_depend_on_where_the_bytes_are_cut():
    data = "data: 你好\r\n\r\n: b\rlast ".encode() + b"\xff"
    for cut in range(len(data)):
        raw = RawLines()
        lines = [*raw.feed(data[:cut]), *raw.feed(data[cut:]), *raw.flush()]
        assert [line.text for line in lines] == ["data: 你好", ": b", "last \\xff"]


def test_a_failure_goes_to_standard_error_or_into_the_json(provider):
    provider.respond = lambda body: Response(400, {"error": {"message": "No such luck"}})
    result = command("chat", "-p", "Hi")
    assert result.returncode == 1
    assert "No such luck" in result.stderr
    assert "No such luck" not in result.stdout
    result = command("chat", "-p", "Hi", "--json", "--raw")
    assert (result.returncode, result.stderr) == (1, "")
    assert [line["type"] for line in events(result.stdout)] == ["conversation", "raw", "failure"]


def test_each_piped_line_is_a_turn_up_to_an_empty_one(provider):
    provider.script(Response(402, {}), Reply("ok", usage=(3, 4, 0)))
    result = command("chat", input="一\r\ntwo\n\nthree\n")
    assert result.returncode == 1
    assert result.stdout.endswith("[total] in=3 out=4 cache=0\n")
    assert [message.content for message in Message.objects.filter(role="user")] == ["一", "two"]


@pytest.mark.parametrize(
    ("arguments", "data", "env", "problem"),
    [
        (["-p", " "], b"", {}, "is empty"),
        (["-p", "Hi"], "你好".encode("gbk"), {}, "not UTF-8"),
        (["-p", "Hi"], "Tea".encode("utf-16-le"), {}, "NUL bytes"),
        ([], b"\xff\n", {}, "not UTF-8"),
        (["-p", "\udcff"], b"", {}, "after -p is not valid"),
        (["-p", "Hi", "--conversation", ""], b"", {}, "No conversation"),
        (["-p", "Hi"], b"", {"AGENT_MAX_STEPS": "many"}, "AGENT_MAX_STEPS"),
        (["-p", "Hi"], b"", {"AGENT_PROVIDER": "local", "AGENT_MODEL": "no.gguf"}, "no model file"),
        (["--model", "x"], b"", {"AGENT_PROVIDER": "local", "AGENT_MODEL": "no.gguf"}, "--model"),
    ],
)
def test_bad_input_is_named_and_stores_nothing(arguments, data, env, problem):
    result = command("chat", "--json", *arguments, input=data, **env)
    [failure] = events(result.stdout)
    assert (result.returncode, failure["type"]) == (1, "failure")
    assert problem in failure["message"]
    assert not Conversation.objects.exists()


def test_too_much_input_is_refused_before_it_ends(piped):
    chat = piped("-p", "Hi", stdin=subprocess.PIPE)
    chat.stdin.write(b"y" * (4 * limits.message_length() + 100))
    chat.stdin.flush()
    assert chat.wait(60) == 1
    assert b"limit of 500,000" in chat.stderr.read()


@pytest.mark.skipif(os.name == "nt", reason="It closes a descriptor between fork and exec.")
def test_standard_input_may_be_closed_or_unreadable(piped, provider):
    provider.respond = lambda body: Reply("ok")
    assert piped("-p", "Hi", preexec_fn=lambda: os.close(0)).wait(60) == 0
    with open(os.devnull, "wb") as unreadable:  # noqa: PTH123
        assert piped("-p", "Hi", stdin=unreadable).wait(60) == 0


def test_someone_elses_conversation_does_not_exist(stranger, provider):
    theirs = Conversation.objects.create(owner=stranger)
    result = command("chat", "-p", "Hi", "--conversation", theirs.pk)
    assert (result.returncode, result.stdout, provider.requests) == (1, "", [])
    assert "No conversation" in result.stderr


def test_a_busy_conversation_is_refused(piped, provider, conversation):
    provider.script(Reply(gate := Gate(), "ok"))
    first = piped("-p", "One", "--conversation", str(conversation.pk))
    assert gate.reached.wait(30)
    second = command("chat", "-p", "Two", "--conversation", conversation.pk)
    gate.open()
    assert (first.wait(30), second.returncode) == (0, 1)
    assert "busy" in second.stderr
    assert Run.objects.get().state == "done"
