"""When a run that is still calling tools should end anyway."""

from collections import Counter
from collections.abc import Sequence

from chat.agent.messages import AssistantMessage, Node, canonical
from chat.agent.notices import Notice

MAX_SAME_FAILURES = 3


def reason_to_give_up(messages: Sequence[Node], steps: int, max_steps: int) -> str:
    """`messages` end in the run's `steps` replies so far, each with its results."""
    replies = [message for message in messages if isinstance(message, AssistantMessage)]
    if name := _stuck_on(replies[-steps:]):
        return Notice("same_call_failed", tool=name, count=MAX_SAME_FAILURES)
    if steps >= max_steps:
        return Notice("step_limit", limit=max_steps)
    return ""


def _stuck_on(replies: Sequence[AssistantMessage]) -> str:
    """A reply counts once, since the model had not seen the failure when it repeated the call."""
    failures: Counter[tuple[str, str]] = Counter()
    for reply in replies:
        failed = {
            (call.name, canonical(call.arguments))
            for call in reply.tool_calls
            if call.result and call.result.is_error
        }
        if not failed and any(call.result for call in reply.tool_calls):
            failures.clear()  # it has done something in between, such as fixing the cause
        failures.update(failed)
    return next((name for (name, _), n in failures.items() if n >= MAX_SAME_FAILURES), "")
