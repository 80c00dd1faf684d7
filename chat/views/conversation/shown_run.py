"""Remembers what one page has been sent of a run, and renders what it lacks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from django.template.loader import render_to_string

from chat.agent.events import Event, TextDelta, ToolUseArgsDelta
from chat.models import Message, ToolCall
from chat.models.answer import answers_in
from chat.models.sources import sources_along
from chat.render import Patch
from chat.runs.progress import Progress, Stored
from chat.views.conversation.article import Article, footer_patch
from chat.views.conversation.linked_files import Files, files_along
from chat.views.conversation.shown import Shown
from chat.views.conversation.turn import with_turns

QUICK = 2_000  # characters of Markdown, or events, that render in about a millisecond


@dataclass(frozen=True, slots=True)
class News:
    """A run at one moment, which another thread can render while the run goes on."""

    stored: Stored
    events: Sequence[Event]  # of the reply in flight, since the last frame
    reasoning_ms: int
    trouble: str
    silent_ms: int


class ShownRun:
    def __init__(
        self,
        run_id: int,
        earlier: Sequence[Shown] = (),
        calls: Sequence[ToolCall] = (),
        files: Files | None = None,
    ) -> None:
        """`earlier` is what stands between the last question and the run, as after Continue.

        `calls` are those of the document tools in the branch before it, and `files` its files.
        """
        self._run_id, self._earlier, self._calls = run_id, earlier, calls
        self._files = files or {}
        self._articles: dict[int, Article] = {}
        self._summaries: dict[int, object] = {}
        self._trouble = ""
        self._stored: Stored | None = None
        self._last: Shown | None = None

    def news(self, progress: Progress) -> News:
        last, events = progress.stored.replies[-1], []
        if last.state == Message.State.STREAMING and last.role != Message.Role.SUMMARY:
            article = self._articles.get(last.pk)
            events = progress.reply_events(last.pk, article.events_seen if article else 0)
        return News(
            progress.stored, events, progress.reasoning_ms, progress.trouble, progress.silent_ms
        )

    def is_quick(self, news: News) -> bool:
        """Whether its frame can be rendered on the event loop, and hold up no other stream."""
        size = sum(map(_size_of, news.events))
        if news.stored is not self._stored:
            if any(each.summarised for each in news.stored.replies):
                return False  # counting what a summary stands for takes a query
            if any(call.approver for call in news.stored.replies[-1].tool_call_list):
                return False  # and so does asking who may decide a call
            if not news.stored.is_running and any(r.tool_call_list for r in news.stored.replies):
                return False  # the words for its tools may have to import them
            size += sum(size_to_render(shown.message) for shown in self._earlier)
            size += sum(map(size_to_render, news.stored.replies))
        elif article := self._articles.get(news.stored.replies[-1].pk):
            size += article.open_length
        return size < QUICK

    def frame(self, news: News) -> str:
        # The snapshot replaces whatever the page already shows of this run.
        stale = f"<div hx-swap-oob=\"delete:[data-run='{self._run_id}']\"></div>"
        prefix = "" if self._articles or self._summaries else stale
        return prefix + "".join(patch.oob() for patch in self._patches(news))

    def _patches(self, news: News) -> Iterator[Patch]:
        if (stored := news.stored) is not self._stored:
            self._stored = stored
            yield from self._show_stored(stored)
        if news.events:
            yield from self._articles[stored.replies[-1].pk].grow(news.events, news.reasoning_ms)
        if self._last and self._last.message.state == Message.State.STREAMING:
            yield from self._show_wait(replace(self._last, silent_ms=news.silent_ms))
        if self._trouble != news.trouble:
            self._trouble = news.trouble
            html = render_to_string("chat/alert.html", {"alert": self._trouble})
            yield Patch("alert", "outerHTML", html)

    def _show_stored(self, stored: Stored) -> Iterator[Patch]:
        answers = answers_in([*(shown.message for shown in self._earlier), *stored.replies])
        sources = sources_along(stored.replies, self._calls)
        files = files_along(stored.replies, self._files)
        cited = sources[stored.replies[0].pk]
        earlier = [
            replace(shown, answer=answers.get(shown.message.pk), sources=cited)
            for shown in self._earlier
        ]
        replies = [
            Shown(
                message,
                () if place else stored.sibling_ids,
                answers.get(message.pk),
                sources=sources[message.pk],
                files=files[message.pk],
            )
            for place, message in enumerate(stored.replies)
        ]
        thread = with_turns(earlier + replies, self._run_id if stored.is_running else None)
        self._last = thread[-1]
        for shown in thread[len(earlier) :]:
            yield from self._show(shown)
        if not stored.is_running:
            yield from self._show_end(thread, len(earlier))

    def _show_end(self, thread: Sequence[Shown], start: int) -> Iterator[Patch]:
        """The row of steps, and what the run's end changes in the replies before `start`."""
        earlier = [shown for shown in thread[:start] if shown.answer]
        if earlier and earlier[-1].message.notice:
            yield footer_patch(earlier[-1])
        turn = next((shown.turn for shown in reversed(thread) if shown.turn), None)
        if turn and turn.is_done and turn.has_steps:
            html = render_to_string("chat/steps.html", {"turn": turn})
            yield Patch(f"m{turn.first.pk}-steps", "innerHTML", html)

    def _show(self, shown: Shown) -> Iterator[Patch]:
        message = shown.message
        if message.role == Message.Role.SUMMARY:
            yield from self._show_summary(shown)
            return
        if not (article := self._articles.get(message.pk)):
            article = self._articles[message.pk] = Article(shown)
            # It comes unfolded: only the browser knows whether its steps are being read.
            html = render_to_string("chat/message.html", {"shown": shown, "unfolded": True})
            yield Patch("messages", "beforeend", html)
        if message.state != Message.State.STREAMING:
            yield from article.update(shown)

    def _show_wait(self, shown: Shown) -> Iterator[Patch]:
        if shown.message.role == Message.Role.SUMMARY:
            return self._show_summary(shown)
        return self._articles[shown.message.pk].wait(shown)

    def _show_summary(self, shown: Shown) -> Iterator[Patch]:
        """It is sent whole, and may take the place of the empty answer that its row began as."""
        message = shown.message
        status = message.state, message.notice, message.retry, shown.silent_ms, not shown.turn
        if self._summaries.get(message.pk) == status:
            return
        html = render_to_string("chat/message.html", {"shown": shown})
        if message.pk in self._articles or message.pk in self._summaries:
            yield Patch(f"m{message.pk}", "outerHTML", html)
        else:
            yield Patch("messages", "beforeend", html)
        self._summaries[message.pk] = status


def _size_of(event: Event) -> int:
    if isinstance(event, ToolUseArgsDelta):
        return len(event.partial_json)
    return len(event.text) if isinstance(event, TextDelta) else 1


def size_to_render(message: Message) -> int:
    calls = sum(len(call.arguments) + len(call.result) for call in message.tool_call_list)
    return len(message.content) + len(message.reasoning_content) // 10 + calls
