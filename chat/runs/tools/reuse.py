"""Gives a call the result of an earlier, equal one: in a comparison, a rerun or an evaluation."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile

from chat.agent.events import ToolResult
from chat.agent.messages import ToolUse, canonical
from chat.agent.tree import Tree
from chat.models import Attachment, Message, Run, ToolCall
from chat.tools.context import ToolContext
from chat.tools.toolbox import Tools

Source, State = ToolCall.Source, ToolCall.State
Signature = tuple[str, str]

# How the results begin that are about who asked, or in what kind of run. Only these texts tell
# in a conversation that has no `source`.
WITHHELD = ("This call was not run", "The user is not permitted to use ")
BAD_CALL = ("There is no tool named ", "The arguments are ", "Invalid arguments. ")
REAL_SOURCES = ("", Source.LIVE, Source.RECORDED)


def signature(call: ToolCall | ToolUse) -> Signature:
    return call.name, canonical(call.arguments)


class EarlierResults:
    def __init__(self, *turns: Iterable[ToolUse]) -> None:
        """The first of `turns` that made a call has the results for it."""
        self.uses = Counter[Signature]()
        self.results: dict[Signature, list[ToolResult]] = {}
        for calls in turns:
            results = defaultdict(list)
            for call in calls:
                if call.result:
                    results[signature(call)].append(call.result)
            self.results = {**results, **self.results}

    def __contains__(self, call: ToolUse) -> bool:
        return signature(call) in self.results

    def take(self, call: ToolUse, like: Signature | None = None) -> ToolResult:
        """A repeated call gets its results in their order, and then the last one again.

        With `like`, it gets a result of that other call, as an approximate one.
        """
        key, source = (like, Source.APPROXIMATE) if like else (signature(call), Source.RECORDED)
        results = self.results[key]
        result = results[min(self.uses[key], len(results) - 1)]
        self.uses[key] += 1
        return replace(result, id=call.id, source=source)


class ReusingTools(Tools):
    """The tools of a comparison. One that is not offered any more gives no result either."""

    def __init__(self, tools: Tools, earlier: EarlierResults) -> None:
        super().__init__(tools, tools.conditions)
        self._earlier = earlier

    def needs_approval(self, call: ToolUse) -> bool:
        return super().needs_approval(call) and call not in self._earlier

    async def run(self, call: ToolUse, context: ToolContext | None = None) -> ToolResult:
        if self.get(call.name) and call in self._earlier:
            return self._earlier.take(call)
        return await super().run(call, context)


def results_to_reuse(
    run: Run, tree: Tree[Message], path: Sequence[Message]
) -> EarlierResults | None:
    """If the run is a comparison, or continues one. A run for a new question costs no query."""
    so_far = answer_ending(path)
    is_continued = so_far and so_far[0].run_id != run.pk
    if (first_id := _compared_with(so_far) if is_continued else run.compared_with_id) is None:
        return None
    load = partial(Attachment.objects.load, run.conversation_id)
    turns = (
        [call.value(load) for call in _calls_of(answer) if _is_settled(call)]
        for answer in _compared_answers(tree, first_id)
    )
    earlier = EarlierResults(*turns)
    earlier.uses.update(signature(c) for c in _calls_of(so_far) if c.source == Source.RECORDED)
    return earlier


def answer_ending(path: Sequence[Message]) -> list[Message]:
    """What follows the last question on a path."""
    return list(takewhile(lambda each: each.role != Message.Role.USER, reversed(path)))[::-1]


def _compared_answers(tree: Tree[Message], id: int | None) -> Iterator[list[Message]]:
    """The answer that ends here, then the one that it was compared with, and so on."""
    seen = set()  # an imported file may have been edited into a circle
    while id is not None and id not in seen:
        seen.add(id)
        yield (answer := answer_ending(tree.path(id)))
        id = _compared_with(answer)


def _compared_with(answer: Sequence[Message]) -> int | None:
    run = answer[0].run if answer else None
    return run.compared_with_id if run else None


def _calls_of(answer: Iterable[Message]) -> Iterator[ToolCall]:
    return (call for message in answer for call in message.tool_call_list)


def _is_settled(call: ToolCall) -> bool:
    """Whether it may have had an effect, or someone has refused it."""
    if call.source not in REAL_SOURCES:
        return False
    if call.state == State.ERROR:
        return not call.result.startswith((*WITHHELD, *BAD_CALL))
    if call.state == State.DENIED:
        return not call.message.notice  # or it was only passed over, when its run was ended
    return call.state in (State.DONE, State.STOPPED, State.UNKNOWN)
