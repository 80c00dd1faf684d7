"""Sets a rerun beside its original, turn by turn. It reads rows, so the rerun may be under way."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from django.utils import timezone

from chat.evaluation.rerun import NOT_RECORDED, Signature, by_signature, signature
from chat.evaluation.turns import Spent, Turn
from chat.models import ToolCall
from chat.models.run import LEASE


@dataclass(frozen=True, slots=True)
class Pair:
    number: int
    original: Turn
    rerun: Turn
    recorded: Collection[Signature]

    @property
    def same_answer(self) -> bool:
        return self.original.answer == self.rerun.answer

    @property
    def same_tool_calls(self) -> bool:
        """In any order, as the calls of one reply run at the same time."""
        before, after = self.original.tool_calls, self.rerun.tool_calls
        return Counter(map(signature, before)) == Counter(map(signature, after))

    @property
    def original_calls(self) -> list[tuple[ToolCall, str]]:
        return [(call, "") for call in self.original.tool_calls]

    @property
    def rerun_calls(self) -> list[tuple[ToolCall, str]]:
        """Each with where its result came from: `reused`, `live` or `not run`."""
        return [(call, self._source(call)) for call in self.rerun.tool_calls]

    def _source(self, call: ToolCall) -> str:
        if not call.has_result:
            return ""
        if call.result == NOT_RECORDED or call.state == ToolCall.State.NOT_RUN:
            return "not run"
        return "reused" if signature(call) in self.recorded else "live"


class Comparison:
    """Pairs turns for as long as their questions agree: either side may have moved on since."""

    def __init__(self, original: list[Turn], rerun: list[Turn]) -> None:
        recorded = by_signature(call for turn in original for call in turn.tool_calls)
        self.pairs: list[Pair] = []
        for before, after in zip(original, rerun, strict=False):
            if before.question.content != after.question.content:
                break
            self.pairs.append(Pair(len(self.pairs) + 1, before, after, recorded))
        self.unasked = original[len(self.pairs) :]

    @property
    def is_going(self) -> bool:
        if not self.pairs or not (run := self.pairs[-1].rerun.run):
            return False
        if run.ended_at is None:
            return True
        # No run is live in the moment between two turns.
        has_more = bool(self.unasked) and not self.pairs[-1].rerun.has_failed
        return has_more and timezone.now() - run.ended_at < LEASE

    @property
    def original_total(self) -> Spent:
        return _total(pair.original for pair in self.pairs)

    @property
    def rerun_total(self) -> Spent:
        return _total(pair.rerun for pair in self.pairs)


def _total(turns: Iterable[Turn]) -> Spent:
    return Spent.on([call for turn in turns for call in turn.model_calls])
