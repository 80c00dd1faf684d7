"""How each case of an evaluation went, over all its attempts."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from chat.evaluation.suites.sample import Sample
from chat.evaluation.turns import Turn, turns_of
from chat.models import Evaluation, Result

Outcome = Result.Outcome
NOT_FINISHED = "The evaluation ended before this case did."
LONGEST_EXCERPT = 1_000  # characters


@dataclass(frozen=True)
class CaseOutcome:
    name: str
    attempts: list[Result]
    standard: Turn | None = None  # the recorded turn that it is held to

    def count(self, outcome: str) -> int:
        return sum(each.outcome == outcome for each in self.attempts)

    @property
    def outcome(self) -> str:
        """It has passed only if every attempt has."""
        if self.count(Outcome.FAILED):
            return Outcome.FAILED
        return Outcome.PASSED if self.count(Outcome.PASSED) == len(self.attempts) else Outcome.ERROR

    @property
    def is_finished(self) -> bool:
        return not self.count(Outcome.PENDING)

    @property
    def is_unsteady(self) -> bool:
        return bool(self.count(Outcome.PASSED) and self.count(Outcome.FAILED))

    @property
    def reasons(self) -> list[str]:
        reasons = [str(reason) for each in self.attempts for reason in each.reasons]
        if self.is_unsteady:
            share = f"{self.count(Outcome.PASSED)} of {len(self.attempts)}"
            reasons.insert(0, f"Unsteady: it passed in {share} attempts.")
        return list(dict.fromkeys(reasons if self.is_finished else [*reasons, NOT_FINISHED]))

    @property
    def seconds(self) -> float:
        return sum(each.duration_ms or 0 for each in self.attempts) / 1000

    @cached_property
    def evidence(self) -> str:
        """What the first attempt that went this way did, since CI throws the database away."""
        worst = next((each for each in self.attempts if each.outcome == self.outcome), None)
        if self.outcome == Outcome.PASSED or not (worst and worst.conversation):
            return ""
        lines = [f"[conversation] {worst.conversation_id}"]
        for turn in turns_of(worst.conversation)[-1:]:
            lines.append(f"> {turn.question.content}")
            lines += (f"[tool, {c.source}] {c.name} {c.arguments}" for c in turn.tool_calls)
            lines.append(turn.answer)
        if self.standard:
            lines += (f"[recorded tool] {c.name} {c.arguments}" for c in self.standard.tool_calls)
            lines.append(f"[recorded answer] {self.standard.answer}")
        return "\n".join(_excerpt(line) for line in lines if line)


def _excerpt(text: str) -> str:
    return text if len(text) <= LONGEST_EXCERPT else text[:LONGEST_EXCERPT] + "…"


def outcomes_of(evaluation: Evaluation, samples: Iterable[Sample]) -> list[CaseOutcome]:
    """In the suite's order."""
    attempts = defaultdict(list)
    for result in evaluation.results.all():
        attempts[result.name].append(result)
    standards = {sample.name: sample.standard for sample in samples}
    return [CaseOutcome(name, results, standards[name]) for name, results in attempts.items()]
