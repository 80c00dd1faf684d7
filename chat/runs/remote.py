"""Follows runs that other processes hold, by reading their journals through the ordinary parser."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from django.db.models import Q

from chat.agent.events import Event
from chat.models import JournalEntry, ModelCall, Run
from chat.calls.response import Response
from chat.runs.progress import Progress
from chat.runs.settle import recover

CALLS_PER_QUERY = 200  # SQLite refuses a condition of 1,000 parts


@dataclass(frozen=True, slots=True)
class Place:
    """How far a mirror has read."""

    revision: int = -1
    draft: Response | None = None
    last_entry: int = 0


@dataclass(frozen=True, slots=True)
class News:
    place: Place | None  # None once the run has ended
    events: list[Event] = field(default_factory=list)


class Mirror:
    def __init__(self) -> None:
        self.progress = Progress()
        self.watchers = 0
        self.place = Place()

    def show(self, news: News) -> None:
        if news.place is None:
            self.progress.end()
            return
        before, self.place = self.place, news.place
        if draft := self.place.draft:
            self.progress.begin_draft(draft.call.message_id)
            self.progress.reasoning_ms = draft.reasoning_ms
        for event in news.events:
            self.progress.publish(event)
        if before.revision != self.place.revision:
            self.progress.rows_changed()


def fetch_news(places: Mapping[int, Place]) -> dict[int, News]:
    """What is new in each run. While text streams, this takes three queries for all of them."""
    runs = Run.objects.filter(pk__in=list(places))
    recover(runs)
    revisions = runs.filter(state=Run.State.RUNNING).values_list("pk", "revision")
    moved = {id: _move(id, places[id], revision) for id, revision in revisions}
    entries = _unread_entries(list(moved.values()))
    # Drafts are fed only now, so that a query that fails leaves every mirror where it was.
    return {id: _read(moved[id], entries) if id in moved else News(None) for id in places}


def _move(run_id: int, place: Place, revision: int) -> Place:
    if revision == place.revision:
        return place
    call = ModelCall.objects.filter(
        run=run_id, state=ModelCall.State.OPEN, purpose=ModelCall.Purpose.ANSWER
    ).first()
    if call and place.draft and place.draft.call.pk == call.pk:
        return replace(place, revision=revision)
    return Place(revision, Response.of(call) if call else None)


def _unread_entries(places: Sequence[Place]) -> dict[int, list[JournalEntry]]:
    unread = [Q(call=at.draft.call.pk, pk__gt=at.last_entry) for at in places if at.draft]
    by_call = defaultdict(list)
    for start in range(0, len(unread), CALLS_PER_QUERY):
        any_of = Q(*unread[start : start + CALLS_PER_QUERY], _connector=Q.OR)
        for entry in JournalEntry.objects.filter(any_of):
            by_call[entry.call_id].append(entry)
    return by_call


def _read(place: Place, by_call: Mapping[int, list[JournalEntry]]) -> News:
    if not (place.draft and (entries := by_call.get(place.draft.call.pk))):
        return News(place)
    events = place.draft.feed_tape(b"".join(entry.data for entry in entries))
    return News(replace(place, last_entry=entries[-1].pk), events)
