"""Exports that version 0.1.0 damaged, with the messages that it stored for them."""

from datetime import UTC, datetime

from chat.models import Conversation, ToolCall
from tests.transfer.exports import LAST_YEAR, chatgpt, mark, node, open_webui

DUNE = mark("entity", '["book","Dune","1965 novel"]')
BOOKS = chatgpt(
    "Books",
    "a3",
    q1=node("root", "user", "A book?"),
    a1=node("q1", "assistant", f"1. **{DUNE}** by Herbert", at=1),
    q2=node("a1", "user", at=2, metadata={"attachments": [{"id": "f", "name": "list.pdf"}]}),
    a2=node("q2", "assistant", "A fine list.", at=3),
    q3=node("a2", "user", "Thanks", at=4),
    a3=node("q3", "assistant", "Welcome.", at=5),
)
NAMES = chatgpt(
    "Names",
    q=node("root", "user", "A book?"),
    a=node("q", "assistant", f"\ue203Read {DUNE}.\ue204", at=1),
    b=node("q", "assistant", "None.", at=2),
)
SUM = open_webui(
    output=[
        {"type": "function_call", "call_id": "1", "name": "search", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "1", "output": [{"text": "6, 7"}]},
        {"type": "message", "content": [{"text": "Let me see."}]},
        {"type": "open_webui:code_interpreter", "code": "print(6 * 7)", "output": {"stdout": "42"}},
        {"type": "message", "content": [{"text": "It is 42."}]},
    ]
)

# By title: the import key, and each message's parent, role, seconds, content and calls.
STORED = {
    "Books": (
        "1b97acdc6f2cb705d45446cd6312b76b464b012ddbf31ebc22ba9770c8f12484",
        [
            (None, "user", 0, "A book?", []),
            (0, "assistant", 1, "1. **** by Herbert\n\nA fine list.", []),
            (1, "user", 4, "Thanks", []),
            (2, "assistant", 5, "Welcome.", []),
        ],
    ),
    "Names": (
        "c4f1a8ba742a4a5370368412997ca52f65a1446b1d20fc5940573c6c24d58aeb",
        [
            (None, "user", 0, "A book?", []),
            (0, "assistant", 1, "\ue203Read .\ue204", []),
            (0, "assistant", 2, "None.", []),
        ],
    ),
    "Tea": (
        "91bc62736b56e10d6752d8dd729579a2797364f2e3231dc503c45bc779aee0ee",
        [
            (None, "user", 0, "喝茶吗", []),
            (0, "assistant", 0, "", [("imported_1", "search", "{}", "done", "6, 7")]),
            (1, "assistant", 0, "Let me see.\n\nIt is 42.", []),
        ],
    ),
}


def as_first_imported(owner, title):
    key, rows = STORED[title]
    times = [datetime.fromtimestamp(LAST_YEAR + row[2], UTC) for row in rows]
    conversation = Conversation.objects.create(
        owner=owner,
        import_key=key,
        title=title,
        is_renamed=True,
        created_at=times[0],
        updated_at=times[-1],
    )
    messages = []
    for (parent, role, _, content, calls), time in zip(rows, times, strict=True):
        above = None if parent is None else messages[parent]
        message = conversation.messages.create(
            parent=above, role=role, content=content, created_at=time
        )
        messages.append(message)
        for call_id, name, arguments, state, result in calls:
            ToolCall.objects.create(
                message=message,
                call_id=call_id,
                name=name,
                arguments=arguments,
                state=state,
                result=result,
            )
    conversation.leaf = messages[-1]
    conversation.save()
    return conversation
