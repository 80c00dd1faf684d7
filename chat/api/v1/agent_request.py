"""What becomes of a client's request when it names an agent, which has settings of its own.

Chat clients send a system message, tools and options unasked. The first is passed on with a user's
authority, what the answer can do without is ignored by name, and the rest is refused.
"""

from base64 import b64decode
from urllib.parse import quote

from chat.agent.pictures import PICTURE_TYPES
from chat.providers.relay.errors import invalid, unsupported
from chat.providers.relay.history import (
    CLIENT_INSTRUCTIONS,
    CLIENT_INSTRUCTIONS_END,
    SYSTEM_ROLES,
    THOUGHTS,
    WORDS,
    parts_of,
    picture_url,
    split_data_url,
    text_of,
)
from chat.providers.relay.request import DELIVERY, CallerRequest, Json

USED = ("model", "messages", "n", *DELIVERY)
# With another value than these, a client relies on a form that an agent's answer does not have.
HARMLESS: dict[str, tuple[object, ...]] = {
    "tool_choice": ("auto", "none"),
    "function_call": ("auto", "none"),
    "response_format": ({"type": "text"},),
    "stop": (),
    "logprobs": (),
}
MOST_NAMES, LONGEST_NAME = 30, 40
ONLY_TEXT = "an agent runs its own tools, and answers in free text"


def for_agent(asked: CallerRequest) -> CallerRequest:
    """With only the user's messages and the replies. Raises `RelayError`."""
    for name, harmless in HARMLESS.items():
        if (value := asked.body.get(name)) and value not in harmless:
            raise unsupported(name, ONLY_TEXT)
    for index, message in enumerate(asked.messages):
        _check(message, f"messages[{index}]")
    return CallerRequest({"model": asked.model, "messages": _without_system(asked.messages)})


def ignored_fields(asked: CallerRequest) -> str:
    """Their names, as a header's value."""
    names = [name for name, value in asked.body.items() if name not in USED and value is not None]
    shown = [quote(name, errors="replace")[:LONGEST_NAME] for name in names[:MOST_NAMES]]
    return ", ".join([*shown, "..."] if len(names) > MOST_NAMES else shown)


def _check(message: Json, path: str) -> None:
    if message["role"] in ("tool", "function") or message.get("tool_calls"):
        raise unsupported(path, "an agent runs its own tools, so the history cannot hold yours")
    for index, part in enumerate(parts_of(message)):
        media_type, data = split_data_url(picture_url(part)) or ("", "")
        is_picture = message["role"] == "user" and media_type in PICTURE_TYPES and _is_base64(data)
        if not (is_picture or part["type"] in WORDS + THOUGHTS):
            why = "an agent takes text, and a user's JPEG, PNG, GIF or WebP in a data: URL"
            raise unsupported(f"{path}.content[{index}]", why)


def _is_base64(data: str) -> bool:
    try:
        return bool(b64decode(data))
    except ValueError:
        return False


def _without_system(messages: list[Json]) -> list[Json]:
    """Each one's text joins the user's next message, or the last if none follows."""
    kept: list[Json] = []
    notes: list[Json] = []
    for message in messages:
        if message["role"] not in SYSTEM_ROLES:
            kept.append(message)
        elif text := text_of(message).strip():
            note = f"\n{CLIENT_INSTRUCTIONS}\n{text}\n{CLIENT_INSTRUCTIONS_END}"
            notes.append({"type": "text", "text": note})
        if notes and message["role"] == "user":
            kept[-1], notes = _with_parts(message, notes), []
    if not kept or kept[-1]["role"] != "user":
        raise invalid("messages", "a history that ends with the user's message, for an agent")
    return [*kept[:-1], _with_parts(kept[-1], notes)]


def _with_parts(message: Json, parts: list[Json]) -> Json:
    return message | {"content": [*parts_of(message), *parts]}
