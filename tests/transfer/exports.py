"""Small made-up exports, in each product's shape."""

import io
import json
import zipfile

LAST_YEAR = 1_740_000_000


def zipped(files, method=zipfile.ZIP_DEFLATED):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data if isinstance(data, bytes) else json.dumps(data))
    return stream.getvalue()


def node(parent, role, text="", *, at=0, content=None, name=None, **fields):
    message = {
        "author": {"role": role, "name": name},
        "create_time": LAST_YEAR + at,
        "content": content or {"content_type": "text", "parts": [text]},
    }
    return {"parent": parent, "message": message | fields}


def chatgpt(title, leaf=None, **nodes):
    nodes = nodes or {"q": node("root", "user", "Tea?"), "a": node("q", "assistant", "Yes.")}
    return {
        "conversation_id": f"id of {title}",
        "title": title,
        "create_time": LAST_YEAR,
        "current_node": leaf,
        "mapping": nodes | {"root": {"parent": None, "message": None}},
    }


# All that follow hold the same exchange.
EXCHANGE = [
    ("user", "喝茶吗", "", []),
    ("assistant", "", "Look it up.", [("search", {"queries": ["tea"]}, "Tea https://tea.test")]),
    ("assistant", "Yes.", "", []),
]
ARGUMENTS, FOUND = '{"queries": ["tea"]}', "Tea https://tea.test"
HIT = {"title": "Tea", "url": "https://tea.test"}
TIME = "2025-02-20T05:20:00+08:00"

THOUGHTS = {"content_type": "thoughts", "thoughts": [{"summary": "S", "content": "Look it up."}]}
CHATGPT = chatgpt(
    "Tea",
    "a",
    q=node("root", "user", "喝茶吗"),
    t=node("q", "assistant", content=THOUGHTS),
    c=node("t", "assistant", ARGUMENTS, recipient="search"),
    r=node("c", "tool", FOUND, name="search"),
    x=node("r", "assistant", content={"content_type": "reasoning_recap", "content": "2 s"}),
    a=node("x", "assistant", "Yes.\ue200cite\ue202turn0search1\ue201【1†source】"),
)

ASKS = [{"type": "REQUEST", "content": "喝茶吗"}]
ANSWERS = [
    {"type": "THINK", "content": "Look it up."},
    {"type": "TOOL_SEARCH", "queries": ["tea"], "results": [HIT]},
    {"type": "RESPONSE", "content": "Yes."},
    {"type": "TIP", "content": "A notice."},
]
DEEPSEEK = {"id": "d", "title": "Tea", "inserted_at": TIME}
DEEPSEEK_OLDER = DEEPSEEK | {
    "mapping": {
        "root": {"parent": None, "message": None},
        "1": {"parent": "root", "message": {"fragments": ASKS, "inserted_at": TIME}},
        "2": {"parent": "1", "message": {"fragments": ANSWERS, "inserted_at": TIME}},
    }
}
DEEPSEEK_3 = DEEPSEEK | {
    "current_message_id": 2,
    "messages": [
        {"id": 1, "parent_id": None, "role": "USER", "fragments": ASKS},
        {"id": 2, "parent_id": 1, "role": "ASSISTANT", "fragments": ANSWERS, "status": "FINISHED"},
    ],
}

BLOCKS = [
    {"type": "thinking", "thinking": "Look it up."},
    {"type": "tool_use", "id": None, "name": "search", "input": {"queries": ["tea"]}},
    {"type": "tool_result", "tool_use_id": None, "content": [{"type": "knowledge"} | HIT]},
    {"type": "text", "text": "Yes."},
]
CLAUDE = {
    "uuid": "c",
    "name": "Tea",
    "created_at": TIME,
    "chat_messages": [
        {"uuid": "q", "sender": "human", "text": "喝茶吗"},
        {"uuid": "a", "sender": "assistant", "text": "All mixed up", "content": BLOCKS},
    ],
}

OUTPUT = [
    {"type": "reasoning", "content": [{"text": "Look it up."}]},
    {"type": "function_call", "call_id": "1", "name": "search", "arguments": ARGUMENTS},
    {"type": "function_call_output", "call_id": "1", "output": [{"text": FOUND}]},
    {"type": "message", "content": [{"text": "Yes."}]},
]
DETAILS = (
    '<details type="reasoning" done="true">\n<summary>Thought</summary>\n&gt; Look it up.\n'
    '</details>\n<details type="tool_calls" id="1" name="search" arguments="{}" result="{}">\n'
    "<summary>Tool Executed</summary>\n</details>\nYes."
).format(*(json.dumps(text).replace('"', "&quot;") for text in (ARGUMENTS, FOUND)))


def open_webui(**reply):
    messages = {
        "q": {"parentId": None, "role": "user", "content": "喝茶吗"},
        "a": {"parentId": "q", "role": "assistant"} | reply,
    }
    history = {"currentId": "a", "messages": messages}
    return {"id": "w", "title": "Tea", "created_at": LAST_YEAR, "chat": {"history": history}}


OPENAI = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": [{"type": "text", "text": "喝茶吗"}]},
    {
        "role": "assistant",
        "content": None,
        "reasoning_content": "Look it up.",
        "tool_calls": [{"id": "1", "function": {"name": "search", "arguments": ARGUMENTS}}],
    },
    {"role": "tool", "tool_call_id": "1", "content": FOUND},
    {"role": "assistant", "content": "Yes."},
]


def mark(*fields):
    return "\ue200" + "\ue202".join(fields) + "\ue201"


def librechat(*messages, **fields):
    """Each message follows the one before, and the first is the user's."""
    listed = [
        {"messageId": f"m{n}", "parentMessageId": f"m{n - 1}", "isCreatedByUser": n % 2 == 0} | each
        for n, each in enumerate(messages)
    ]
    return {"conversationId": "l", "title": "Tea", "messages": listed} | fields


PARTS = [
    {"type": "think", "think": "Look it up."},
    {"type": "tool_call", "tool_call": {"name": "search", "args": ARGUMENTS, "output": FOUND}},
    None,
    {"type": "text", "text": {"value": "\ue203Yes.\ue204\\ue202turn0search0"}},
]

EXPORTS = {
    "chatgpt": zipped({"conversations.json": [CHATGPT], "user.json": {"id": "me"}}),
    "deepseek-older": [DEEPSEEK_OLDER],
    "deepseek-3": zipped(
        {"manifest.json": {"export_format_version": 3}, "chat_sessions/d.json": DEEPSEEK_3}
    ),
    "claude": zipped({"data/conversations.json": [CLAUDE], "__MACOSX/._conversations.json": b"\0"}),
    "open-webui": [open_webui(content="Repeated", output=OUTPUT)],
    "open-webui-details": [open_webui(content=DETAILS)],
    "librechat": librechat({"text": "喝茶吗", "createdAt": TIME}, {"text": "", "content": PARTS}),
    "openai": OPENAI,
    "openai-object": {"conversationId": "o", "messages": OPENAI},
}
