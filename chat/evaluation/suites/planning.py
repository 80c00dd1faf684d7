"""Stores an evaluation with its pending results, or refuses it before any money is spent."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict, Unpack
from uuid import UUID

from django.db import IntegrityError, transaction

from chat.agent.notices import Notice
from chat.agent.text import repair_text
from chat.calls import providers
from chat.evaluation.rerun import check_model
from chat.evaluation.suites.library import has_documents, index_documents
from chat.evaluation.suites.naming import name_of
from chat.evaluation.suites.sample import Sample
from chat.models import Agent, AgentVersion, Evaluation, Result
from chat.models.bulk import MAX_ROWS
from chat.runs.agents import has_model
from chat.runs.refusals import Refused

MAX_RESULTS = 100_000  # cases times attempts
POLL_SECONDS = 0.2
SAME = ("agent_version", "content", "model", "judge_model", "repeat", "live_tools")


@dataclass(frozen=True, slots=True)
class Subject:
    """A saved version or a draft of a stored agent, or else a file with its documents."""

    name: str
    version: AgentVersion
    agent: Agent | None = None
    documents: Sequence[Path] = ()


class Options(TypedDict, total=False):
    model: str  # in place of the agent's
    judge_model: str
    repeat: int
    live_tools: bool
    suite: str


def plan_evaluation(
    owner: Any,
    subject: Subject,
    samples: Sequence[Sample],
    *,
    id: UUID | None = None,
    **options: Unpack[Options],
) -> Evaluation:
    """It blocks while documents are indexed. An `id` that the owner has used gives that one."""
    evaluation = _new(owner, subject, samples, options)
    evaluation.id, evaluation.name = id or evaluation.id, name_of(evaluation)
    try:
        _store(evaluation, samples)
    except IntegrityError:  # or else the agent or a case has just been deleted
        if earlier := Evaluation.objects.filter(pk=evaluation.pk, owner=owner).first():
            return earlier
        raise Refused(Notice("case_deleted")) from None
    try:
        index_documents(evaluation, subject.documents)
    except BaseException:
        evaluation.delete()
        raise
    return evaluation


def unfinished(
    owner: Any, subject: Subject, samples: Sequence[Sample], **options: Unpack[Options]
) -> Evaluation | None:
    """The owner's last evaluation of this suite and agent, if it is the same and has more to ask.

    If its process was killed just now, this waits until the lease has run out.
    """
    new = _new(owner, subject, samples, options)
    earlier = Evaluation.objects.filter(owner=owner, agent=new.agent, agent_name=new.agent_name)
    last = earlier.filter(suite=new.suite).first()
    if not last or any(getattr(last, n) != getattr(new, n) for n in SAME):
        return None
    if last.ended_at and not last.results.filter(outcome=Result.Outcome.ERROR).exists():
        return None
    cases = {(sample.name, sample.digest) for sample in samples}
    if set(last.results.values_list("name", "digest")) != cases:
        return None
    if not has_documents(last, subject.documents):
        return None
    unrenewed = Evaluation.objects.filter(pk=last.pk, lease_expires_at=last.lease_expires_at)
    while unrenewed.running().exists():
        time.sleep(POLL_SECONDS)
    return last


def model_named(name: str) -> str:
    """As a run stores it. No other model ever stands in for it."""
    is_configured = name.isprintable() and not providers.missing_provider(name)
    if is_configured and not has_model(providers.choose(name), name):
        raise Refused(Notice("model_cannot_be_chosen", model=name))
    if not is_configured:
        check_model(name)
    return providers.choose(name).model_name


def _new(owner: Any, subject: Subject, samples: Sequence[Sample], options: Options) -> Evaluation:
    judge, repeat = options.get("judge_model"), options.get("repeat", 1)
    if not samples:
        raise Refused(Notice("no_cases"))
    if not 0 < repeat * len(samples) <= MAX_RESULTS:
        raise Refused(Notice("too_many_attempts", limit=f"{MAX_RESULTS:,}"))
    name, count = Counter(sample.name for sample in samples).most_common(1)[0]
    if count > 1:
        raise Refused(Notice("case_name_twice", name=name))
    if not judge and (judged := next((each for each in samples if each.rubric), None)):
        raise Refused(Notice("rubric_without_judge", name=judged.name))
    version = subject.version
    return Evaluation(
        owner=owner,
        agent=subject.agent,
        agent_name=subject.name,
        agent_version=version.number if version.pk else None,
        content=version.content,
        suite=repair_text(options.get("suite", "")),
        model=model_named(options.get("model") or version.model),
        judge_model=model_named(judge) if judge else "",
        repeat=repeat,
        live_tools=options.get("live_tools", False),
    )


@transaction.atomic
def _store(evaluation: Evaluation, samples: Sequence[Sample]) -> None:
    evaluation.save(force_insert=True)
    results = (
        Result(
            evaluation=evaluation,
            name=sample.name,
            digest=sample.digest,
            case_id=sample.case_id,
            rating_id=sample.rating_id,
            attempt=attempt,
        )
        for sample in samples
        for attempt in range(1, evaluation.repeat + 1)
    )
    Result.objects.bulk_create(results, batch_size=MAX_ROWS)
