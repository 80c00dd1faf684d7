"""Ends a run in the database, in whatever state it is. A Stop and a crash take the same way."""

import asyncio
import logging
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

from django.db import transaction
from django.db.models import QuerySet

from chat.agent.notices import Notice
from chat.calls.providers import choose
from chat.calls.response import Response
from chat.calls.storage import store_response, store_unreadable
from chat.models import Conversation, Message, ModelCall, Run, ToolCall
from chat.providers.catalog import ProviderSettingError
from chat.runs.writes import NOT_RUN, ending, filled, final_state, store_reply
from chat.runtime import runtime
from chat.runtime.database import OUTAGES

logger = logging.getLogger(__name__)

CANCELLED = (
    "This call was stopped by the user before it finished. It may have done part of its work."
)
UNKNOWN = (
    "The run was {how} while this call was running: outcome unknown. It may have taken effect, "
    "so check, or ask the user, before repeating it."
)


@dataclass(frozen=True, slots=True)
class Ending:
    """Why a run ends early. Runs, messages and model calls share the names of these states."""

    state: str
    notice: str


STOPPED = Ending(Run.State.STOPPED, Notice("stopped"))
INTERRUPTED = Ending(Run.State.INTERRUPTED, Notice("interrupted"))


def settle(
    run: Run,
    early: Ending | None,
    response: Response | None = None,
    cancelled: Collection[str] = (),
) -> None:
    """End a run that the caller has locked. An answer that is already whole outranks `early`.

    `response` is that of the call in flight, if the caller has more of it than the journal does.
    `cancelled` names the tools that a Stop really ends.
    """
    early = early or INTERRUPTED
    for call in run.model_calls.filter(state=ModelCall.State.OPEN):
        _close(call, response, early.state)

    last = run.replies.latest("pk")
    if (state := final_state(last)) is None:
        state = early.state
        _cut_short(last, early, cancelled)
    Run.objects.filter(pk=run.pk).update(**ending(state))
    run.state = state


def close_open_calls(runs: QuerySet[Run]) -> None:
    """Before a deletion takes their journals: they are paid for, and their holder may be dead."""
    for call in ModelCall.objects.filter(run__in=runs, state=ModelCall.State.OPEN):
        _close(call, None, STOPPED.state)


def _close(call: ModelCall, response: Response | None, state: str) -> None:
    try:
        with transaction.atomic():
            if response is None or response.row.pk != call.pk:
                response = Response.of(call)
                response.feed_tape(call.recording.tape())
                with suppress(ProviderSettingError):
                    provider = choose(call.model)
                    response.price = provider.price if provider.model_name == call.model else None
            store_response(response, cut_short=state)
            if call.message and call.purpose == ModelCall.Purpose.ANSWER:
                store_reply(filled(call.message, response, cut_short=state), call)
    except OUTAGES:
        raise
    except Exception:
        # Trying again would fail again, and block the conversation for good. The journal stays.
        logger.exception("Model call %s cannot be read back.", call.pk)
        store_unreadable(call, state)


def _cut_short(message: Message, early: Ending, cancelled: Collection[str]) -> None:
    if message.state == Message.State.STREAMING:
        message.state = early.state
    message.notice = early.notice
    message.save(update_fields=["state", "notice"])

    calls, State = message.tool_calls, ToolCall.State
    calls.filter(state=State.PENDING).update(state=State.NOT_RUN, result=NOT_RUN)
    running = calls.filter(state=State.RUNNING)
    if early is STOPPED:
        running.filter(name__in=cancelled).update(state=State.STOPPED, result=CANCELLED)
    how = "stopped" if early is STOPPED else "interrupted"
    running.update(state=State.UNKNOWN, result=UNKNOWN.format(how=how))


def recover(runs: QuerySet[Run]) -> None:
    """Settle those of `runs` whose holder has let its lease lapse.

    A lease from before the clock was set back begins anew, since its holder may be alive.
    """
    in_doubt = Run.objects.in_doubt() & runs
    for id in list(in_doubt.values_list("pk", flat=True)):
        with transaction.atomic():
            Conversation.objects.filter(runs=id).lock()
            if run := Run.objects.lapsed().filter(pk=id).first():
                _settle_lapsed(run)
            else:
                in_doubt.filter(pk=id).renew()


def _settle_lapsed(run: Run) -> None:
    """If it was this process that could not store the ending, it still knows the whole of it."""
    key = run.holder, run.pk
    if store_ending := runtime.unstored.get(key):
        store_ending(run)
        transaction.on_commit(lambda: runtime.unstored.pop(key, None))
    else:
        settle(run, STOPPED if run.stop_requested else INTERRUPTED)
        logger.warning("Recovered run %s, whose process is gone.", run.pk)


async def recover_lapsed(runs: QuerySet[Run]) -> None:
    """The same for async code. Only if there is one does it wait for the writer."""
    ids = (Run.objects.in_doubt() & runs).values_list("pk", flat=True)
    # Each is a job of its own, so that urgent writes need not wait for all of them.
    each = (Run.objects.filter(pk=id) for id in await runtime.read(lambda: list(ids)))
    await asyncio.gather(*(runtime.write(recover, run) for run in each))
