"""Chooses the stretch of a conversation to show, from the messages' ids alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import QuerySet

from chat.agent.tree import Tree
from chat.models import Conversation, Message

PAGE = 20  # messages sent at a time
LONGEST_ANSWER = 200  # messages. One from an import or through /v1/ may have thousands.


@dataclass(frozen=True, slots=True)
class Held:
    """What a page has: its first and last message, and the newest that existed at the time."""

    first: int
    last: int
    newest: int


class MessageLink(NamedTuple):
    """As much of a message as paging needs. Loading whole ones would cost many times as much."""

    pk: int
    parent_id: int | None
    run_id: int | None
    role: str


def load_links(messages: QuerySet[Message]) -> Tree[MessageLink]:
    return Tree(map(MessageLink._make, messages.values_list(*MessageLink._fields)))


def piece_starts(run_ids: Sequence[int | None]) -> list[int]:
    """The places at which an answer is cut, given the run of each of its messages. The first is 0.

    A run is never cut, as its stream replaces it as a whole, and has a limit of steps.
    """
    starts = [0]
    for place, run_id in enumerate(run_ids):
        if place - starts[-1] >= LONGEST_ANSWER and not (run_id and run_id == run_ids[place - 1]):
            starts.append(place)
    return starts


class Paging:
    def __init__(
        self,
        tree: Tree[MessageLink] | Tree[Message],
        leaf_id: int | None,
        left_leaves: Sequence[int] = (),
    ) -> None:
        self.tree = tree
        self._leaf_id, self._left_leaves = leaf_id, left_leaves
        self.newest = max(tree.messages, default=0)
        self.current = tree.ids(leaf_id)

    @classmethod
    def load(cls, conversation: Conversation) -> "Paging":
        tree = load_links(conversation.messages.all())
        return cls(tree, conversation.leaf_id, conversation.left_leaves)

    def through(self, id: int) -> list[int]:
        return self.tree.branch(id, self._leaf_id, self._left_leaves)

    def stretch(self, path: list[int], start: int, stop: int) -> range:
        """These places, widened to whole answers, or to whole pieces of a very long one."""
        start, stop = max(start, 0), min(stop, len(path))
        return range(
            max(edge for edge in self._edges(path, start) if edge <= start),
            min(edge for edge in self._edges(path, stop) if edge >= stop),
        )

    def _edges(self, path: list[int], start: int) -> list[int]:
        """Those of the pieces of the answer around this place, each of which folds as a whole."""

        def cuts_an_answer(place: int) -> bool:
            return 0 < place < len(path) and all(
                self.tree.messages[id].role != Message.Role.USER
                for id in path[place - 1 : place + 1]
            )

        stop = start
        while cuts_an_answer(start):
            start -= 1
        while cuts_an_answer(stop):
            stop += 1
        run_ids = [self.tree.messages[id].run_id for id in path[start:stop]]
        return [*(start + place for place in piece_starts(run_ids)), stop]

    def end(self) -> range:
        return self.stretch(self.current, len(self.current) - PAGE, len(self.current))

    def first_stale(self, held: Held) -> tuple[int, int] | None:
        """The place and id of a page's first message that is out of date, if it keeps any."""
        old = self.tree.ids(held.last)
        if held.first not in old or held.first not in self.current:
            return None
        for place in range(old.index(held.first), len(old)):
            id = old[place]
            has_left = self.current[place : place + 1] != [id]
            # The last one may have been unfinished, and a new sibling changes a message's count.
            if has_left or id == held.last or self.tree.siblings(id)[-1] > max(held.newest, id):
                return place, id
        return None
