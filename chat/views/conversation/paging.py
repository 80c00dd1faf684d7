"""Chooses the stretch of a conversation to show, from the messages' ids alone."""

from collections import defaultdict
from dataclasses import dataclass

from chat.models import Conversation

PAGE = 20  # messages sent at a time


@dataclass(frozen=True, slots=True)
class Held:
    """What a page has: its first and last message, and the newest that existed at the time."""

    first: int
    last: int
    newest: int


class Outline:
    """The shape of the tree. Loading whole messages would cost many times as much."""

    def __init__(self, conversation: Conversation) -> None:
        self.parents: dict[int, int | None] = {}
        self._runs: dict[int, int | None] = {}
        self._children: dict[int | None, list[int]] = defaultdict(list)
        for id, parent, run in conversation.messages.values_list("pk", "parent", "run"):
            self.parents[id], self._runs[id] = parent, run
            self._children[parent].append(id)
        self.newest = max(self.parents, default=0)
        self.current = self.path(conversation.leaf_id)

    def path(self, leaf: int | None) -> list[int]:
        path = []
        while leaf in self.parents:
            assert leaf is not None
            path.append(leaf)
            leaf = self.parents[leaf]
        return path[::-1]

    def siblings(self, id: int) -> list[int]:
        return self._children[self.parents[id]]

    def through(self, id: int) -> list[int]:
        """The current branch if it holds this message, or else the newest that does."""
        if id in self.current:
            return self.current
        below = [id]
        for each in below:
            below += self._children[each]
        return self.path(max(below))

    def stretch(self, path: list[int], start: int, stop: int) -> range:
        """These places, widened to whole runs, because a stream replaces its run as a whole."""

        def cuts_a_run(place: int) -> bool:
            if not 0 < place < len(path):
                return False
            run = self._runs[path[place]]
            return run is not None and run == self._runs[path[place - 1]]

        start, stop = max(start, 0), min(stop, len(path))
        while cuts_a_run(start):
            start -= 1
        while cuts_a_run(stop):
            stop += 1
        return range(start, stop)

    def end(self) -> range:
        return self.stretch(self.current, len(self.current) - PAGE, len(self.current))

    def first_stale(self, held: Held) -> tuple[int, int] | None:
        """The place and id of a page's first message that is out of date, if it keeps any."""
        old = self.path(held.last)
        if held.first not in old or held.first not in self.current:
            return None
        for place in range(old.index(held.first), len(old)):
            id = old[place]
            has_left = self.current[place : place + 1] != [id]
            # The last one may have been unfinished, and a new sibling changes a message's count.
            if has_left or id == held.last or self.siblings(id)[-1] > max(held.newest, id):
                return place, id
        return None
