"""Asks the model for a conversation's title, once an answer has ended.

The call is no part of the loop and holds no lease. So it is stored in one piece when it ends, and
leaves nothing for recovery to find.
"""

import asyncio
import logging
import time
from contextlib import aclosing, suppress
from dataclasses import asdict
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from chat import conf
from chat.agent.context import Request
from chat.agent.events import Done, StopReason
from chat.agent.title import read_title, title_request
from chat.models import Conversation, Message, ModelCall, Recording, Run
from chat.models.conversation import title_from
from chat.models.fields import LARGEST_INTEGER
from chat.providers.protocols import body_parts
from chat.providers.transport import exchange, request_url
from chat.runs import telemetry
from chat.runtime.database import in_database, spawn
from chat.calls.response import Response
from chat.runs.live import LiveRun
from chat.calls.providers import is_local
from chat.runs.recorder import Recorder, milliseconds_since
from chat.runs.held import ticker
from chat.runs.writes import store_draft

logger = logging.getLogger(__name__)

PATIENCE = timedelta(seconds=30)
ANSWERED = (Run.State.DONE, Run.State.INCOMPLETE)

_asking: dict[UUID, asyncio.Task[Any]] = {}
_asking_locally: set[asyncio.Task[Any]] = set()


def follow(live: LiveRun) -> None:
    """Call this as a run starts."""
    if _is_local(live):
        # The local model serves one request at a time, and an answer comes first.
        for task in _asking_locally:
            task.cancel()
    if conf.model_writes_titles() and ticker().asks_for_titles:
        live.task.add_done_callback(lambda _: _begin(live))


def is_coming(conversation: Conversation) -> bool:
    """Whether a page has reason to look again. This stops being true by itself."""
    just_answered = Q(state__in=ANSWERED, ended_at__gt=timezone.now() - PATIENCE)
    runs = conversation.runs.filter(Q(state=Run.State.RUNNING) | just_answered)
    return conf.model_writes_titles() and _is_wanted(conversation.pk) and runs.exists()


def _is_wanted(id: UUID) -> bool:
    """A call that failed is not made again. One that gave way to an answer is."""
    calls = ModelCall.objects.filter(run__conversation=id, purpose=ModelCall.Purpose.TITLE)
    unnamed = Conversation.objects.filter(pk=id, is_renamed=False, import_key="", rerun_of=None)
    return unnamed.exists() and not calls.exclude(state=ModelCall.State.STOPPED).exists()


def _is_local(live: LiveRun) -> bool:
    return is_local(live.recorder.provider)


def _begin(live: LiveRun) -> None:
    id = live.run.conversation_id
    if live.run.state not in ANSWERED or id in _asking or ticker().closing:
        return
    if _is_local(live) and any(map(_is_local, ticker().held.values())):
        return
    _asking[id] = task = spawn(_ask(live.recorder))
    task.add_done_callback(lambda _: _asking.pop(id))
    if _is_local(live):
        _asking_locally.add(task)
        task.add_done_callback(_asking_locally.discard)


async def _ask(recorder: Recorder) -> None:
    try:
        if request := await in_database(_request, recorder):
            await _call(recorder, request)
    except Exception:
        logger.exception("Conversation %s keeps its first words.", recorder.row.conversation_id)


def _request(recorder: Recorder) -> Request | None:
    id = recorder.row.conversation_id
    if not _is_wanted(id):
        return None
    texts = Message.objects.filter(conversation=id).exclude(content="")
    question, answer = (
        texts.filter(role=role).values_list("content", flat=True).first() or ""
        for role in (Message.Role.USER, Message.Role.ASSISTANT)
    )
    return title_request(question, answer, recorder.provider.options(False, ""))


async def _call(recorder: Recorder, request: Request) -> None:
    provider, started = recorder.provider, time.monotonic()
    parts = body_parts(provider.profile, request)
    # With no `estimated_tokens`, the calibration does not take it for the conversation's size.
    call = ModelCall(
        run=recorder.row,
        message=recorder.reply,
        leaf=recorder.reply,
        purpose=ModelCall.Purpose.TITLE,
        profile=provider.profile.name,
        model=provider.model_name,
        url=request_url(provider),
        options=asdict(request.options),
        window=min(provider.traits.window, LARGEST_INTEGER),
    )
    draft = Response(call, ())
    draft.price = provider.price
    cut_short = ModelCall.State.STOPPED
    try:
        with suppress(TimeoutError), telemetry.model_call(draft):
            pieces = exchange(provider, b"".join(parts), draft.reader, conf.idle_timeout())
            async with asyncio.timeout(PATIENCE.total_seconds()), aclosing(pieces):
                async for piece in pieces:
                    draft.feed(milliseconds_since(started), piece)
        cut_short = ModelCall.State.INTERRUPTED
    finally:
        await in_database(_store, draft, request, parts, cut_short)


@transaction.atomic
def _store(draft: Response, request: Request, parts: list[bytes], cut_short: str) -> None:
    conversation = Conversation.objects.filter(pk=draft.call.run.conversation_id)
    if not conversation.select_for_update().first():
        return  # deleted meanwhile
    draft.call.save()
    Recording.objects.begin(draft.call, request, parts)
    store_draft(draft, cut_short)
    ending = draft.reply.ending
    is_whole = isinstance(ending, Done) and ending.reason is StopReason.END_TURN
    if is_whole and (title := title_from(read_title(draft.reply.message().content))):
        conversation.filter(is_renamed=False).update(title=title)
