"""Decides what a share shows, once, when it is made.

Its page, its files, its passages and a reader's copy all come from `shared_branch`, and from the
conversation only the bytes of the files named there. A field is shared only if it is listed here.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from hashlib import sha256
from itertools import count, zip_longest
from posixpath import splitext
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import BinaryField
from django.db.models.functions import Substr
from django.utils.translation import gettext as _

from chat.agent.context import NO_RESULT
from chat.agent.files import UNREAD, Label
from chat.agent.sources import SEARCH_DOCUMENTS, write_result
from chat.files.file import PASTED, Unusable, file_of
from chat.files.kinds import PICTURE
from chat.files.read import Reader
from chat.models import Attachment, Conversation, Message, Share, ToolCall
from chat.models.answer import Answer, answers_in
from chat.models.conversation import title_from
from chat.models.message import path_to
from chat.models.share import SHARED_FILES
from chat.models.sources import sources_along, sources_of
from chat.providers.relay.history import CLIENT_INSTRUCTIONS, CLIENT_INSTRUCTIONS_END
from chat.runs.refusals import Refused
from chat.tools.files import mention
from chat.transfer.copying import values_of
from chat.views.conversation.shown import Shown

MAX_MESSAGES = 5_000
MAX_CHARACTERS = 10_000_000
MAX_SHARES = 50  # of one conversation
MESSAGE = ("role", "state", "content", "files", "reasoning_content", "reasoning_ms", "model")
TOOL_CALL = ("call_id", "name", "arguments", "state", "result", "source", "files")
ENDINGS = {"image/png": ".png", "image/jpeg": ".jpg"}


def make_share(conversation: Conversation, has_steps: bool, is_public: bool) -> Share:
    """Of the current branch. If a link shows just that to the same people already, it is that."""
    path = path_to(conversation.leaf) if conversation.leaf else []
    shown = _shown(path, has_steps)
    if not shown:
        raise Refused(_("There is nothing to share yet."))
    if len(shown) > MAX_MESSAGES or len(_as_text([*map(_as_json, shown)])) > MAX_CHARACTERS:
        why = _("A link holds at most %(messages)s messages and %(characters)s characters.")
        raise Refused(why % {"messages": f"{MAX_MESSAGES:,}", "characters": f"{MAX_CHARACTERS:,}"})
    messages = []
    with closing(Reader(PASTED)) as reader:
        for message in shown:
            names = _replace_pictures(conversation.pk, message, has_steps, reader)
            messages.append(_as_json(message) | {"left_out": names})
    title = _title(conversation, path, shown)
    values = {"messages": messages, "title": title, "has_steps": has_steps, "is_public": is_public}
    digest = sha256(_as_text(values).encode()).hexdigest()
    with transaction.atomic():
        Conversation.objects.lock_one(conversation.pk)
        shares = Conversation.objects.get(pk=conversation.pk).shares
        share, is_new = shares.get_or_create(digest=digest, defaults=values)
        if is_new and shares.count() > MAX_SHARES:
            raise Refused(_("A conversation has at most %d links. Revoke one.") % MAX_SHARES)
    return share


def shared_branch(share: Share) -> list[Message]:
    """Unsaved messages with their calls. Both are numbered from 1, in place of their ids."""
    branch, numbers = [], count(1)
    for number, values in enumerate(share.messages, 1):
        branch.append(message := Message(pk=number, **{name: values[name] for name in MESSAGE}))
        message.tool_call_list = [
            ToolCall(pk=next(numbers), message=message, **call) for call in values["calls"]
        ]
    return branch


def left_out(share: Share, message: Message) -> list[str]:
    """The names of the pictures that a message of `shared_branch` has lost."""
    names: list[str] = share.messages[message.pk - 1]["left_out"]
    return names


def _as_json(message: Message) -> dict[str, Any]:
    calls = [values_of(call, TOOL_CALL) for call in message.tool_call_list]
    return values_of(message, MESSAGE) | {"calls": calls}


def _as_text(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _title(conversation: Conversation, path: Sequence[Message], shown: Sequence[Message]) -> str:
    """One that we gave it comes from the first question and answer, perhaps of another branch.

    For a caller of `/v1/` it may come from the system prompt.
    """
    ids = conversation.messages.values_list("pk", flat=True)
    first = {ids.first(), ids.filter(role=Message.Role.ASSISTANT).exclude(content="").first()}
    is_of_branch = first <= {None, *(each.pk for each in path)}
    if conversation.is_renamed or (is_of_branch and conversation.kind != Conversation.Kind.RELAY):
        return conversation.title
    return title_from(shown[0].content)


def _shown(path: Sequence[Message], has_steps: bool) -> list[Message]:
    """A message with `sent_as` is a system prompt or the like, from a caller of `/v1/`."""
    ended = [each for each in path if each.state != Message.State.STREAMING]
    answers, shown = answers_in(ended), []
    for message in ended:
        if message.role == Message.Role.USER and not message.sent_as:
            shown.append(_question(message))
        elif (answer := answers.get(message.pk)) and answer.first == message:
            shown.append(_reply(answer))
    for number, message in enumerate(shown, 1):
        message.pk = number
    return shown if has_steps else list(_without_steps(shown))


def _question(message: Message) -> Message:
    """Without the system prompt that a caller of `/v1/` gave an agent, which is stored in it."""
    words = message.content
    if words.endswith(CLIENT_INSTRUCTIONS_END):
        words = words.partition(CLIENT_INSTRUCTIONS)[0].rstrip()
    question = Message(role=message.role, content=words, files=message.files)
    question.tool_call_list = []
    return question


def _reply(answer: Answer) -> Message:
    """It keeps that it ended early, and not why: a notice may quote a provider."""
    parts, last = answer.parts, answer.parts[-1]
    is_cut = last.notice and not last.tool_call_list
    reply = Message(
        role=last.role,
        state=Message.State.INCOMPLETE if is_cut else Message.State.COMPLETE,
        content=answer.text,
        reasoning_content="\n\n".join(filter(None, (each.reasoning_content for each in parts))),
        reasoning_ms=sum(each.reasoning_ms for each in parts),
        model=last.short_model,
    )
    reply.tool_call_list = [ToolCall(**values_of(call, TOOL_CALL)) for call in last.tool_call_list]
    for call in reply.tool_call_list:
        if not call.has_result:  # so that nobody can approve it in a copy
            has_begun = call.state == ToolCall.State.RUNNING
            call.state = ToolCall.State.UNKNOWN if has_begun else ToolCall.State.NOT_RUN
            call.result = NO_RESULT
    return reply


def _without_steps(shown: Sequence[Message]) -> Iterator[Message]:
    """Cited passages and returned files stay, in calls that say nothing else.

    A remark that the page folds with the steps goes with them. Other words of a step that is left
    without calls join those of the next.
    """
    sources = sources_along(shown)
    replies = [each for each in shown if each.role == Message.Role.ASSISTANT]
    cited = {source for each in replies for source in sources[each.pk].numbered(each.content)[1]}
    words: list[str] = []
    for message, following in zip_longest(shown, shown[1:]):
        calls, message.reasoning_content, message.reasoning_ms = message.tool_call_list, "", 0
        goes_on = calls and following and following.role == message.role
        if message.content.strip() and not (goes_on and Shown(message).is_remark):
            words.append(message.content)
        passages = dict.fromkeys(s for call in calls for s in sources_of(call) if s in cited)
        cited -= passages.keys()
        message.tool_call_list = [
            ToolCall(name=SHARED_FILES, files=call.files) for call in calls if call.files
        ]
        if passages:
            result = write_result(passages, "These are only the passages that were cited.")
            message.tool_call_list.append(ToolCall(name=SEARCH_DOCUMENTS, result=result))
        for place, call in enumerate(message.tool_call_list):
            call.call_id = f"shared_{message.pk}_{place}"
            call.arguments, call.state = "{}", ToolCall.State.DONE
        if message.tool_call_list or not goes_on:
            message.content, words = "\n\n".join(words), []
            yield message


def _replace_pictures(
    conversation_id: UUID, message: Message, has_steps: bool, reader: Reader
) -> list[str]:
    """Returns the names of those that are left out."""
    holders: list[Message | ToolCall] = [message, *message.tool_call_list]
    names = []
    for holder in holders:
        labels: list[Label] = []
        for label in holder.labels:
            labels += (copies := _without_metadata(conversation_id, label, reader))
            if not copies:
                names.append(label.name)
        holder.files = [label.as_json() for label in labels]
        if isinstance(holder, ToolCall) and holder.name == SHARED_FILES and not has_steps:
            holder.result = "\n".join(map(mention, labels))
    return names


def _without_metadata(conversation_id: UUID, label: Label, reader: Reader) -> list[Label]:
    """A picture gives way to the copies that a model is shown, which are drawn anew and upright.

    They are made now if it has none. One that cannot be read cannot be cleaned, and is left out.
    """
    if not _is_picture(conversation_id, label):
        return [label]
    copies = label.pictures
    for original in () if copies else Attachment.objects.originals(conversation_id, [label]):
        with suppress(Unusable):
            file = file_of(label.name, original.data, reader.read(original.data))
            Attachment.objects.store(conversation_id, file.pictures)
            copies = file.label.pictures
    stem, labels = splitext(label.name)[0], []
    for number, copy in enumerate(copies, 1):
        name = (stem if number == 1 else f"{stem}-{number}") + ENDINGS.get(copy.media_type, "")
        # An answer may link to it by the name that it had.
        known_as = label.name if number == 1 else name
        labels.append(replace(copy, name=known_as, pictures=(replace(copy, name=name),)))
    return labels


def _is_picture(conversation_id: UUID, label: Label) -> bool:
    if label.media_type != UNREAD:
        return label.is_picture
    stored = Attachment.objects.filter(conversation=conversation_id, digest=label.digest)
    heads = stored.annotate(head=Substr("data", 1, 16, output_field=BinaryField()))
    return any(PICTURE.match(head) for head in heads.values_list("head", flat=True))
