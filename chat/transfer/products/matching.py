"""Finds which stored message each message of an export became, when it was imported before.

Messages do not keep the ids that they came with. So they are matched by their place in the tree,
their time and their words. An earlier import may have lost words, left a message out, or joined
the answers on either side of it.
"""

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from chat.agent.tree import Tree
from chat.models import Conversation, Message
from chat.transfer.products.conversion import NO_RESULT, Converted
from chat.transfer.tables import MESSAGES, TOOL_CALLS, Row

FIELDS = ("role", "created_at", "content", "reasoning_content", "model", "state", "notice")
_CALL_FIELDS = ("name", "arguments", "state", "result")

# What an import writes for something, as opposed to what the conversation said.
_NOT_WORDS = re.compile(
    r"\[Not imported: [^\]\n]{0,300}\]|\ue200[^\ue200\ue201\n]*+\ue201?|【[\d:]+†[^【】]*】"
    r'|\ue202turn\w+|<details type="code_interpreter"(?:(?!<details type=").)*?</details>'
    rf"|{re.escape(NO_RESULT)}|\W",
    re.DOTALL,
)


class Matching:
    """`rows` and their `calls` are the export's, by id. Parents come first, in `stored` too."""

    def __init__(self, chat: Converted, conversation: Conversation, tree: Tree[Message]) -> None:
        # In an export with no dates, every message has the time of its import.
        time: Row = {} if chat.has_dates else {"created_at": conversation.created_at}
        self.rows = {row["id"]: row | time for row in chat.rows[MESSAGES]}
        self.calls: dict[int, list[Row]] = defaultdict(list)
        for call in chat.rows[TOOL_CALLS]:
            self.calls[call["message"]].append(call)
        self.stored: dict[int, Message] = {}
        self.damaged: set[int] = set()  # the rows whose stored messages differ from them

        self._children: dict[int | None, list[Row]] = defaultdict(list)
        for row in self.rows.values():
            self._children[row["parent"]].append(row)
        # The stored messages that no row has claimed: by parent, and by parent and all they hold.
        self._free: dict[int | None, dict[int, Message]] = defaultdict(dict)
        self._equal: dict[Any, deque[Message]] = defaultdict(deque)
        for message in tree.messages.values():
            if message.run_id is None:
                self._free[message.parent_id][message.pk] = message
                self._equal[message.parent_id, _values(*_as_row(message))].append(message)
        self._walk()
        # Python's collector would walk these too, while the repair holds the write lock.
        del self._children, self._free, self._equal

    def size(self, id: int) -> int:
        return sum(map(len, _texts(self.rows[id], self.calls[id])))

    def has_lost_notes(self) -> bool:
        """Whether a message with no words of its own, such as a file alone, was never stored."""
        return any(
            not any(map(_letters, _texts(row, self.calls[id])))
            for id, row in self.rows.items()
            if id not in self.stored and (row["parent"] is None or row["parent"] in self.stored)
        )

    def _walk(self) -> None:
        # Each with the stored message of the nearest row, at or above it, that has one.
        waiting: list[tuple[int | None, int | None]] = [(None, None)]
        while waiting:
            parent, above = waiting.pop()
            siblings = self._children[parent]
            for find in (self._find_equal, self._find_damaged):
                for row in siblings:
                    if row["id"] not in self.stored and (message := find(row, above)):
                        self.stored[row["id"]] = self._free[above].pop(message.pk)
            for row in reversed(siblings):
                message = self.stored.get(row["id"])
                waiting.append((row["id"], message.pk if message else above))

    def _find_equal(self, row: Row, parent: int | None) -> Message | None:
        equal = self._equal.get((parent, _values(row, self.calls[row["id"]])))
        while equal:
            if (message := equal.popleft()).pk in self._free[parent]:
                return message
        return None

    def _find_damaged(self, row: Row, parent: int | None) -> Message | None:
        """One whose words are all in the export, so that replacing it loses nothing."""
        for message in self._free[parent].values():
            # An answer may have been stored without its beginning.
            is_later = row["role"] == "assistant" and message.created_at > row["created_at"]
            is_timely = is_later or message.created_at == row["created_at"]
            if message.role == row["role"] and is_timely and self._is_within(message, row):
                self.damaged.add(row["id"])
                return message
        return None

    def _is_within(self, message: Message, row: Row) -> bool:
        for place, old in enumerate(_texts(*_as_row(message))):
            new = (_texts(each, self.calls[each["id"]])[place] for each in self._turn(row))
            letters = chain.from_iterable(map(_letters, new))
            if not all(letter in letters for letter in _letters(old)):
                return False
        return True

    def _turn(self, row: Row) -> Iterator[Row]:
        """The row, and those after it that may have been stored as one message with it."""
        yield row
        if row["role"] == "user":
            return
        while len(children := self._children[row["id"]]) == 1:
            [row] = children
            if row["role"] == "assistant":
                yield row
            elif _letters(row["content"]):
                return


def _as_row(message: Message) -> tuple[Row, list[Row]]:
    return vars(message), [vars(call) for call in message.tool_call_list]


def _values(row: Row, calls: Iterable[Row]) -> tuple[Any, ...]:
    return *(row[name] for name in FIELDS), *(call[n] for call in calls for n in _CALL_FIELDS)


def _texts(row: Row, calls: Iterable[Row]) -> tuple[str, str, str]:
    used = "\n".join(f"{call['arguments']}\n{call['result']}" for call in calls)
    return row["content"], row["reasoning_content"], used


def _letters(text: str) -> str:
    return _NOT_WORDS.sub("", text)
