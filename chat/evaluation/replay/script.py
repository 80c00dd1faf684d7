"""Loads all that a replay needs, so that playing it takes no query."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from chat.agent.events import Failure, Stopped
from chat.agent.messages import UserMessage
from chat.evaluation.replay.stored import Attempt, attempt_of, messages_of
from chat.models import Conversation, Message, Run
from chat.runs.settle import INTERRUPTED


@dataclass(frozen=True, slots=True)
class Step:
    """One reply: the calls that were tried again or began a summary, then the last one."""

    message: Message
    retried: Sequence[Attempt]
    last: Attempt | None

    @classmethod
    def of(cls, message: Message) -> "Step":
        attempts = [attempt_of(call) for call in message.model_calls.all()]
        if attempts and attempts[-1].call.retry_in_ms is None:
            return cls(message, attempts[:-1], attempts[-1])
        return cls(message, attempts, None)


@dataclass(frozen=True, slots=True)
class RecordedRun:
    """`ending` is how the run was cut short, which no tape shows if it came from outside."""

    steps: Sequence[Step]
    max_steps: int
    ending: Failure | Stopped | None


Script = list[UserMessage | RecordedRun]


def load(conversation: Conversation) -> Script:
    """The questions and the runs of every branch, in the order in which they happened."""
    messages = {message.pk: message for message in messages_of(conversation)}
    lapsed = set(conversation.runs.lapsed())
    script: Script = []
    previous = None
    # A message that belongs to no run is a group of its own.
    for _, group in groupby(messages.values(), lambda message: message.run or message):
        members = list(group)
        first = members[0]
        parent = messages.get(first.parent_id or 0)
        if first.role == Message.Role.USER:
            script.append(UserMessage(first.content))
        else:
            if parent and parent is not previous and parent.role == Message.Role.USER:
                script.append(UserMessage(parent.content))  # a retry asks it again
            script.append(_recorded_run(members, has_lapsed=first.run in lapsed))
        previous = members[-1]
    return script


def _recorded_run(replies: Sequence[Message], has_lapsed: bool) -> RecordedRun:
    last, run = replies[-1], replies[-1].run
    state, notice = (run or last).state, last.notice
    if run and has_lapsed:  # what recovery will store, once some process gets to it
        state = Run.State.STOPPED if run.stop_requested else Run.State.INTERRUPTED
        notice = INTERRUPTED.notice
    endings: dict[str, Failure | Stopped] = {
        Run.State.STOPPED: Stopped(),
        Run.State.FAILED: Failure(notice),
        Run.State.INTERRUPTED: Failure(notice),
    }
    max_steps = run.max_steps if run else len(replies) + 1
    return RecordedRun([Step.of(reply) for reply in replies], max_steps, endings.get(state))
