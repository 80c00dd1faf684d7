"""Checks a caller's body, as far as we rely on it. The rest is for the provider to judge."""

import json
import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

from chat.agent.nesting import SAFE_DEPTH, is_deeper
from chat.providers.body import split_body
from chat.providers.relay.errors import RelayError, invalid, unsupported

Json = dict[str, Any]

ROLES = ("system", "developer", "user", "assistant", "tool", "function")
DELIVERY = ("stream", "stream_options")  # how the answer comes, which does not change what it is
MAX_MODEL_NAME = 200
MAX_DIGITS = 100
KINDS = {str: "a string", bool: "true or false", dict: "an object", list: "an array"}


@dataclass(frozen=True, slots=True)
class CallerRequest:
    """`body` is as the caller wrote it, and nothing may change it."""

    body: Json

    @property
    def model(self) -> str:
        return str(self.body["model"])

    @property
    def messages(self) -> list[Json]:
        messages: list[Json] = self.body["messages"]
        return messages

    @property
    def stream(self) -> bool:
        return bool(self.body.get("stream"))

    @property
    def include_usage(self) -> bool:
        return bool((self.body.get("stream_options") or {}).get("include_usage"))

    def parts(self) -> list[bytes]:
        """For storing. Joined, they are a body that `read_request` takes."""
        return in_parts(self.body)

    def compared(self) -> Json:
        """What must be equal for one request to be answered from the recording of another."""
        return {key: value for key, value in self.body.items() if key not in DELIVERY}

    def digest(self) -> str:
        return sha256(json.dumps(self.compared(), sort_keys=True).encode()).hexdigest()


def in_parts(body: Mapping[str, Any]) -> list[bytes]:
    large = ("tools", "system", "response_format")
    stable = {key: body[key] for key in large if body.get(key)}
    options = {key: body[key] for key in body if key not in stable and key != "messages"}
    return split_body(options, stable, body["messages"])


def read_request(raw: bytes, max_depth: int = SAFE_DEPTH) -> CallerRequest:
    """Raises `RelayError`."""
    body = _parse(raw, min(max_depth, SAFE_DEPTH))
    model = required(body, "model", str)
    if not (0 < len(model) <= MAX_MODEL_NAME and model.isprintable()):
        raise invalid("model", f"a name of 1 to {MAX_MODEL_NAME} printable characters")
    if not required(body, "messages", list):
        raise invalid("messages", "an array of at least one message")
    for path, message in objects(body, "messages"):
        _check_message(message, path)
    optional(body, "stream", bool)
    optional(optional(body, "stream_options", dict), "include_usage", bool, "stream_options")
    objects(body, "tools")
    _check_answer_form(body)
    return CallerRequest(body)


def required(parent: Json, key: str, kind: type, path: str = "") -> Any:
    if parent.get(key) is None:
        param = _join(path, key)
        raise RelayError(f"`{param}` is missing.", param, code="missing_required_parameter")
    return optional(parent, key, kind, path)


def optional(parent: Json, key: str, kind: type, path: str = "") -> Any:
    """The empty value of its kind, if it is missing or null."""
    if (value := parent.get(key)) is None:
        return kind()
    if not isinstance(value, kind):
        raise invalid(_join(path, key), KINDS[kind])
    return value


def objects(parent: Json, key: str, path: str = "") -> list[tuple[str, Json]]:
    """The items of an array, each after its path."""
    items = enumerate(optional(parent, key, list, path))
    found = [(f"{_join(path, key)}[{index}]", item) for index, item in items]
    for item_path, item in found:
        if not isinstance(item, dict):
            raise invalid(item_path, "an object")
    return found


def unknown_field(sent: Json, path: str, known: Collection[str]) -> str:
    """The path of the first field that is not known and not empty, if there is one."""
    keys = (key for key in sent if key not in known and sent[key] not in (None, "", [], {}))
    return next((_join(path, key) or '""' for key in keys), "")


def token_limit(sent: Json) -> int | None:
    for key in ("max_completion_tokens", "max_tokens"):
        if key in sent:
            if type(sent[key]) is not int or sent[key] < 1:
                raise invalid(key, "a whole number above 0")
            return int(sent[key])
    return None


def _join(path: str, key: str) -> str:
    return f"{path}.{key}" if path else key


def _parse(raw: bytes, max_depth: int) -> Json:
    try:
        text = raw.decode("utf-8-sig")
        if is_deeper(text, max_depth):
            why = f"The body is nested more than {max_depth} deep (AGENT_MAX_JSON_DEPTH)."
            raise RelayError(why)
        body = json.loads(text, parse_constant=_float, parse_float=_float, parse_int=_integer)
    except ValueError as error:
        raise RelayError(f"The body is not valid JSON in UTF-8: {error}") from None
    if not isinstance(body, dict):
        raise RelayError("The JSON body must be an object.")
    return body


def _float(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text[:MAX_DIGITS]} is not a finite number")
    return number


def _integer(text: str) -> int:
    if len(text.lstrip("-")) > MAX_DIGITS:
        raise ValueError(f"a number has more than {MAX_DIGITS} digits")
    return int(text)


def _check_message(message: Json, path: str) -> None:
    role = required(message, "role", str, path)
    if role not in ROLES:
        raise invalid(f"{path}.role", f"one of {', '.join(ROLES)}")
    if isinstance(message.get("content"), list):
        for part_path, part in objects(message, "content", path):
            if required(part, "type", str, part_path) == "text":
                required(part, "text", str, part_path)
    elif not isinstance(message.get("content"), str | None):
        raise invalid(f"{path}.content", "a string or an array of parts")
    if role == "tool":
        required(message, "tool_call_id", str, path)
    for call_path, call in objects(message, "tool_calls", path):
        required(call, "id", str, call_path)
        if call.get("type") in (None, "function"):
            function = required(call, "function", dict, call_path)
            required(function, "name", str, f"{call_path}.function")
            optional(function, "arguments", str, f"{call_path}.function")
        else:
            raise unsupported(f"{call_path}.type", "only calls of functions are recorded")


def _check_answer_form(body: Json) -> None:
    """Refuse what would be paid for and then be missing from the answer."""
    if (n := body.get("n")) is not None and (n != 1 or n is True):
        raise unsupported("n", "a call has one answer, so it can only be 1")
    if "audio" in optional(body, "modalities", list):
        raise unsupported("modalities", "an answer cannot hold audio")
    if body.get("functions"):
        raise unsupported("functions", "calls come back as `tool_calls`, so use `tools`")
    for path, tool in objects(body, "tools"):
        if tool.get("type") == "custom":
            raise unsupported(f"{path}.type", "only calls of functions are recorded")
