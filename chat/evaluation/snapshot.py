"""A conversation with its recordings, in memory. Replay and verification read nothing else."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from chat.agent.events import ToolResult
from chat.agent.files import Label, ReadFile
from chat.agent.messages import Node
from chat.agent.tree import Tree
from chat.calls.recording import Recordings, Unreadable
from chat.calls.response import Response
from chat.files.file import question_with
from chat.models import Attachment, Conversation, Message, ModelCall, Run
from chat.models.message import ids_among
from chat.providers.profiles import RECORDED_PROFILES
from chat.providers.tape import Piece


@dataclass(frozen=True, slots=True)
class Attempt:
    """One model call. With no recording, it has no `pieces`."""

    call: ModelCall
    pieces: list[tuple[int, Piece]] | None
    path_ids: Collection[str] = ()  # of the tool calls that a relayed call was sent

    def unread(self, taken_ids: Collection[str]) -> Response:
        return Response(self.call, self.path_ids if self.call.is_relayed else taken_ids)

    def read(self, taken_ids: Collection[str] = ()) -> Response:
        response = self.unread(taken_ids)
        for timed_piece in self.pieces or ():
            response.feed(*timed_piece)
        return response

    def text(self) -> str:
        """What a summary call wrote."""
        return self.read().reply.message().content.strip()


@dataclass(frozen=True, slots=True)
class Step:
    """One reply and its model calls. The call for a title is no step of the loop."""

    message: Message
    attempts: Sequence[Attempt]
    results: Mapping[str, ToolResult]  # by the call's id, with their files

    @property
    def last(self) -> Attempt | None:
        """The call that wrote the reply, if there is one."""
        has_ended = self.attempts and self.attempts[-1].call.retry_in_ms is None
        return self.attempts[-1] if has_ended else None

    @property
    def earlier(self) -> Sequence[Attempt]:
        """Those that were tried again, or began a summary."""
        return self.attempts[:-1] if self.last else self.attempts


@dataclass
class Snapshot:
    """`attachments` are fetched only if a file is needed."""

    conversation: Conversation
    tree: Tree[Message]
    runs: Mapping[int | None, Run]
    calls_without_reply: Sequence[ModelCall]
    recordings: Recordings
    attachments: Iterable[Attachment]
    lapsed_runs: Collection[Run] = ()

    @classmethod
    def of(cls, source: "Conversation | Snapshot") -> "Snapshot":
        if isinstance(source, Snapshot):
            return source
        # A run may be going on, so each row is read before those that it needs.
        return cls(
            source,
            source.tree(),
            {run.pk: run for run in source.runs.all()},
            list(source.model_calls.filter(message=None)),
            Recordings.of_conversation(source.pk),
            source.attachments.all(),
            set(source.runs.lapsed()),
        )

    @property
    def messages(self) -> Collection[Message]:
        """Of every branch, in the order in which they were written."""
        return self.tree.messages.values()

    @property
    def is_live(self) -> bool:
        states = (Run.State.RUNNING, Run.State.WAITING)
        return not self.lapsed_runs and any(run.state in states for run in self.runs.values())

    def steps(self) -> Iterator[Step]:
        for message in self.messages:
            if message.role != Message.Role.USER or message.own_calls:
                yield self.step(message)

    def step(self, message: Message) -> Step:
        calls = message.tool_call_list
        results = {call.call_id: call.result_with(self.files(call.labels)) for call in calls}
        return Step(message, [self.attempt(call) for call in message.own_calls], results)

    def attempt(self, call: ModelCall) -> Attempt:
        if call not in self.recordings:
            return Attempt(call, None)
        if call.profile not in RECORDED_PROFILES:
            problem = f"This version cannot read {call}: {call.profile!r} is no provider here."
            raise Unreadable(call, problem)
        path = self.tree.path(call.leaf_id) if call.is_relayed else ()
        return Attempt(call, self.recordings.response(call), ids_among(path))

    def history(self, leaf_id: int | None) -> list[Node]:
        return [self._nodes[id] for id in self.tree.ids(leaf_id)]

    def files(self, labels: Sequence[Label]) -> tuple[ReadFile, ...]:
        found = (label for label in labels if label.digest in self._held)
        return tuple(ReadFile(e, *self._held[e.digest], self.files(e.pictures)) for e in found)

    @cached_property
    def _held(self) -> dict[str, tuple[bytes, str]]:
        return {row.digest: (bytes(row.data), row.text) for row in self.attachments}

    @cached_property
    def _nodes(self) -> dict[int, Node]:
        def node(message: Message) -> Node:
            if message.role == Message.Role.USER:
                return question_with(message.content, self.files(message.labels))
            if message.role == Message.Role.ASSISTANT:
                return message.as_reply(self.files)
            return message.value()

        return {message.pk: node(message) for message in self.messages}
