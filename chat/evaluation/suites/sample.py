"""A case as a plain value, whether it was written in a suite, stored, or recorded."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from hashlib import sha256
from typing import Any

from chat.agent.files import Label, ReadFile
from chat.agent.messages import ToolSchema
from chat.evaluation.snapshot import Snapshot
from chat.evaluation.turns import Turn, turns_to
from chat.models import Attachment, Conversation, Message, Run
from chat.models.message import LoadFiles


def _no_files(labels: Sequence[Label]) -> tuple[ReadFile, ...]:
    return ()


@dataclass(frozen=True)
class Sample:
    """Messages may come from a file: read their files with `load_files`, and follow no key."""

    name: str
    question: str
    labels: Sequence[Label] = ()  # of the question's files
    history: Sequence[Message] = ()  # from the root to the message before the question
    recorded: Turn | None = None  # its tools' results stand in, even if it is no standard
    is_standard: bool = False  # whether the new turn is held to `recorded`
    load_files: LoadFiles = _no_files  # it may query the database
    calls: Sequence[str] = ()
    not_calls: Sequence[str] = ()
    contains: Sequence[str] = ()
    not_contains: Sequence[str] = ()
    rubric: str = ""
    results: Mapping[str, str] = field(default_factory=dict)  # by the tool's name
    function: Callable[..., Any] | None = None  # the user's own check
    case_id: int | None = None
    rating_id: int | None = None
    # Of a turn that came through /v1/. The tools are None for any other.
    caller_system: str = ""
    caller_tools: Sequence[ToolSchema] | None = None

    @property
    def standard(self) -> Turn | None:
        return self.recorded if self.is_standard else None

    @cached_property
    def digest(self) -> str:
        """It changes with what is asked or checked, but for the body of `function`."""
        replies = self.recorded.replies if self.recorded else ()
        messages = [
            (
                each.content,
                each.files,
                [(c.name, c.arguments, c.result) for c in each.tool_call_list],
            )
            for each in (*self.history, *replies)
        ]
        asked = self.question, [label.digest for label in self.labels], messages, dict(self.results)
        caller = () if self.caller_tools is None else (self.caller_system, repr(self.caller_tools))
        lists = self.calls, self.not_calls, self.contains, self.not_contains
        checks = lists, self.rubric, self.is_standard, getattr(self.function, "__name__", "")
        return sha256(json.dumps([asked, checks, *caller]).encode()).hexdigest()


def samples_of(snapshot: Snapshot, name: str) -> list[Sample]:
    """One for each turn of the current branch, named `name #1` and so on.

    A turn that failed, was cut off or has not ended is no standard, and gives none.
    """
    for message in snapshot.messages:
        message.run = snapshot.runs.get(message.run_id)  # a file's ids are not the database's
    leaf_id = snapshot.conversation.leaf_id
    path = snapshot.tree.path(leaf_id)
    places = {message.pk: place for place, message in enumerate(path)}
    samples = [
        _sample(f"{name} #{number}", path[: places[turn.question.pk]], turn, snapshot.files)
        for number, turn in enumerate(turns_to(snapshot.tree, leaf_id), 1)
        if turn.answers and turn.state in ("", Run.State.DONE) and not turn.notice
    ]
    return [_as_relayed(sample, snapshot) for sample in samples]


def _as_relayed(sample: Sample, snapshot: Snapshot) -> Sample:
    """A turn that the caller only told us of has the tools of the conversation's last call."""
    conversation = snapshot.conversation
    if conversation.kind != Conversation.Kind.RELAY or conversation.agent_name:
        return sample
    every = [call for message in snapshot.messages for call in message.model_call_list]
    own = sample.recorded.model_calls if sample.recorded else []
    last = next((call for call in reversed(every + own) if call in snapshot.recordings), None)
    tools = snapshot.recordings.inputs(last)[1] if last else []
    return replace(sample, caller_system=conversation.system_prompt, caller_tools=tools)


def sample_at(conversation: Conversation, message_id: int, name: str) -> Sample:
    """The turn of a stored conversation that ends with this message, and nothing after it."""
    tree = conversation.tree()
    turn = turns_to(tree, message_id)[-1]
    load_files = partial(Attachment.objects.load, conversation.pk)
    return _sample(name, tree.path(turn.question.parent_id), turn, load_files)


def _sample(name: str, history: Sequence[Message], turn: Turn, load_files: LoadFiles) -> Sample:
    question = turn.question
    return Sample(name, question.content, question.labels, history, turn, True, load_files)
