"""Words are kept, and whatever cannot be carried is counted."""

import json

import pytest

from chat.models import Conversation
from tests.transfer import exports
from tests.transfer.arrivals import arrival, texts
from tests.transfer.exports import chatgpt, mark, node, open_webui
from tests.transfer.files import imported, saved

MARKS = [
    ("**" + mark("entity", '["book","Dune","novel"]') + "**", "**Dune**", ""),
    (mark("entity", json.dumps(["people", '鲁迅 "L"', 0])), '鲁迅 "L"', ""),
    (mark("product_entity", '["turn0product1","Kettle"]'), "Kettle", ""),
    (mark("products", '{"selections":[["turn0product1","A"],["x","B"]]}'), "- A\n- B", ""),
    (mark("url", "Tea [1]", "https://tea.test/a"), r"[Tea \[1\]](https://tea.test/a)", ""),
    (mark("url", "Tea", "https://tea.test/(a"), "[Tea](<https://tea.test/(a>)", ""),
    (mark("url", "Tea", "turn0search1"), "Tea", ""),
    (mark("video", "Brewing", "turn0youtube1"), "[Brewing](https://video.test)", ""),
    (mark("navlist", "More", "turn0news1"), "More\n- [Tea](https://tea.test)", ""),
    (mark("genui", '{"math_block_widget":{"content":"a^2"}}'), r"\[a^2\]", ""),
    ("\ue203Hot\ue204 tea\ue206", "Hot tea", ""),
    ("Hot\ue200cite\ue202turn0search0 tea", "Hot tea", ""),
    ("Hot" + mark("filecite", "turn0file0", "L1-L2"), "Hot", "Left out: citation (1)."),
    (
        mark("image_group", '{"query":["tea"]}'),
        "[Not imported: pictures of tea]",
        "Left out: picture (1).",
    ),
    (mark("poll", "Tea?", "Yes", "turn0x1"), "Tea? Yes", "Unknown marks, kept as text: poll (1)."),
    (mark("entity", "Dune"), "Dune", "Unknown marks, kept as text: entity (1)."),
    (
        mark("forecast", "turn0forecast0"),
        "[Not imported: forecast]",
        "Left out: forecast (1). Unknown marks, kept as text: forecast (1).",
    ),
]
REFERENCES = [
    {"matched_text": mark("video", "Brewing", "turn0youtube1"), "url": "https://video.test"},
    {"matched_text": mark("navlist", "More", "turn0news1"), "items": [exports.HIT]},
]


@pytest.mark.parametrize(("written", "kept", "counts"), MARKS)
def test_chatgpts_marks(owner, tmp_path, written, kept, counts):
    answer = node("root", "assistant", written, metadata={"content_references": REFERENCES})
    assert arrival([chatgpt("Marks", a=answer)], tmp_path) == ([kept], counts)


def test_each_of_chatgpts_files_has_one_note(owner, tmp_path):
    files = [{"id": "file_1", "name": "cat.png"}, {"id": "file_2", "name": "清单.pdf"}]
    picture = {"content_type": "image_asset_pointer", "asset_pointer": "sediment://file_1"}
    voice = [{"content_type": "audio_transcription", "text": "Hi"}, {"content_type": "audio_asset"}]
    chat = chatgpt(
        "Files",
        i=node("root", "user", content={"content_type": "user_editable_context"}),
        a=node("i", "assistant", "Send it."),
        q=node("a", "user", content={"parts": [picture, ""]}, metadata={"attachments": files}),
        b=node("q", "assistant", content={"content_type": "hologram", "content": "Words"}),
        v=node("b", "user", content={"parts": voice}),
    )
    assert arrival([chat], tmp_path) == (
        [
            "Send it.",
            "[Not imported: cat.png]\n\n[Not imported: 清单.pdf]",
            "[Not imported: hologram]\n\nWords",
            "Hi\n\n[Not imported: a recording]",
        ],
        "Left out: custom instructions (1), file (1), hologram (1), picture (1), "
        "sound or video (1).",
    )


CODE = {"type": "open_webui:code_interpreter", "code": "print(1 < 2)", "lang": "python"}
DETAILS = (
    '<details type="code_interpreter" done="true" output="{&quot;stdout&quot;: &quot;True&quot;, '
    '&quot;stderr&quot;: &quot;Warned&quot;, &quot;result&quot;: null}">\n'
    "<summary>Analyzed</summary>\n```python\nprint(1 < 2)\n```\n</details>\nSo."
)


@pytest.mark.parametrize(
    "reply",
    [
        {"output": [CODE | {"output": {"stdout": "True", "stderr": "Warned"}}], "content": "So."},
        {"output": [CODE | {"output": "True\nWarned"}, {"type": "message", "content": "So."}]},
        {"content": DETAILS},
    ],
)
def test_open_webuis_code_and_what_it_printed(owner, tmp_path, reply):
    [chat] = imported(saved([open_webui(**reply)], tmp_path))
    [call] = chat.leaf.parent.tool_calls.all()
    assert json.loads(call.arguments) == {"language": "python", "code": "print(1 < 2)"}
    assert (call.name, call.result, texts(chat)[-1]) == ("code_interpreter", "True\nWarned", "So.")


def test_open_webuis_pictures_unknown_items_and_errors(owner, tmp_path):
    chat = open_webui(
        output=[{"type": "web_search_call"}], files=[{"type": "image"}], error={"content": "Down"}
    )
    assert arrival([chat], tmp_path) == (
        ["喝茶吗", "[Not imported: web_search_call]\n\n[Not imported: a file]"],
        "Left out: picture (1), web_search_call (1).",
    )
    leaf = Conversation.objects.get().leaf
    assert (leaf.state, leaf.notice.endswith("It said: Down")) == ("failed", True)


def test_claudes_other_blocks(owner, tmp_path):
    blocks = [
        {"type": "injected_prompt_block", "prompt": "The date"},
        {"type": "voice_note", "text": "Spoken"},
        {"type": "new\x1b[0m", "text": "Words"},
        {"type": "tool_use", "name": "present", "input": {}},
        {"type": "tool_result", "content": [{"type": "local_resource", "name": "a.xlsx"}]},
    ]
    chat = {"chat_messages": [{"sender": "assistant", "content": blocks}]}
    assert arrival([chat], tmp_path) == (
        ["Spoken\n\n[Not imported: new\x1b[0m]\n\nWords"],
        "Left out: file (1), hidden message (1), new??0m (1).",
    )
    assert Conversation.objects.get().leaf.tool_calls.get().result == "[Not imported: a.xlsx]"


def test_deepseeks_browsing_notices_and_unknown_fragments(owner, tmp_path):
    fragments = [
        {"type": "NEW", "content": "Words"},
        {"type": "TOOL_OPEN", "result": exports.HIT},
        {"type": "TIP", "content": "A notice."},
    ]
    chat = {"messages": [{"fragments": fragments, "id": 1, "role": "ASSISTANT"}]}
    assert arrival(chat, tmp_path) == (
        ["[Not imported: NEW]\n\nWords"],
        "Left out: NEW (1), server notice (1).",
    )
    call = Conversation.objects.get().leaf.tool_calls.get()
    assert (call.name, json.loads(call.result)) == ("open", exports.HIT)


def test_openais_files_sound_and_custom_calls(owner, tmp_path):
    parts = [{"type": "image_url"}, {"type": "file", "file": {"filename": "a.pdf"}}]
    call = {"type": "custom", "custom": {"name": "sql", "input": "SELECT 1"}}
    messages = [
        {"role": "user", "content": parts},
        {"role": "assistant", "audio": {"transcript": "Spoken"}, "tool_calls": [call]},
    ]
    assert arrival(messages, tmp_path) == (
        [
            "[Not imported: image_url]\n\n[Not imported: a.pdf]",
            "Spoken\n\n[Not imported: a recording]",
        ],
        "Left out: file (1), picture (1), sound or video (1).",
    )
    assert Conversation.objects.get().leaf.tool_calls.get().arguments == '{"input": "SELECT 1"}'
