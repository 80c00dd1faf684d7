"""Derives what is sent to a model from what is stored.

Whatever state a run ended in, the result is a history that every provider accepts. The same
stored message always gives the same result, which keeps the provider's prompt cache hitting.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from chat.agent.events import Compacted, ToolResult
from chat.agent.messages import (
    AnyMessage,
    AssistantMessage,
    Node,
    Picture,
    ToolSchema,
    ToolUse,
    UserMessage,
)
from chat.agent.nesting import SAFE_DEPTH, is_deeper
from chat.agent.pictures import PICTURE_TOKENS, choose_pictures
from chat.agent.tokens import READ_RESULT, SHORTEST, clip, result_share

# Few providers go on from the start of an answer, so a continued run asks for it in words.
CONTINUE = UserMessage("Continue from exactly where you stopped, without repeating anything.")
SUMMARY = "This summary stands for the earlier part of our conversation:\n\n"
NO_PICTURE = "[The picture {name!r} is left out, because this model reads only text.]"
NO_ROOM = "[The picture {name!r} is left out, because a request holds only so many pictures.]"
WITHHELD = "[This text is withheld, because the provider's moderation refused it.]"
NO_RESULT = "This call has no result: its outcome is unknown."


@dataclass(frozen=True, slots=True)
class ActiveHistory:
    """The part of a history that the model still sees, after the compactions in it.

    The numbers are places in `history`, which runs from the root to the leaf.
    """

    history: Sequence[Node]
    summary: str = ""
    start: int = 0  # the summary stands for what comes before this
    clipped: int = 0  # tool results before this are cut very short
    changed: int = 0  # messages before this were written with other text ahead of them
    question: int | None = None  # kept word for word, though the summary reaches past it

    @classmethod
    def of(cls, history: Sequence[Node]) -> "ActiveHistory":
        active, asked = cls(history), None
        for place, node in enumerate(history):
            if isinstance(node, UserMessage):
                asked = place
            elif isinstance(node, Compacted) and not node.problem:
                question = asked if asked is not None and asked < node.start else None
                summary = node.summary or active.summary
                active = cls(history, summary, node.start, node.clipped, place, question)
        return active

    def messages(self) -> Iterator[tuple[int, AnyMessage]]:
        pinned = () if self.question is None else (self.question,)
        for place in (*pinned, *range(self.start, len(self.history))):
            if not isinstance(node := self.history[place], Compacted):
                yield place, node


@dataclass(frozen=True, slots=True)
class Options:
    """How one model call is asked for. An empty `effort` leaves it to the provider."""

    model: str
    thinking: bool = False
    effort: str = ""
    max_tokens: int | None = None
    provider: str = ""
    pictures: bool = False  # whether the model takes them
    reasoning: bool = True  # whether it takes past reasoning back as text
    result_tokens: int | None = None  # a tool's result is clipped to this
    window: int | None = None  # what the request was made to fit
    max_pictures: int | None = None  # in one request
    picture_bytes: int | None = None  # of all those together
    withheld: Sequence[int] = ()  # the places of what the provider's moderation refused
    marks_cache: bool = False  # for a provider that caches a prompt only when asked
    plain_arguments: bool = False  # whether an argument such as `$filter` goes under an alias
    reads_whole: bool = False  # whether a response may be one JSON object in place of a stream
    key_variable: str = ""  # the setting that the key came from, for an error to name
    temperature: float | None = None  # as it is sent
    only_tools: Sequence[str] | None = None  # the names that the caller limited this run to
    output_schema: Mapping[str, Any] | None = None  # the JSON Schema that the answer must fit
    output_tool: str = ""  # the tool that takes that answer, if the provider's own mode cannot
    requires_tool: bool = False  # whether the reply must call a tool
    is_gateway: bool = False  # whether the profile was used for another server than its vendor's
    unsigned: int = 0  # replies before this place go without their passback, which was refused
    hides_reasoning: bool = False  # whether no summary of it is asked for, since that was refused

    @property
    def enforced_schema(self) -> Mapping[str, Any] | None:
        """What goes to the provider's JSON schema mode."""
        return None if self.output_tool else self.output_schema


@dataclass(frozen=True, slots=True)
class Request:
    """A request in no provider's dialect. Each call in `messages` has a result."""

    system: str
    messages: tuple[AnyMessage, ...]
    tools: tuple[ToolSchema, ...]
    options: Options


def derive_request(
    history: Sequence[Node], system: str, tools: Sequence[ToolSchema], options: Options
) -> Request:
    active = ActiveHistory.of(withhold(history, options.withheld))
    request = Request(system, (), tuple(tools), options)
    pictures, pushed_out_at = _pictures_sent(active, options)
    active = replace(active, changed=max(active.changed, pushed_out_at))
    messages: list[AnyMessage] = [UserMessage(SUMMARY + active.summary)] if active.summary else []
    for place, message in active.messages():
        if isinstance(message, AssistantMessage):
            if not (message.content.strip() or message.tool_calls):
                continue
            if _ends_in_answer(messages):
                messages.append(CONTINUE)
            if options.pictures:
                message = _with_returned_pictures(message, pictures.get(place, 0), NO_ROOM)
        elif options.pictures:
            message = _with_pictures(message, pictures.get(place, 0), NO_ROOM)
        messages.append(as_sent(message, place, active, request))
    if _ends_in_answer(messages):
        messages.append(CONTINUE)
    return replace(request, messages=tuple(messages))


def as_sent(message: AnyMessage, place: int, active: ActiveHistory, request: Request) -> AnyMessage:
    options = request.options
    if isinstance(message, UserMessage):
        return message if options.pictures else _with_pictures(message, 0, NO_PICTURE)
    shown = len(_pictures_that_fit(message, place, active, options))
    message = _with_returned_pictures(message, shown, NO_ROOM if options.pictures else NO_PICTURE)
    # A signature is tied to its model and to all that came before it.
    is_own = message.model == f"{options.provider}:{options.model}"
    is_signed = is_own and place >= max(active.changed, options.unsigned)
    tokens = SHORTEST if place < active.clipped else options.result_tokens
    return AssistantMessage(
        message.content,
        message.reasoning_content if options.reasoning else "",
        _with_results(message.tool_calls, tokens, request.tools),
        message.passback if is_signed else (),
        message.model,
    )


def withhold(history: Sequence[Node], places: Sequence[int]) -> Sequence[Node]:
    """With a note for each of these: for a reply's results if it has any, or else for its text."""
    refused = set(places)
    return [_withheld(node) if place in refused else node for place, node in enumerate(history)]


def pictures_left_out(history: Sequence[Node], options: Options) -> int:
    """How many the model would see, but for the provider's limits."""
    active = ActiveHistory.of(withhold(history, options.withheld))
    held = sum(len(_pictures_that_fit(each, at, active, options)) for at, each in active.messages())
    return held - sum(_pictures_sent(active, options)[0].values())


def has_unseen_pictures(history: Sequence[Node], options: Options) -> bool:
    """Whether a model that reads only text is asked about pictures that the user attached."""
    if options.pictures:
        return False
    messages = ActiveHistory.of(history).messages()
    return any(isinstance(each, UserMessage) and each.pictures for _, each in messages)


def _pictures_sent(active: ActiveHistory, options: Options) -> tuple[dict[int, int], int]:
    """How many of the message at each place, and the first place that saw none pushed out since."""
    held = ((at, _pictures_that_fit(each, at, active, options)) for at, each in active.messages())
    counts, changed = choose_pictures(held, options.max_pictures, options.picture_bytes)
    # A reply was written before its calls returned the pictures that pushed others out.
    return counts, changed + bool(changed and isinstance(active.history[changed], AssistantMessage))


def _pictures_that_fit(
    message: AnyMessage, place: int, active: ActiveHistory, options: Options
) -> Sequence[Picture]:
    """A reply's pictures have as much of the window as its results' text, and go when that does."""
    if not options.pictures:
        return ()
    if isinstance(message, UserMessage):
        return message.pictures
    if place < active.clipped:
        return ()
    tokens = options.result_tokens
    return message.pictures[: max(2 * tokens // PICTURE_TOKENS, 1) if tokens else None]


def _withheld(node: Node) -> Node:
    if not isinstance(node, AssistantMessage):
        return UserMessage(WITHHELD) if isinstance(node, UserMessage) else node
    if not node.tool_calls:
        return AssistantMessage(WITHHELD, model=node.model)
    calls = (replace(call, result=ToolResult(call.id, WITHHELD, True)) for call in node.tool_calls)
    return replace(node, tool_calls=tuple(calls))


def _ends_in_answer(messages: Sequence[AnyMessage]) -> bool:
    last = messages[-1] if messages else None
    return isinstance(last, AssistantMessage) and not last.tool_calls


def _with_pictures(message: UserMessage, count: int, note: str) -> UserMessage:
    """With its first pictures, and a note for each of the others."""
    notes = (note.format(name=picture.name) for picture in message.pictures[count:])
    return UserMessage("\n\n".join([message.content, *notes]), message.pictures[:count])


def _with_returned_pictures(message: AssistantMessage, count: int, note: str) -> AssistantMessage:
    """With the first pictures that its calls returned, and a note for each of the others."""
    for call in message.tool_calls:
        if call.result and (pictures := call.result.pictures):
            notes = (note.format(name=each.label.name) for each in pictures[count:])
            files = []
            for file in call.result.files:
                files.append(replace(file, pictures=file.pictures[:count]))
                count = max(count - len(file.pictures), 0)
            content = "\n".join([call.result.content, *notes])
            message = message.with_result(replace(call.result, content=content, files=tuple(files)))
    return message


def _with_results(
    calls: Sequence[ToolUse], tokens: int | None, tools: Sequence[ToolSchema]
) -> tuple[ToolUse, ...]:
    """Each call has valid arguments and a result. Many results share the room of two."""
    repaired = []
    for call in calls:
        result = call.result or ToolResult(call.id, NO_RESULT, is_error=True)
        if tokens:
            can_read_on = any(tool.name == READ_RESULT for tool in tools)
            result = clip(result, result_share(tokens, len(calls)), can_read_on)
        arguments = call.arguments if _is_json_object(call.arguments) else "{}"
        repaired.append(ToolUse(call.id, call.name, arguments, result))
    return tuple(repaired)


def _is_json_object(text: str) -> bool:
    if is_deeper(text, SAFE_DEPTH):
        return False
    try:
        value = json.loads(text)
        # Python reads NaN and half a surrogate pair; providers that parse arguments do not.
        json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
    except ValueError:
        return False
    return isinstance(value, dict)
