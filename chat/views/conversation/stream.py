"""Sends a run to the page as HTML over SSE.

Every connection gets a snapshot and then increments, so resuming needs no cursor.
"""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from itertools import takewhile
from uuid import UUID

from django.http import HttpRequest, HttpResponseBase
from django.template.loader import render_to_string
from django.views.decorators.http import require_GET

from chat.agent.tree import Tree
from chat.models import Conversation, Message
from chat.models.sources import document_calls, load_document_calls
from chat.render import Patch
from chat.runs import control
from chat.runs.held import held_runs
from chat.runs.live import LiveRun
from chat.runs.progress import NOT_LOADED
from chat.runtime import runtime
from chat.runtime.database import DATABASE_ERRORS
from chat.views.conversation.linked_files import files_in, load_files_in
from chat.views.conversation.meter import load_meter, meter_of
from chat.views.conversation.paging import PAGE, MessageLink, load_links, piece_starts
from chat.views.conversation.shown import Shown
from chat.views.conversation.shown_run import ShownRun
from chat.views.http import sse
from chat.views.http.access import own_conversation, signed_in

FRAME_SECONDS = 0.06
# daphne buffers without limit for a reader that has stopped reading. Past this many bytes after
# the snapshot the response ends, and a browser that is still there reconnects.
MAX_INCREMENT_BYTES = 8 * 1024 * 1024
CLOSE = sse.event("frame", Patch("watch", "innerHTML").oob()) + sse.event("close")


@require_GET
async def stream(request: HttpRequest, id: UUID) -> HttpResponseBase:
    """The conversation's latest run, or the one named by `?run=`."""
    wanted = request.GET.get("run", "")
    run_id = int(wanted[:18]) if wanted.isdecimal() else None
    # This is the second half of a post whose session and ownership were checked a moment ago.
    live = held_runs().take_expected(run_id, request.session.session_key)
    if live and live.run.conversation_id == id:
        return sse.response(_frames(run_id, live))
    return await _stream_to_its_owner(request, id=id, run_id=run_id)


@signed_in
async def _stream_to_its_owner(
    request: HttpRequest, id: UUID, run_id: int | None
) -> HttpResponseBase:
    run_id = await runtime.read(_find_run, request, id, run_id)
    return sse.response(_frames(run_id, held_runs().runs.get(run_id or 0)))


def _find_run(request: HttpRequest, id: UUID, run_id: int | None) -> int | None:
    runs = own_conversation(request, id).runs.values_list("pk", flat=True)
    return (runs if run_id is None else runs.filter(pk=run_id)).last()


async def _frames(run_id: int | None, live: LiveRun | None) -> AsyncIterator[bytes]:
    """Ending without `CLOSE` makes the browser connect again, which cures any trouble here."""
    yield b"retry: 1000\n\n"
    if run_id is None:
        yield CLOSE
        return
    shown, budget = None, None
    with control.watch(run_id, live) as progress, suppress(*DATABASE_ERRORS):
        while True:
            version, ended, stored = progress.version, progress.ended, progress.stored
            if stored is not NOT_LOADED:
                if not stored.replies:
                    return  # deleted, as the next connection is told
                shown = shown or await _begin(run_id, stored.replies[0], live)
                news = shown.news(progress)
                html = (
                    shown.frame(news)
                    if shown.is_quick(news)
                    else await runtime.read(shown.frame, news)
                )
                frame = sse.event("frame", html) if html else b""
                if not stored.is_running:
                    yield frame + await _meter_frame(run_id, live) + CLOSE
                    return
                if frame:
                    yield frame
                    budget = MAX_INCREMENT_BYTES if budget is None else budget - len(frame)
                if ended or (budget is not None and budget <= 0):
                    return
                if news.events:
                    # All streams keep one beat, which wakes the event loop once for all of them.
                    await asyncio.sleep(FRAME_SECONDS - time.monotonic() % FRAME_SECONDS)
            if not await progress.changed_since(version, sse.HEARTBEAT_SECONDS):
                yield sse.HEARTBEAT


async def _begin(run_id: int, first: Message, live: LiveRun | None) -> ShownRun:
    """With what the run's replies need of the branch before the first of them."""

    def from_database() -> ShownRun:
        id = first.conversation_id
        tree = load_links(Message.objects.filter(conversation=id))
        ids = tree.ids(first.parent_id)
        since = _before_run(tree, ids, run_id)
        by_id = {each.pk: each for each in Message.objects.filter(pk__in=since).to_show()}
        earlier = [Shown(by_id[each], tree.siblings(each)) for each in since if each in by_id]
        return ShownRun(run_id, earlier, load_document_calls(id, ids), load_files_in(id, ids))

    if not live:
        return await runtime.read(from_database)
    tree, path = live.tree, live.tree.path(first.parent_id)
    since = _before_run(tree, [message.pk for message in path], run_id)
    earlier = [Shown(tree.messages[id], tree.siblings(id)) for id in since]
    return ShownRun(run_id, earlier, document_calls(path), files_in(path))


def _before_run(tree: Tree[MessageLink] | Tree[Message], ids: list[int], run_id: int) -> list[int]:
    """Those that the page draws as one answer with the run that follows them."""
    replies = takewhile(lambda id: tree.messages[id].role != Message.Role.USER, reversed(ids))
    since = list(replies)[::-1]
    return since[piece_starts([*(tree.messages[id].run_id for id in since), run_id])[-1] :]


async def _meter_frame(run_id: int, live: LiveRun | None) -> bytes:
    def render() -> bytes:
        if live:
            meter = meter_of(live.run.conversation, live.tree_now(), live.recorder.reply.pk)
        else:
            conversation = Conversation.objects.filter(runs=run_id).first()
            meter = load_meter(conversation) if conversation else None
        return sse.event(
            "frame", render_to_string("chat/meter.html", {"meter": meter, "oob": True})
        )

    # Without the provider's count, the whole conversation has to be measured.
    is_quick = live and live.recorder.reply.usage and len(live.tree.messages) < 10 * PAGE
    return render() if is_quick else await runtime.read(render)
