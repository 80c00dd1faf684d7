"""Gathers what the page's templates show of a conversation."""

from collections.abc import Mapping
from typing import Any

from chat.agent.citations import MARKERS
from chat.models import Conversation, Message, Run, ToolCall
from chat.models.answer import answers_in
from chat.models.sources import document_calls, load_document_calls, sources_along
from chat.render.files import may_name_files
from chat.runs.live import LiveRun
from chat.views.conversation.linked_files import Files, files_along, files_in, load_files_in
from chat.views.conversation.meter import load_meter
from chat.views.conversation.paging import PAGE, Held, Paging
from chat.views.conversation.shown import Shown
from chat.views.conversation.turn import with_turns


class Thread:
    """A conversation as it is now. Only the messages that are shown get loaded."""

    def __init__(
        self,
        conversation: Conversation,
        run: Run | None,
        paging: Paging,
        in_memory: Mapping[int, Message] | None = None,
    ) -> None:
        self.paging = paging
        self._conversation, self._in_memory = conversation, in_memory
        # A comparison is not on the branch, and is watched on a page of its own.
        self._comparing: Run | None = run if run and run.compared_with_id else None
        self._run: Run | None = None if self._comparing else run

    @classmethod
    def load(cls, conversation: Conversation) -> "Thread":
        # In this order, a run that ends in between is watched once too often, never once too few.
        run = conversation.live_run()
        conversation.refresh_from_db()
        return cls(conversation, run, Paging.load(conversation))

    @classmethod
    def of(cls, live: LiveRun) -> "Thread":
        """As it was when the run began. The run's stream brings the rest."""
        conversation = live.run.conversation
        return cls(
            conversation, live.run, Paging(live.tree, conversation.leaf_id), live.tree.messages
        )

    def opening(self, at: int | None = None) -> dict[str, Any]:
        """The end of the current branch, or the surroundings of a message on any branch."""
        paging = self.paging
        if at is not None and at in paging.tree.messages:
            path = paging.through(at)
            place = path.index(at)
            places = paging.stretch(path, place - PAGE // 2, place + PAGE // 2)
        else:
            path, places = paging.current, paging.end()
        context = self.context(path, places)
        context["found"] = next(
            (s.answer.first.pk for s in context["thread"] if s.goes_on and s.message.pk == at), at
        )
        # The meter reads every message and call, which a long conversation does not wait for.
        if len(paging.tree.messages) > PAGE:
            return context | {"meter_follows": True}
        return context | {"meter": load_meter(self._conversation)}

    def changes(self, held: Held | None, to_the_end: bool = False) -> dict[str, Any]:
        """What brings a page to the current branch. It keeps what comes before `replaces`."""
        path, places, replaces = self.paging.current, self.paging.end(), None
        if held and (stale := self.paging.first_stale(held)):
            old = self.paging.tree.ids(held.last)
            place = stale[0]
            start = min(self.paging.stretch(each, place, place).start for each in (old, path))
            stop = self.paging.stretch(path, start, start + PAGE).stop
            if stop == len(path) or not (to_the_end or self._run):
                places, replaces = range(start, stop), old[start]
        context = self.context(path, places) | {"replaces": replaces}
        if context["run"]:
            return context | {"meter_stays": True}  # the stream ends with it
        return context | {"meter": load_meter(self._conversation)}

    def context(self, path: list[int], places: range) -> dict[str, Any]:
        ids = path[places.start : places.stop]
        by_id = self._in_memory or {
            each.pk: each for each in Message.objects.filter(pk__in=ids).to_show()
        }
        messages = [by_id[id] for id in ids if id in by_id]
        answers = answers_in(messages)
        texts = [answer.text for answer in answers.values()] + [each.content for each in messages]
        earlier = (
            self._document_calls(path[: places.start]) if any(map(MARKERS.search, texts)) else []
        )
        sources = sources_along(messages, earlier)
        before = path[: places.start] if any(map(may_name_files, texts)) else []
        files = files_along(messages, self._files_in(before))
        for message in messages:
            if message.summarised:
                message.messages_summarised = message.count_summarised(self.paging.tree)
        is_current, has_newer = path == self.paging.current, places.stop < len(path)
        thread = (
            Shown(
                message,
                self.paging.tree.siblings(message.pk),
                answers.get(message.pk),
                sources=sources[message.pk],
                files=files[message.pk],
            )
            for message in messages
        )
        return {
            "conversation": self._conversation,
            "run": self._watched(messages) if is_current and not has_newer else None,
            "thread": with_turns(
                thread, live.pk if (live := self._run or self._comparing) else None
            ),
            "older_than": ids[0] if ids and places.start else None,
            "newer_than": ids[-1] if ids and has_newer else None,
            "other_leaf": None if is_current else path[-1],
            "comparing": self._comparing,
            "newest": self.paging.newest,
        }

    def _document_calls(self, ids: list[int]) -> list[ToolCall]:
        if self._in_memory:
            return document_calls(self._in_memory[id] for id in ids)
        return load_document_calls(self._conversation.pk, ids) if ids else []

    def _files_in(self, ids: list[int]) -> Files:
        if self._in_memory:
            return files_in(self._in_memory[id] for id in ids)
        return load_files_in(self._conversation.pk, ids) if ids else {}

    def _watched(self, messages: list[Message]) -> Run | None:
        if messages and messages[-1].state == Message.State.STREAMING:
            is_known = self._run and self._run.pk == messages[-1].run_id
            return self._run if is_known else messages[-1].run  # it may have begun just now
        if messages and messages[-1].is_waiting:
            return None  # there is nothing to watch until the last decision
        return self._run
