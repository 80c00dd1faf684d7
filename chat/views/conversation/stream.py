"""Sends a run to the page as HTML over SSE.

Every connection gets a snapshot and then increments, so resuming needs no cursor.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from dataclasses import dataclass
from uuid import UUID

from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, StreamingHttpResponse
from django.template.loader import render_to_string
from django.utils import translation
from django.views.decorators.http import require_GET

from chat.models import Conversation, Message, Run
from chat.render import Patch
from chat.runtime.database import in_database
from chat.runs.live import DATABASE_ERRORS
from chat.runs.progress import Progress
from chat.runs.held import ticker
from chat.views.http import sse
from chat.views.http.access import find_conversation, release_connection
from chat.views.conversation.article import Article
from chat.views.conversation.thread import Shown, is_waiting, whole_meter

FRAME_SECONDS = 0.06
# daphne buffers without limit for a reader that has stopped reading. Past this many bytes after
# the snapshot the response ends, and a browser that is still there reconnects.
MAX_INCREMENT_BYTES = 8 * 1024 * 1024
CLOSE = sse.event("frame", Patch("watch", "innerHTML").oob()) + sse.event("close")


@require_GET
@login_required
async def stream(request: HttpRequest, id: UUID) -> StreamingHttpResponse:
    """The conversation's latest run, or the one named by `?run=`."""
    wanted = request.GET.get("run", "")
    run_id = int(wanted[:18]) if wanted.isdecimal() else None
    user = await request.auser()
    await release_connection()
    return sse.response(_frames(await in_database(_find_run, user, id, run_id)))


def _find_run(user: object, id: UUID, run_id: int | None) -> int | None:
    runs = find_conversation(user, id).runs.values_list("pk", flat=True)
    return (runs if run_id is None else runs.filter(pk=run_id)).last()


@dataclass(frozen=True, slots=True)
class Rows:
    is_running: bool
    replies: list[Shown]


def _load(run_id: int, has_ended: bool, before: Rows | None) -> Rows:
    # The state first: once it says "ended", the messages read after it are final. A run whose
    # ending could not be stored has ended here, and is live there.
    is_live = not has_ended or Run.objects.live().filter(pk=run_id).exists()
    messages = Message.objects.filter(run_id=run_id)
    replies = list(messages.prefetch_related("tool_calls__decided_by", "model_calls"))
    is_running = is_live and not any(map(is_waiting, replies))
    shown = [Shown(message) for message in replies]
    if replies and before:  # no sibling is added while the run is live
        shown[0] = Shown(replies[0], before.replies[0].sibling_ids)
    elif replies:
        siblings = Message.objects.filter(parent_id=replies[0].parent_id)
        shown[0] = Shown(replies[0], list(siblings.values_list("pk", flat=True)))
    return Rows(is_running, shown)


def _meter_frame(run_id: int, language: str | None) -> bytes:
    conversation = Conversation.objects.filter(runs=run_id).first()
    meter = conversation and whole_meter(conversation)
    with translation.override(language):  # the database's thread does not know the reader's
        html = render_to_string("chat/meter.html", {"meter": meter, "oob": True})
    return sse.event("frame", html)


class Screen:
    """What one connection has been sent."""

    def __init__(self, run_id: int) -> None:
        self.has_words = False
        self._run_id = run_id
        self._articles: dict[int, Article] = {}
        self._summaries: dict[int, object] = {}
        self._trouble = ""
        self._rows: Rows | None = None

    def frame(self, rows: Rows, progress: Progress) -> str:
        self.has_words = False
        # The snapshot replaces whatever the page already shows of this run.
        stale = f"<div hx-swap-oob=\"delete:[data-run='{self._run_id}']\"></div>"
        prefix = "" if self._articles or self._summaries else stale
        return prefix + "".join(patch.oob() for patch in self._patches(rows, progress))

    def _patches(self, rows: Rows, progress: Progress) -> Iterator[Patch]:
        if rows is not self._rows:
            self._rows = rows
            for shown in rows.replies:
                yield from self._show(shown)
        last = rows.replies[-1].message
        if last.state == Message.State.STREAMING and last.role != Message.Role.SUMMARY:
            article = self._articles[last.pk]
            if events := progress.draft_events(last.pk, article.events_seen):
                self.has_words = True
                yield from article.grow(events, progress.reasoning_ms)
        if self._trouble != progress.trouble:
            self._trouble = progress.trouble
            yield Patch(
                "alert", "outerHTML", render_to_string("chat/alert.html", {"alert": self._trouble})
            )

    def _show(self, shown: Shown) -> Iterator[Patch]:
        message = shown.message
        if message.role == Message.Role.SUMMARY:
            yield from self._show_summary(shown)
            return
        if not (article := self._articles.get(message.pk)):
            article = self._articles[message.pk] = Article(shown)
            html = render_to_string("chat/message.html", {"shown": shown})
            yield Patch("messages", "beforeend", html)
        is_streaming = message.state == Message.State.STREAMING
        yield from article.wait(shown) if is_streaming else article.update(shown)

    def _show_summary(self, shown: Shown) -> Iterator[Patch]:
        """It is sent whole, and may take the place of the empty answer that its row began as."""
        message = shown.message
        status = message.state, message.notice, message.retry
        if self._summaries.get(message.pk) == status:
            return
        html = render_to_string("chat/message.html", {"shown": shown})
        if message.pk in self._articles or message.pk in self._summaries:
            yield Patch(f"m{message.pk}", "outerHTML", html)
        else:
            yield Patch("messages", "beforeend", html)
        self._summaries[message.pk] = status


async def _frames(run_id: int | None) -> AsyncIterator[bytes]:
    """Ending without `CLOSE` makes the browser connect again, which mends any trouble here."""
    yield b"retry: 1000\n\n"
    if run_id is None:
        yield CLOSE
        return
    screen, rows, revision, budget = Screen(run_id), None, None, None
    with ticker().watch(run_id) as progress, suppress(*DATABASE_ERRORS):
        while True:
            version, ended = progress.version, progress.ended
            if rows is None or revision != progress.revision:
                revision = progress.revision
                rows = await in_database(_load, run_id, ended, rows)
            if not rows.replies:
                return  # deleted, as the next connection is told
            if html := screen.frame(rows, progress):
                yield (frame := sse.event("frame", html))
                budget = MAX_INCREMENT_BYTES if budget is None else budget - len(frame)
            if not rows.is_running:
                yield await in_database(_meter_frame, run_id, translation.get_language())
                yield CLOSE
            if ended or not rows.is_running or (budget is not None and budget <= 0):
                return
            if screen.has_words:
                # All streams keep one beat, which wakes the event loop once for all of them.
                await asyncio.sleep(FRAME_SECONDS - time.monotonic() % FRAME_SECONDS)
            while not await progress.changed_since(version, sse.HEARTBEAT_SECONDS):
                yield sse.HEARTBEAT
