"""Asks the model for a conversation's title, once an answer has ended.

The call is no part of the loop and holds no lease, so it is stored in one piece when it ends.
"""

import asyncio
import logging
from collections.abc import Iterable
from contextlib import aclosing, suppress
from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import Q

from chat import conf
from chat.agent.events import Done, StopReason
from chat.agent.title import read_title, title_request
from chat.calls.call import Call
from chat.calls.providers import is_local
from chat.calls.storage import store_cost_only, store_whole
from chat.models import Conversation, Message, ModelCall, Run
from chat.models.clock import near_now
from chat.models.conversation import title_from
from chat.runs.held import HeldRuns
from chat.runs.live import LiveRun
from chat.runtime import Worker

logger = logging.getLogger(__name__)

PATIENCE = timedelta(seconds=30)
ANSWERED = (Run.State.DONE, Run.State.INCOMPLETE)


class Titles:
    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self.asking: dict[UUID, asyncio.Task[None]] = {}
        self._asking_locally: set[asyncio.Task[None]] = set()

    def follow(self, live: LiveRun) -> None:
        """Call this as a run starts."""
        if _is_local(live):
            # The local model serves one request at a time, and an answer comes first.
            for task in self._asking_locally:
                task.cancel()
        if self._worker.outlasts_runs and follows(live):
            live.task.add_done_callback(lambda _: self._begin(live))

    def _begin(self, live: LiveRun) -> None:
        id = live.run.conversation_id
        if live.run.state not in ANSWERED or id in self.asking or self._worker.is_stopping:
            return
        if _is_local(live) and any(map(_is_local, self._worker.part(HeldRuns).runs.values())):
            return
        self.asking[id] = task = self._worker.spawn(self._ask(live))
        task.add_done_callback(lambda _: self.asking.pop(id))
        if _is_local(live):
            self._asking_locally.add(task)
            task.add_done_callback(self._asking_locally.discard)

    async def _ask(self, live: LiveRun) -> None:
        try:
            if await self._worker.database.read(_is_still_wanted, live.run.conversation_id):
                await self._send(_title_call(live))
        except Exception:
            logger.exception("Conversation %s keeps its first words.", live.run.conversation_id)

    async def _send(self, call: Call) -> None:
        cut_short = ModelCall.State.STOPPED
        try:
            with suppress(TimeoutError):
                events = call.send(self._worker.clients.client_for, retries=0)
                async with asyncio.timeout(PATIENCE.total_seconds()), aclosing(events):
                    async for _ in events:
                        pass
            cut_short = ModelCall.State.INTERRUPTED
        finally:
            await self._worker.database.write(_store, call, cut_short)


def follows(live: LiveRun) -> bool:
    """Whether a title is to be asked for after this run."""
    calls = (call for each in live.tree.messages.values() for call in each.model_call_list)
    return _is_wanted(live.run.conversation, calls)


def is_coming(conversation: Conversation) -> bool:
    """Whether a page has reason to look again. This stops being true by itself."""
    just_answered = Q(state__in=ANSWERED) & near_now("ended_at", PATIENCE)
    runs = conversation.runs.filter(Q(state=Run.State.RUNNING) | just_answered)
    return _is_wanted(conversation, _title_calls(conversation)) and runs.exists()


def _is_wanted(conversation: Conversation, calls: Iterable[ModelCall]) -> bool:
    """A call that failed is not made again. One that gave way to an answer is."""
    is_named = conversation.is_renamed or conversation.import_key
    if is_named or conversation.kind != Conversation.Kind.CHAT or not conf.model_writes_titles():
        return False
    made = (call for call in calls if call.purpose == ModelCall.Purpose.TITLE)
    return all(call.state == ModelCall.State.STOPPED for call in made)


def _is_still_wanted(id: UUID) -> bool:
    """It may have been renamed or deleted during the run."""
    conversation = Conversation.objects.filter(pk=id).first()
    return conversation is not None and _is_wanted(conversation, _title_calls(conversation))


def _title_calls(conversation: Conversation) -> Iterable[ModelCall]:
    yield from conversation.model_calls.filter(purpose=ModelCall.Purpose.TITLE)


def _is_local(live: LiveRun) -> bool:
    return is_local(live.provider)


def _title_call(live: LiveRun) -> Call:
    messages, reply = live.tree_now().messages.values(), live.recorder.reply
    question, answer = (
        next((each.content for each in messages if each.role == role and each.content), "")
        for role in (Message.Role.USER, Message.Role.ASSISTANT)
    )
    # With no `estimated_tokens`, nobody takes it for the conversation's size.
    return Call(
        live.provider,
        title_request(question, answer, live.provider.options(False, "")),
        conversation=live.run.conversation,
        run=live.run,
        message=reply,
        leaf=reply,
        purpose=ModelCall.Purpose.TITLE,
    )


@transaction.atomic
def _store(call: Call, cut_short: str) -> None:
    conversation = Conversation.objects.filter(pk=call.response.row.conversation_id)
    if not conversation.select_for_update().first():
        store_cost_only(call.response, cut_short, call)
        return
    store_whole(call, cut_short)
    reply = call.response.reply
    is_whole = isinstance(reply.ending, Done) and reply.ending.reason is StopReason.END_TURN
    if is_whole and (title := title_from(read_title(reply.message().content))):
        conversation.filter(is_renamed=False).update(title=title)
