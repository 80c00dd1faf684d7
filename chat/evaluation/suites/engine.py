"""Runs an evaluation's pending cases, several at once, and stores each result as it ends."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import suppress

from django.db import IntegrityError

from chat.agent.notices import Notice
from chat.evaluation.suites.asking import Asker, NotAnswered
from chat.evaluation.suites.checking import check
from chat.evaluation.suites.lease import Lease, Running, request_stop
from chat.evaluation.suites.planning import model_named
from chat.evaluation.suites.sample import Sample
from chat.models import Evaluation, Result
from chat.models.model_call import Cost
from chat.models.run import LEASE
from chat.runs.refusals import ShuttingDown, not_stored
from chat.runtime import runtime
from chat.runtime.database import DATABASE_ERRORS, first_line

__all__ = ["JOBS", "Running", "begin", "evaluate", "request_stop"]

logger = logging.getLogger(__name__)

JOBS = 4
RENEW_SECONDS = 0.5  # it is also how soon a Stop is seen


async def evaluate(
    evaluation: Evaluation, samples: Sequence[Sample], jobs: int = JOBS
) -> AsyncGenerator[Result]:
    """Each result that was pending, once it is stored. Closing this interrupts the evaluation.

    Raises `Refused` before anything is asked, and a database's error if a result cannot be stored.
    """
    sitting = _Sitting(evaluation, samples, jobs)
    try:
        await sitting.started()
        while result := await sitting.ended.get():
            yield result
    finally:
        sitting.halt.set()
        await asyncio.shield(sitting.task)


async def begin(evaluation: Evaluation, samples: Sequence[Sample], jobs: int = JOBS) -> None:
    """Return once it runs, in a task of its own. Raises `Refused`."""
    sitting = _Sitting(evaluation, samples, jobs)
    await sitting.started()
    sitting.task.add_done_callback(_log_failure)


class _Sitting:
    """The time for which one process holds an evaluation."""

    def __init__(self, evaluation: Evaluation, samples: Sequence[Sample], jobs: int) -> None:
        self.halt = asyncio.Event()
        self.ended: asyncio.Queue[Result | None] = asyncio.Queue()
        self._evaluation, self._lease, self._jobs = evaluation, Lease(evaluation), jobs
        # A stored case is the same one under another name.
        self._samples = {sample.case_id or sample.name: sample for sample in samples}
        self._has_begun = asyncio.get_running_loop().create_future()
        self._worker = runtime.worker()
        self.task = self._worker.spawn(self._run(), must_finish=True)
        self.task.add_done_callback(lambda _: self.ended.put_nowait(None))

    async def started(self) -> None:
        await asyncio.wait([self._has_begun, self.task], return_when=asyncio.FIRST_COMPLETED)
        if not self._has_begun.done():
            self.task.result()

    async def _run(self) -> None:
        await runtime.read(self._check_models)
        await runtime.write(self._lease.take)
        try:
            pending = await runtime.write(self._lease.pending)
            self._has_begun.set_result(None)
            await self._work_through(pending)
        finally:
            await runtime.write(self._lease.release)

    def _check_models(self) -> None:
        """Their providers may be gone since it was planned, or not be known to this process."""
        for model in filter(None, [self._evaluation.model, self._evaluation.judge_model]):
            model_named(model)

    async def _work_through(self, pending: list[Result]) -> None:
        queue, count = iter(pending), min(self._jobs, len(pending))
        runtime.tool_threads.allow(count)
        jobs = [self._worker.spawn(self._job(queue)) for _ in range(count)]
        work = asyncio.gather(*jobs)
        work.add_done_callback(lambda _: self.halt.set())
        try:
            await self._keep_lease()
        finally:
            for job in jobs:
                job.cancel()
            await asyncio.gather(work, *jobs, return_exceptions=True)
        for job in jobs:
            if not job.cancelled():
                job.result()

    async def _keep_lease(self) -> None:
        """Until the work is done, or is to be given up."""
        renewed_at = time.monotonic()
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self.halt.wait(), RENEW_SECONDS)
                return
            try:
                if not await self._worker.database.write_first(self._lease.renew):
                    return
                renewed_at = time.monotonic()
            except DATABASE_ERRORS:
                if time.monotonic() - renewed_at > LEASE.total_seconds():
                    raise

    async def _job(self, queue: Iterator[Result]) -> None:
        with suppress(ShuttingDown):  # what is left stays pending
            for result in queue:
                await self._attempt(result)
                # Once it is stored it is told, even if the job is cancelled in between.
                storing = self._worker.spawn(self._store(result))
                try:
                    await asyncio.shield(storing)
                finally:
                    await storing

    async def _store(self, result: Result) -> None:
        if await runtime.write(self._lease.store, result):
            self.ended.put_nowait(result)

    async def _attempt(self, result: Result) -> None:
        result.outcome = Result.Outcome.ERROR
        if (sample := self._samples.get(result.case_id or result.name)) is None:
            result.reasons = [Notice("case_deleted")]
            return
        result.digest, asker = sample.digest, Asker(self._evaluation, result, sample)
        try:
            turn = await asker.ask_agent()
            judge = asker.ask_judge if self._evaluation.judge_model else None
            verdict = await check(sample, turn, judge, self._evaluation.judge_model)
            result.outcome, result.reasons = verdict.outcome, list(verdict.reasons)
        except NotAnswered as error:
            result.reasons = [str(error)]
        except IntegrityError:  # its rating was withdrawn, and took the result along
            result.reasons = [Notice("case_deleted")]
        except DATABASE_ERRORS as error:
            result.reasons = [not_stored(error)]
        except ShuttingDown:
            raise
        except Exception as error:
            logger.exception("Result %s could not be evaluated.", result.pk)
            result.reasons = [Notice("case_crashed", kind=type(error).__name__)]
        result.add_cost(Cost.of(asker.model_calls))


def _log_failure(task: asyncio.Task[None]) -> None:
    if not task.cancelled() and isinstance(error := task.exception(), Exception):
        logger.warning("An evaluation was interrupted: %s", first_line(error))
