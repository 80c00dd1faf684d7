"""How full a conversation's window is, and what the conversation has used and cost."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from chat.agent.context import Options, derive_request
from chat.agent.events import Usage
from chat.agent.tree import Tree
from chat.agent.window import Calibration, request_tokens
from chat.calls import providers
from chat.models import Conversation, Message, ModelCall
from chat.models.model_call import Cost, total_usage


@dataclass(frozen=True, slots=True)
class Meter:
    conversation_id: UUID
    used: int
    is_estimate: bool
    window: int
    usage: Usage  # on every branch, as is the cost
    cost: Cost
    can_compact: bool

    @property
    def percent(self) -> int:
        return round(100 * self.used / self.window)

    @property
    def tokens(self) -> int:
        return self.usage.input + self.usage.output

    @property
    def hit_rate(self) -> int:
        return 100 * self.usage.cached // max(self.usage.input, 1)


def load_meter(conversation: Conversation) -> Meter | None:
    return meter_of(conversation, conversation.tree(), conversation.leaf_id)


def meter_of(conversation: Conversation, tree: Tree[Message], leaf_id: int | None) -> Meter | None:
    if not (path := tree.path(leaf_id)):
        return None
    calls = [call for message in tree.messages.values() for call in message.model_call_list]
    on_branch = (call for message in path for call in message.model_call_list)
    answers = [call for call in on_branch if call.purpose == ModelCall.Purpose.ANSWER]
    reported = [call for call in answers if call.input_tokens]
    used, is_estimate = _fill(path, next(reversed(reported or answers), None))
    window = _window(answers[-1]) if answers else 0
    window = window or providers.choose(conversation.model).traits.window
    usage = total_usage(calls) or Usage()
    return Meter(
        conversation.pk, used, is_estimate, window, usage, Cost.of(calls), _can_compact(path)
    )


def _window(call: ModelCall) -> int:
    """An overflow may have shown that it is smaller than configured."""
    learned = call.options.get("window")
    return learned if isinstance(learned, int) and learned > 0 else call.window


def _can_compact(path: Sequence[Message]) -> bool:
    """The last question stays, with its answer and usually a step of tools before that."""
    start = max(each.summarised for each in path)
    return sum(each.role != Message.Role.SUMMARY for each in path[start:]) > 3


def _fill(path: Sequence[Message], call: ModelCall | None) -> tuple[int, bool]:
    """The tokens in the window after this call and what followed, and whether they are a guess."""
    if call is None:
        return _estimate(path, Options("")), True
    place = next(place for place, message in enumerate(path) if message.pk == call.message_id)
    is_compacted = any(
        message.role == Message.Role.SUMMARY and message.state == Message.State.COMPLETE
        for message in path[place:]
    )
    if call.input_tokens and not is_compacted:
        return call.input_tokens + call.output_tokens, False
    options = Options(
        "",
        reasoning=bool(call.options.get("reasoning", True)),
        result_tokens=call.options.get("result_tokens"),
    )
    # What the call held besides messages is the system prompt and the tools.
    fixed = max(call.estimated_tokens - _estimate(path[:place], options), 0)
    calibration = (
        Calibration(call.input_tokens or 0, call.estimated_tokens) if fixed else Calibration()
    )
    return calibration.size(fixed + _estimate(path, options)), True


def _estimate(path: Sequence[Message], options: Options) -> int:
    return request_tokens(
        derive_request([message.value(with_files=False) for message in path], "", (), options)
    )
