"""Ends a run in the database, in whatever state it is. A Stop and a crash take the same way."""

import logging
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from chat.models import Conversation, Message, ModelCall, Run, ToolCall
from chat.providers.catalog import ProviderSettingError
from chat.runtime.database import OUTAGES
from chat.calls.response import Response
from chat.calls.providers import choose
from chat.runs.writes import NOT_RUN, store_draft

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


STOPPED = Ending(Run.State.STOPPED, "Stopped.")
INTERRUPTED = Ending(
    Run.State.INTERRUPTED, "Interrupted: the program went down before the answer was finished."
)


def settle(
    run: Run, early: Ending | None, draft: Response | None = None, cancelled: Collection[str] = ()
) -> None:
    """End a run that the caller has locked. An answer that is already whole outranks `early`.

    `draft` is the call in flight, if the caller has more of it than the journal does.
    `cancelled` names the tools that a Stop really ends.
    """
    for call in run.model_calls.filter(state=ModelCall.State.OPEN):
        _close(call, draft, (early or INTERRUPTED).state)

    last = run.replies.latest("pk")
    if last.state == Message.State.COMPLETE and not last.tool_calls.exists():
        state: str = Run.State.DONE
    elif last.notice:
        state = last.state
    else:
        early = early or INTERRUPTED
        state = early.state
        _cut_short(last, early, cancelled)
    Run.objects.filter(pk=run.pk).update(
        state=state,
        holder="",
        lease_expires_at=None,
        ended_at=timezone.now(),
        revision=F("revision") + 1,
    )
    run.state = state


def _close(call: ModelCall, draft: Response | None, state: str) -> None:
    try:
        with transaction.atomic():
            if draft is None or draft.call.pk != call.pk:
                draft = Response.of(call)
                draft.feed_tape(call.recording.tape())
                with suppress(ProviderSettingError):
                    provider = choose(call.model)
                    draft.price = provider.price if provider.model_name == call.model else None
            store_draft(draft, cut_short=state)
    except OUTAGES:
        raise
    except Exception:
        # Trying again would fail again, and block the conversation for good. The journal stays.
        logger.exception("Model call %s cannot be read back.", call.pk)
        ModelCall.objects.filter(pk=call.pk).update(state=state)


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
    """Settle those of `runs` whose holder has let its lease lapse."""
    lapsed = Run.objects.lapsed() & runs
    for id in list(lapsed.values_list("pk", flat=True)):
        with transaction.atomic():
            Conversation.objects.filter(runs=id).lock()
            if run := lapsed.filter(pk=id).first():
                settle(run, STOPPED if run.stop_requested else INTERRUPTED)
                logger.warning("Recovered run %s, whose process is gone.", id)
