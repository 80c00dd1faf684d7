"""Writes a request in the Responses form."""

from collections.abc import Iterator, Sequence

from chat.agent.argument_names import tools_as_sent
from chat.agent.context import Request
from chat.agent.messages import AnyMessage, AssistantMessage, Picture, ToolSchema, UserMessage
from chat.providers.body import option_fields, split_body
from chat.providers.openai.request import accepted_id, accepted_name, data_url
from chat.providers.profile import Profile
from chat.providers.responses.output import CALL, MESSAGE, PASSBACK, REASONING, Json
from chat.providers.schemas import strict_schema

FEWEST_TOKENS = 16  # OpenAI answers 400 to a lower limit


def body_parts(profile: Profile, request: Request) -> list[bytes]:
    options = option_fields(profile, request.options) | stateless_fields(profile)
    # Profiles spell the switch as chat completions do.
    if effort := options.pop("reasoning_effort", None):
        options["reasoning"] = {"effort": effort}
    if request.options.thinking and not request.options.hides_reasoning and "reasoning" in options:
        options["reasoning"]["summary"] = "auto"
    if limit := options.pop(profile.max_tokens_field, None):
        options["max_output_tokens"] = max(limit, FEWEST_TOKENS)
    if request.options.marks_cache:
        options["cache_control"] = {"type": "ephemeral"}
    if schema := request.options.enforced_schema:
        fitted = strict_schema(profile.schema_rules, schema)
        wanted = {"type": "json_schema", "name": "answer", "strict": True, "schema": fitted}
        options["text"] = {"format": wanted}
    if request.options.requires_tool:
        options["tool_choice"] = "required"
    stable = {"tools": [*map(_tool, tools_as_sent(request))], "instructions": request.system}
    return split_body(options, stable, _items(profile, request.messages), "input")


def stateless_fields(profile: Profile) -> Json:
    include = {"include": ["reasoning.encrypted_content"]} if profile.encrypts_reasoning else {}
    return {"store": False, **include}


def write_reply(profile: Profile, message: AssistantMessage) -> list[Json]:
    """The reply's items in the order in which they came.

    They go without their ids, which OpenAI would look up among what it has stored.
    """
    calls = (
        {
            "type": CALL,
            "call_id": accepted_id(profile, call.id),
            "name": accepted_name(call.name),
            "arguments": call.arguments,
        }
        for call in message.tool_calls
    )
    items: list[Json] = []
    start = 0
    layouts = (each.data["items"] for each in message.passback if each.kind == PASSBACK)
    for entry in next(layouts, ()):
        if entry["type"] == REASONING:
            items.append(_reasoning(entry))
        elif entry["type"] == MESSAGE:
            end = start + entry["characters"]
            items += _answer(message.content[start:end], entry["phase"])
            start = end
        elif call := next(calls, None):
            items.append(call)
    items += [*_answer(message.content[start:]), *calls]
    # 400 "Item of type 'reasoning' was provided without its required following item".
    while items and items[-1]["type"] == REASONING:
        items.pop()
    return items


def write_result(profile: Profile, id: str, output: str | list[Json]) -> Json:
    return {"type": "function_call_output", "call_id": accepted_id(profile, id), "output": output}


def _tool(schema: ToolSchema) -> Json:
    return {
        "type": "function",
        "name": schema.name,
        "description": schema.description,
        "parameters": schema.parameters,
        "strict": False,  # the default here would make every optional argument required
    }


def _items(profile: Profile, messages: Sequence[AnyMessage]) -> Iterator[Json]:
    for message in messages:
        if isinstance(message, UserMessage):
            content = _content(message.content, message.pictures)
            yield {"type": MESSAGE, "role": "user", "content": content}
            continue
        yield from write_reply(profile, message)
        for call in message.tool_calls:
            assert call.result is not None
            yield write_result(profile, call.id, _content(call.result.content, call.pictures))


def _content(text: str, pictures: Sequence[Picture]) -> str | list[Json]:
    if not pictures:
        return text
    words = [{"type": "input_text", "text": text}] if text.strip() else []
    urls = map(data_url, pictures)
    return words + [{"type": "input_image", "image_url": url, "detail": "auto"} for url in urls]


def _answer(text: str, phase: str = "") -> list[Json]:
    item = {"type": MESSAGE, "role": "assistant", "content": text}
    return [item | ({"phase": phase} if phase else {})] if text.strip() else []


def _reasoning(entry: Json) -> Json:
    summary = [{"type": "summary_text", "text": text} for text in entry["summary"]]
    item = {"type": REASONING, "summary": summary}
    if "content" in entry:
        item["content"] = [{"type": "reasoning_text", "text": text} for text in entry["content"]]
    keys = ("encrypted_content", "id", "signature", "format")
    return item | {key: entry[key] for key in keys if entry.get(key)}
