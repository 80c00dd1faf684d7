"""Sets a rerun beside its original, turn by turn. It reads rows, so the rerun may be under way."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import takewhile

from chat.agent.tree import Tree
from chat.evaluation.stand_ins import is_recorded
from chat.evaluation.turns import Spent, Turn, current_branch, turns_of, turns_to
from chat.inspection.prompts import SentPrompts
from chat.models import Conversation, Message, ToolCall
from chat.models.clock import is_recent
from chat.models.run import LEASE
from chat.runs.tools.reuse import BAD_CALL, WITHHELD, signature


@dataclass(frozen=True, slots=True)
class Pair:
    number: int
    original: Turn
    rerun: Turn
    original_prompt: str | None
    rerun_prompt: str | None

    @property
    def prompts_differ(self) -> bool:
        prompts = {self.original_prompt, self.rerun_prompt}
        return len(prompts) > 1 and None not in prompts

    @property
    def same_answer(self) -> bool:
        return self.original.answer == self.rerun.answer

    @property
    def same_tool_calls(self) -> bool:
        """In any order, as the calls of one reply run at the same time."""
        before, after = self.original.tool_calls, self.rerun.tool_calls
        return Counter(map(signature, before)) == Counter(map(signature, after))


class Comparison:
    """Pairs the turns that were asked again with the copy's, which may have moved on since."""

    def __init__(self, original: list[Turn], copy: Conversation) -> None:
        tree, leaf_id = current_branch(copy)
        questions = [turn.question for turn in original]
        rerun = turns_to(tree, _closest_leaf(tree, leaf_id, questions))
        prompts = zip(_prompts(original), _prompts(rerun), strict=False)
        self.original_id = copy.rerun_of_id
        self.pairs: list[Pair] = []
        for before, after, sent in zip(original, rerun, prompts, strict=False):
            if before.question.content != after.question.content:
                break
            self.pairs.append(Pair(len(self.pairs) + 1, before, after, *sent))
        _label(original, [pair.rerun for pair in self.pairs])
        self.unasked = original[len(self.pairs) :]
        self.notice = copy.rerun_notice if self.unasked else ""

    @property
    def is_going(self) -> bool:
        if not self.pairs or not (run := self.pairs[-1].rerun.run):
            return False
        if run.ended_at is None:
            return True
        # No run is live in the moment between two turns.
        has_more = bool(self.unasked) and not (self.notice or self.pairs[-1].rerun.has_failed)
        return has_more and is_recent(run.ended_at, LEASE)

    @property
    def original_total(self) -> Spent:
        return _total(pair.original for pair in self.pairs)

    @property
    def rerun_total(self) -> Spent:
        return _total(pair.rerun for pair in self.pairs)


def asked_again(original: Conversation, copy: Conversation) -> list[Turn]:
    """The original's turns as they were when the rerun began, whatever was edited since."""
    tree, leaf_id = current_branch(original)
    if copy.rerun_leaf is not None and copy.rerun_leaf < len(tree.messages):
        return turns_to(tree, list(tree.messages)[copy.rerun_leaf])
    # Version 0.1 did not note the branch.
    then = Tree(each for each in tree.messages.values() if each.created_at <= copy.created_at)
    questions = [turn.question for turn in turns_of(copy)]
    still_current = [id for id in tree.ids(leaf_id) if id in then.messages]
    return turns_to(then, _closest_leaf(then, max(still_current, default=None), questions))


def _label(original: list[Turn], rerun: list[Turn]) -> None:
    """Version 0.1 stored no `source`, so its results have to tell. Nothing is saved."""
    calls = (call for turn in original for call in turn.tool_calls)
    recorded = {(signature(call), call.result) for call in calls if is_recorded(call)}
    for call in (call for turn in rerun for call in turn.tool_calls if not call.source):
        is_error = call.state == ToolCall.State.ERROR
        if call.state == ToolCall.State.NOT_RUN:
            call.source = ToolCall.Source.NOT_RUN
        elif not (is_error or call.state == ToolCall.State.DONE):
            continue  # it has not ended, or nobody knows how far it got
        elif (signature(call), call.result) in recorded:
            call.source = ToolCall.Source.RECORDED
        elif is_error and call.result.startswith(WITHHELD + BAD_CALL):
            call.source = ToolCall.Source.NOT_RUN
        else:
            call.source = ToolCall.Source.LIVE


def _closest_leaf(tree: Tree[Message], current: int | None, questions: list[Message]) -> int | None:
    """Of the branches that begin with most of these questions, the current or else the newest."""

    def closeness(leaf_id: int) -> tuple[int, bool, int]:
        path = tree.path(leaf_id)
        asked = (message for message in path if message.role == Message.Role.USER)
        agree = (a.content == b.content for a, b in zip(asked, questions, strict=False))
        return sum(takewhile(bool, agree)), current in tree.ids(leaf_id), leaf_id

    parents = {message.parent_id for message in tree.messages.values()}
    return max(tree.messages.keys() - parents, key=closeness, default=None)


def _prompts(turns: list[Turn]) -> list[str | None]:
    if not turns:
        return []
    sent = SentPrompts(turns[0].question.conversation_id)
    return [sent.of(turn.answers[0]) if turn.answers else None for turn in turns]


def _total(turns: Iterable[Turn]) -> Spent:
    return Spent.on([call for turn in turns for call in turn.model_calls])
