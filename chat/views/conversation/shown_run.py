"""Remembers what one page has been sent of a run, and renders what it lacks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from django.template.loader import render_to_string

from chat.agent.events import Event, TextDelta
from chat.models import Message
from chat.render import Patch
from chat.runs.progress import Progress, Stored
from chat.views.conversation.article import Article
from chat.views.conversation.thread import Shown

QUICK = 2_000  # characters of Markdown, or events, that render in about a millisecond


@dataclass(frozen=True, slots=True)
class News:
    """A run at one moment, which another thread can render while the run goes on."""

    stored: Stored
    events: Sequence[Event]  # of the reply in flight, since the last frame
    reasoning_ms: int
    trouble: str


class ShownRun:
    def __init__(self, run_id: int) -> None:
        self._run_id = run_id
        self._articles: dict[int, Article] = {}
        self._summaries: dict[int, object] = {}
        self._trouble = ""
        self._stored: Stored | None = None

    def news(self, progress: Progress) -> News:
        last, events = progress.stored.replies[-1], []
        if last.state == Message.State.STREAMING and last.role != Message.Role.SUMMARY:
            article = self._articles.get(last.pk)
            events = progress.reply_events(last.pk, article.events_seen if article else 0)
        return News(progress.stored, events, progress.reasoning_ms, progress.trouble)

    def is_quick(self, news: News) -> bool:
        """Whether its frame can be rendered on the event loop, and hold up no other stream."""
        size = sum(len(each.text) if isinstance(each, TextDelta) else 1 for each in news.events)
        if news.stored is not self._stored:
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
            for place, message in enumerate(stored.replies):
                yield from self._show(Shown(message, () if place else stored.sibling_ids))
        if news.events:
            yield from self._articles[stored.replies[-1].pk].grow(news.events, news.reasoning_ms)
        if self._trouble != news.trouble:
            self._trouble = news.trouble
            html = render_to_string("chat/alert.html", {"alert": self._trouble})
            yield Patch("alert", "outerHTML", html)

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


def size_to_render(message: Message) -> int:
    calls = sum(len(call.arguments) + len(call.result) for call in message.tool_call_list)
    return len(message.content) + len(message.reasoning_content) // 10 + calls
