"""Prints how an evaluation's cases went, for a person or as JSON lines."""

import json
from collections import Counter
from typing import TextIO

from chat.evaluation.suites.outcomes import CaseOutcome, Outcome
from chat.models import Evaluation
from chat.models.evaluation import total_cost
from chat.templatetags.chat import dollars, duration
from chat.terminal.pipes import write
from chat.terminal.printer import BOLD, DIM, RED, Screen


class TextOutcomes:
    def __init__(self, out: TextIO, colour: bool) -> None:
        self._screen = Screen(out, colour)

    def case(self, case: CaseOutcome) -> None:
        if case.outcome != Outcome.PASSED:
            self._screen.write(f"[{case.outcome}] {one_line(case.name)}\n", RED)
            for reason in case.reasons:
                self._quote("  - ", reason)
            self._quote("  | ", case.evidence, DIM)

    def total(self, evaluation: Evaluation, cases: list[CaseOutcome]) -> None:
        for case in cases:
            if case.outcome == Outcome.PASSED and case.reasons:
                self._screen.write(f"[undecided] {one_line(case.name)}\n")
            if case.is_unsteady:
                share = f"{case.count(Outcome.PASSED)} of {len(case.attempts)}"
                self._screen.write(f"[unsteady] {one_line(case.name)}: passed {share}\n")
        self._screen.write(describe_total(evaluation, cases) + "\n", BOLD)

    def _quote(self, margin: str, text: str, style: str = "") -> None:
        """With a margin, a model's line cannot pass for one of ours."""
        self._screen.write("".join(f"{margin}{line}\n" for line in text.splitlines()), style)


class JsonOutcomes:
    def __init__(self, out: TextIO) -> None:
        self._out = out

    def case(self, case: CaseOutcome) -> None:
        self._line(type="case", name=case.name, outcome=case.outcome, reasons=case.reasons)

    def total(self, evaluation: Evaluation, cases: list[CaseOutcome]) -> None:
        self._line(type="total", **_counts(cases))

    def _line(self, **fields: object) -> None:
        write(self._out, json.dumps(fields) + "\n")


def one_line(name: str) -> str:
    return " ".join(name.splitlines())


def describe_total(evaluation: Evaluation, cases: list[CaseOutcome]) -> str:
    counts = "  ".join(f"{name}={count}" for name, count in _counts(cases).items())
    cost = total_cost(attempt for case in cases for attempt in case.attempts)
    milliseconds = round(evaluation.duration.total_seconds() * 1000)
    total = f"[total] {counts}  {dollars(cost)}  {duration(milliseconds)}"
    return f"[undecided] {warning}\n{total}" if (warning := evaluation.undecided()) else total


def _counts(cases: list[CaseOutcome]) -> dict[str, int]:
    counts = Counter(case.outcome for case in cases)
    names = {"passed": Outcome.PASSED, "failed": Outcome.FAILED, "errors": Outcome.ERROR}
    return {name: counts[outcome] for name, outcome in names.items()}
