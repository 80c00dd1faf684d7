"""LibreChat's exports, flat and nested."""

import json
from itertools import pairwise
from pathlib import Path

import pytest

from chat.models import Conversation
from tests.support.provider import Reply
from tests.support.runs import ask, in_database
from tests.transfer.arrivals import arrival, texts
from tests.transfer.exports import TIME, librechat
from tests.transfer.files import imported, saved

SAMPLES = Path(__file__).resolve().parents[3] / "shared" / "files"


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="The real exports are absent.")
@pytest.mark.parametrize("name", ["librechat-linear.json", "librechat-tree.json"])
def test_real_exports(owner, name):
    expected = json.loads((SAMPLES / "expected.json").read_bytes())["imports"][name]
    [chat] = imported(SAMPLES / name)
    assert chat.messages.count() == expected["messages"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_replies_that_nest_past_the_limit_on_json(owner, tmp_path, encoding):
    document = librechat(*({"text": f"茶 {n}"} for n in range(300)))
    messages = document.pop("messages")
    for message, reply in pairwise(messages):
        message["children"] = [reply]
    data = json.dumps(document | {"messagesTree": messages[:1]}).encode(encoding)
    assert texts(*imported(saved(data, tmp_path))) == [f"茶 {n}" for n in range(300)]


def test_an_edited_first_question_and_the_options(owner, tmp_path):
    document = librechat(
        {"text": "Tea?", "createdAt": TIME},
        {"text": "Yes.", "createdAt": "2025-03-01T00:00:00Z"},
        {"text": "Coffee?", "parentMessageId": "00000000-0000-0000-0000-000000000000"},
        {"text": ":::thinking\nHm.\n:::\nN", "unfinished": True},
        options={"model": "gpt-4o", "promptPrefix": "Be brief."},
    )
    [chat] = imported(saved(document, tmp_path))
    assert (texts(chat), chat.messages.count()) == (["Coffee?", "N"], 4)
    assert (chat.system_prompt, chat.leaf.model) == ("Be brief.", "gpt-4o")
    assert (chat.leaf.reasoning_content, chat.leaf.state) == ("Hm.", "incomplete")


def test_files_pictures_and_an_assistants_code(owner, tmp_path):
    code = {
        "type": "code_interpreter",
        "code_interpreter": {"input": "1", "outputs": [{"logs": "1"}]},
    }
    parts = [
        {"type": "tool_call", "tool_call": code},
        {"type": "image_file", "image_file": {"filename": "chart.png"}},
        {"type": "steer", "steer": "Shorter"},
    ]
    document = librechat(
        {"text": "", "files": [{"filename": "a.pdf"}, {"filename": "b.txt", "text": "Words"}]},
        {"content": parts, "attachments": [{"filename": "out.csv", "type": "text/csv"}]},
    )
    assert arrival(document, tmp_path) == (
        [
            "[Not imported: a.pdf]\n\n[b.txt]\nWords",
            "",
            "[Not imported: chart.png]\n\n[Not imported: steer]\n\nShorter\n\n"
            "[Not imported: out.csv]",
        ],
        "Left out: file (2), picture (1), steer (1).",
    )
    call = Conversation.objects.get().leaf.parent.tool_calls.get()
    assert (call.name, call.arguments) == ("code_interpreter", '{"code": "1"}')
    assert call.result == '[{"logs": "1"}]'


@pytest.mark.parametrize(
    "answer", [{"text": "No key"}, {"content": [{"type": "error", "error": "No key"}]}]
)
async def test_an_error_is_shown_and_never_sent(either_protocol, runs, tmp_path, answer):
    document = librechat({"text": "Tea?"}, answer | {"error": True})
    [chat] = await in_database(imported, saved(document, tmp_path))
    failed = await chat.messages.aget(state="failed")
    assert failed.notice == "This answer had failed when it was exported. It said: No key"
    either_protocol.script(Reply("Yes."))
    await ask(chat, "Well?")
    assert await in_database(texts, chat) == ["Tea?", "", "Well?", "Yes."]
    assert b"No key" not in either_protocol.bodies[0]
