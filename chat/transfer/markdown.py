"""Writes the current branch of each conversation as Markdown, for people to read."""

from collections.abc import Iterable, Iterator, Sequence

from django.utils.translation import gettext as _

from chat.agent.citations import source_title
from chat.models import Conversation, Message
from chat.models.answer import Answer, answers_in
from chat.models.sources import Sources, sources_along
from chat.transfer.safe_markdown import fenced, formatted, plain, quoted, verbatim


def as_markdown(conversations: Iterable[Conversation]) -> Iterator[bytes]:
    for listed in conversations:
        if conversation := Conversation.objects.filter(pk=listed.pk).first():
            yield "".join(f"{block}\n\n" for block in _blocks(conversation) if block).encode()


def _blocks(conversation: Conversation) -> Iterator[str]:
    yield f"# {plain(conversation.name)}"
    yield f"{conversation.created_at:%Y-%m-%d %H:%M %Z}"
    answers = answers_in(path := conversation.tree().path(conversation.leaf_id))
    sources = sources_along(path)
    for message in path:
        answer = answers.get(message.pk, Answer([message]))
        # A summary only repeats what stands above it.
        if message.role != Message.Role.SUMMARY and answer.first == message:
            yield from _section(answer.parts, answer.text, sources[message.pk])


def _section(parts: Sequence[Message], text: str, sources: Sources) -> Iterator[str]:
    """A question, or the parts of one answer."""
    last, files = parts[-1], [line for part in parts for line in _files(part)]
    is_question = last.role == Message.Role.USER
    speaker = plain(last.speaker)
    models = ", ".join(dict.fromkeys(part.model for part in parts if part.model))
    yield f"## {speaker} ({plain(models)})" if models else f"## {speaker}"
    if reasoning := "\n\n".join(filter(None, (part.reasoning_content for part in parts))):
        yield formatted(quoted(f"**{_('Reasoning')}**\n\n{reasoning}"))
    if is_question:
        yield from (*files, verbatim(text))
    else:  # after a list, an answer that begins indented would join its last item
        yield from (*_answer(text, sources), *files)
    for call in last.tool_call_list:
        yield f"**{_('Tool call')}: {plain(call.name)}**"
        yield from map(fenced, filter(None, [call.arguments, call.result]))
    if notice := plain(last.notice):
        yield f"*{notice}*"


def _answer(text: str, sources: Sources) -> Iterator[str]:
    text, cited = sources.numbered(text)
    yield formatted(text)
    if cited:
        yield f"**{_('Sources')}**"
    for number, source in enumerate(cited, 1):
        yield from (f"[{number}] {plain(source_title(source))}", fenced(source.text))


def _files(message: Message) -> Iterator[str]:
    if message.files:
        yield f"**{_('Attached files')}**"
        yield "\n".join(f"- {plain(label.name)}" for label in message.labels)
