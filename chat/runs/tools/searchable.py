"""What a call of a document tool may see: its agent's documents and its branch's large files."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from uuid import UUID

from django.db.models import Q, QuerySet

from chat.agent.files import Label
from chat.agent.sources import DOCUMENT_TOOLS, SEARCH_DOCUMENTS, VERSION_LENGTH
from chat.agent.tokens import result_share
from chat.agent.tree import Tree
from chat.models import Agent, Conversation, Document, Evaluation, Message, ModelCall, ToolCall
from chat.search.attachments import document_of
from chat.search.documents import MAX_NAME, document_name
from chat.tools.context import ToolContext
from chat.tools.tool import ToolError

MOST_NAMED = 10
NOTHING_TO_SEARCH = (
    "There are no documents any more: they were removed, or the user may no longer use them. "
    "Tell the user so, and do not call this tool again."
)


def large_files(path: Iterable[Message]) -> list[Label]:
    labels = (label for message in path for label in message.labels if label.is_searchable)
    return list({(label.name, label.digest): label for label in labels}.values())


def has_documents(conversation: Conversation, agent: Agent | None) -> bool:
    """Whether there is a shelf, by any way that `Searchable.load` knows. A chat costs no query."""
    if agent and agent.has_documents:
        return True
    if original := conversation.rerun_of_id:
        # Recorded results are reused, even if the documents are gone.
        searches = ToolCall.objects.filter(message__conversation=original, name__in=DOCUMENT_TOOLS)
        agents = Agent.objects.usable_by(conversation.owner).filter(conversations=original)
        return searches.exists() or Document.objects.ready().filter(agent__in=agents).exists()
    if conversation.result_id and conversation.agent_name and not conversation.agent_id:
        evaluation = Evaluation.objects.filter(results=conversation.result_id)
        return evaluation.exclude(library=None).exists()  # its agent is a file
    return False


@dataclass(frozen=True, slots=True)
class Searchable:
    conversation_id: UUID
    shelf: Q | None  # picks the documents of its agent, or of its evaluation if that is of a file
    files: Sequence[Label]
    tokens: int  # a longer result would be clipped

    @classmethod
    def load(cls, context: ToolContext) -> "Searchable":
        """As things are now, which may not be as they were when the tools were offered."""
        id = UUID(context.conversation_id)
        ways = "agent", "rerun_of__agent", "result__evaluation__library"
        own, original, library = Conversation.objects.values_list(*ways).get(pk=id)
        agents = Agent.objects.usable_by(context.user).filter(pk=own or original)
        agent = agents.with_documents().first()
        calls = ModelCall.objects.filter(conversation=id, purpose=ModelCall.Purpose.ANSWER)
        asking = calls.latest("pk")
        count = ToolCall.objects.filter(message=asking.message_id).count()
        tokens = result_share(asking.options["result_tokens"], count)
        messages = Message.objects.filter(conversation=id).only("parent", "files")
        files = large_files(Tree(messages).path(asking.message_id))
        if agent and agent.has_documents:
            return cls(id, Q(agent=agent.pk), files, tokens)
        if not (library or files):
            raise ToolError(NOTHING_TO_SEARCH)
        return cls(id, Q(conversation=library) if library else None, files, tokens)

    def indexed(self) -> tuple[QuerySet[Document], list[str]]:
        """All of it, and why any file is missing. It blocks while files are indexed."""
        attached = [document_of(self.conversation_id, label) for label in self.files]
        wanted = Q(pk__in=[each.pk for each in attached])
        if self.shelf:
            wanted |= self.shelf
        problems = [_problem(each) for each in attached if each.problem]
        return Document.objects.ready().filter(wanted), problems

    def names(self) -> list[str]:
        return list(dict.fromkeys(each.name for each in self._all()))

    def named(self, name: str, version: str) -> Document:
        """The one that is meant. It blocks while a file is indexed."""
        everything, name = self._all(), name[:MAX_NAME]
        if not (meant := _meant(name, everything)):
            names = self.names()
            close = get_close_matches(name, names, MOST_NAMED, cutoff=0)
            raise ToolError(
                f"No document is named {_quoted(name)}. The nearest names are: "
                f"{', '.join(map(_quoted, close))}. Give one of them, or use {SEARCH_DOCUMENTS}."
            )
        chosen = [each for each in meant if each.digest.startswith(version)]
        if len({(each.name, each.digest) for each in chosen}) != 1:
            choices = "; ".join(
                f"name={_quoted(each.name)}, version={_quoted(each.digest[:VERSION_LENGTH])}"
                + (" (attached)" if isinstance(each, Label) else "")
                for each in (chosen or meant)[:MOST_NAMED]
            )
            why = f"{len(chosen)} documents fit that name" if chosen else "That version is gone"
            raise ToolError(f"{why}. Call again with one of these: {choices}.")
        if isinstance(one := chosen[0], Label):
            one = document_of(self.conversation_id, one)
        if one.problem:
            raise ToolError(_problem(one))
        return one

    def _all(self) -> list[Label | Document]:
        documents = Document.objects.ready().filter(self.shelf) if self.shelf else ()
        return [*self.files, *documents]


def _meant(name: str, everything: list[Label | Document]) -> list[Label | Document]:
    """A model may leave out the folder or the extension, or change the case."""

    def short_forms(each: Label | Document) -> tuple[str, ...]:
        whole = document_name(each.name).casefold()
        last = whole.rpartition("/")[2]
        return whole, last, whole.rpartition(".")[0] or whole, last.rpartition(".")[0] or last

    wanted = document_name(name.strip()).casefold()
    exact = [each for each in everything if each.name == name]
    return exact or [each for each in everything if wanted in short_forms(each)]


def _problem(document: Document) -> str:
    return f"{_quoted(document.name)} cannot be searched. {document.problem}"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
