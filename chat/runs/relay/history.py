"""Stores a caller's history: in the conversation that has most of it, and only what is new."""

from collections.abc import Sequence
from itertools import pairwise

from chat.agent.files import ReadFile
from chat.agent.messages import AssistantMessage, ToolUse, UserMessage
from chat.files.file import Reading, file_of
from chat.models import ApiToken, Attachment, Conversation, Message, Prefix, Run, ToolCall
from chat.models.bulk import link
from chat.models.conversation import title_from
from chat.models.message import path_to, with_calls
from chat.providers.relay.history import CLIENT_INSTRUCTIONS, History, Turn
from chat.runs.relay.prefixes import Match, digests_of, longest_match, recorded_replies


def place_history(
    token: ApiToken, scope: str, history: History, fresh: Conversation, model: str = ""
) -> tuple[Conversation, list[Message]]:
    """The locked conversation, and the path to the caller's last message. Needs a transaction.

    `fresh` is saved if none can be joined. For a plain call to `model`, replies that are new
    here get the reasoning that they were recorded with.
    """
    turns = history.turns
    match = longest_match(scope, turns)
    conversation = match and _lock_if_free(match.message, token)
    known = path_to(_last_of_run(match.message), match.place) if match else []
    if match and conversation and known:
        path, start = known, match.place + 1
        if not _take_results(match, path[-1], turns[match.place], scope):
            path, start = path[:-1], match.place
    else:
        conversation, path, start = _begin(fresh, token, history), [], 0
    sources: dict[int, Message] = {}
    if model:
        if match:  # from the end, since a path may begin with the system prompt
            sources |= zip(range(match.place, -1, -1), reversed(known), strict=False)
        unseen = [n for n in range(start, len(turns)) if not _is_recorded(sources.get(n))]
        sources |= recorded_replies(token.user_id, turns, unseen, model)
    new = [] if path else _head(history, conversation)
    new += ((turn, sources.get(place)) for place, turn in enumerate(turns[start:], start))
    return conversation, path + _store(conversation, scope, path[-1:], new)


def _files_of(message: UserMessage) -> list[ReadFile]:
    return [file_of(each.name, each.data, Reading(each.media_type)) for each in message.pictures]


def _is_recorded(message: Message | None) -> bool:
    return bool(message and message.model)


def _last_of_run(message: Message) -> Message:
    """An agent's run may have gone on after an approval, which its caller did not see."""
    return Message.objects.filter(run=message.run_id).latest("pk") if message.run_id else message


def _lock_if_free(message: Message, token: ApiToken) -> Conversation | None:
    rows = Conversation.objects.filter(pk=message.conversation_id, owner=token.user_id)
    conversation = rows.select_for_update().order_by().first()
    running = Run.objects.filter(conversation=message.conversation_id).live()
    # A new question ends a wait for approval, here as in the page.
    return None if running.filter(state=Run.State.RUNNING).exists() else conversation


def _begin(fresh: Conversation, token: ApiToken, history: History) -> Conversation:
    asked = (turn.message.content for turn in history.turns if turn.role == "user")
    questions = (text.partition(CLIENT_INSTRUCTIONS)[0] for text in asked)
    words = (*questions, *(turn.message.content for turn in history.turns), history.system)
    fresh.title = title_from(next(filter(str.strip, words), ""))
    fresh.kind, fresh.owner_id = Conversation.Kind.RELAY, token.user_id
    fresh.token, fresh.token_name = token, token.label
    fresh.save(force_insert=True)
    return fresh


def _head(history: History, conversation: Conversation) -> list[tuple[Turn, Message | None]]:
    """The system prompt as a message, if it is not the conversation's or there is no other."""
    if history.turns and history.system in ("", conversation.system_prompt):
        return []
    digest = "" if history.turns else history.digest
    return [(Turn(0, "system", UserMessage(history.system), digest, digest), None)]


def _take_results(match: Match, reply: Message, turn: Turn, scope: str) -> bool:
    """Whether the stored message now says what the turn does. If not, a copy has to."""
    if match.has_results or not isinstance(turn.message, AssistantMessage):
        return True
    if not turn.message.tool_calls:
        return True
    # Read again under the lock: another request may have brought results since.
    calls = reply.tool_call_list = list(reply.tool_calls.all())
    if any(call.state != ToolCall.State.RELAYED for call in calls):
        return False
    if turn.digest_with_results == turn.digest:
        return True
    if Message.objects.filter(parent=reply).exists():  # these were written without the results
        return False
    for call, sent in zip(calls, turn.message.tool_calls, strict=True):
        vars(call).update(_outcome(sent))
        call.save(update_fields=["state", "result"])
    Prefix.objects.create(message=reply, digest=scope + turn.digest_with_results)
    return True


def _store(
    conversation: Conversation,
    scope: str,
    parent: Sequence[Message],
    new: Sequence[tuple[Turn, Message | None]],
) -> list[Message]:
    messages = [_message(conversation, turn, source) for turn, source in new]
    if messages and parent:
        messages[0].parent_id = parent[0].pk
    Message.objects.bulk_create(messages)
    for earlier, later in pairwise(messages):
        later.parent_id = earlier.pk
    if len(messages) > 1:
        link(Message._meta.get_field("parent"), pairwise(each.pk for each in messages))
    pairs = [(turn, message) for (turn, _), message in zip(new, messages, strict=True)]
    calls = ToolCall.objects.bulk_create(
        ToolCall(message=row, call_id=c.id, name=c.name, arguments=c.arguments, **_outcome(c))
        for turn, row in pairs
        if isinstance(turn.message, AssistantMessage)
        for c in turn.message.tool_calls
    )
    Prefix.objects.bulk_create(
        Prefix(message=message, digest=scope + digest)
        for turn, message in pairs
        for digest in digests_of(turn)
        if digest
    )
    return with_calls(messages, calls, ())


def _message(conversation: Conversation, turn: Turn, source: Message | None) -> Message:
    value = turn.message
    message = Message(conversation=conversation, content=value.content)
    if isinstance(value, UserMessage):
        Attachment.objects.store(conversation.pk, files := _files_of(value))
        message.role, message.files = Message.Role.USER, [each.label.as_json() for each in files]
        message.sent_as = "" if turn.role == "user" else turn.role
        return message
    message.role, message.reasoning_content = Message.Role.ASSISTANT, value.reasoning_content
    if source and _is_recorded(source):
        message.reasoning_content = source.reasoning_content or value.reasoning_content
        message.passback, message.model = source.passback, source.model
    return message


def _outcome(call: ToolUse) -> dict[str, str]:
    if call.result is None:
        return {"state": ToolCall.State.RELAYED, "result": ""}
    return {"state": ToolCall.State.DONE, "result": call.result.content}
