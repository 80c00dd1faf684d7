"""Writes the current branch of each conversation as Markdown, for people to read."""

from collections.abc import Iterable, Iterator

from django.utils.translation import gettext as _

from chat.models import Conversation, Message
from chat.transfer.safe_markdown import fenced, formatted, plain, quoted, verbatim


def as_markdown(conversations: Iterable[Conversation]) -> Iterator[bytes]:
    for listed in conversations:
        if conversation := Conversation.objects.filter(pk=listed.pk).first():
            yield "".join(f"{block}\n\n" for block in _blocks(conversation) if block).encode()


def _blocks(conversation: Conversation) -> Iterator[str]:
    yield f"# {plain(conversation.name)}"
    yield f"{conversation.created_at:%Y-%m-%d %H:%M %Z}"
    for message in conversation.tree().path(conversation.leaf_id):
        # A summary only repeats what stands above it.
        if message.role != Message.Role.SUMMARY:
            yield from _message(message)


def _message(message: Message) -> Iterator[str]:
    is_question = message.role == Message.Role.USER
    speaker = _("User") if is_question else _("Assistant")
    yield f"## {speaker} ({plain(message.model)})" if message.model else f"## {speaker}"
    if message.reasoning_content:
        yield formatted(quoted(f"**{_('Reasoning')}**\n\n{message.reasoning_content}"))
    if is_question:
        yield from (*_files(message), verbatim(message.content))
    else:  # after a list, an answer that begins indented would join its last item
        yield from (formatted(message.content), *_files(message))
    for call in message.tool_call_list:
        yield f"**{_('Tool call')}: {plain(call.name)}**"
        yield from map(fenced, filter(None, [call.arguments, call.result]))
    if notice := plain(message.notice):
        yield f"*{notice}*"


def _files(message: Message) -> Iterator[str]:
    if message.files:
        yield f"**{_('Attached files')}**"
        yield "\n".join(f"- {plain(label.name)}" for label in message.labels)
