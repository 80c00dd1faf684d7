"""Joins the fragments of OpenRouter's `reasoning_details` into the blocks that it wants back.

A signature covers a whole block, so fragments sent back as they came give a 400.
"""

from dataclasses import dataclass
from typing import Any

from chat.providers.frames import field

# Where a block of each type has its words. Other types, such as encrypted ones, come whole.
TEXT_KEYS = {"reasoning.text": "text", "reasoning.summary": "summary"}


@dataclass(slots=True)
class _Block:
    text_key: str
    fields: dict[str, Any]
    texts: list[str]

    def goes_on_in(self, fragment: dict[str, Any], text: str) -> bool:
        # The index does not settle this: some models give every block the index 0.
        if not self.text_key or fragment.get("type") != self.fields.get("type"):
            return False
        if text and self.fields.get("signature") and not fragment.get("signature"):
            return False
        return all(
            fragment[key] == self.fields[key]
            for key in ("id", "signature")
            if fragment.get(key) and self.fields.get(key)
        )


class ReasoningDetails:
    def __init__(self) -> None:
        self._blocks: list[_Block] = []
        self._latest: dict[str, _Block] = {}  # by index

    def add(self, fragment: dict[str, Any]) -> str:
        """Return the words of this fragment that a user can read."""
        text_key = TEXT_KEYS.get(field(fragment, "type", str), "")
        text: str = field(fragment, text_key, str) if text_key else ""
        index = str(fragment.get("index"))
        block = self._latest.get(index)
        if not (block and block.goes_on_in(fragment, text)):
            block = self._latest[index] = _Block(text_key, {}, [])
            self._blocks.append(block)
        block.texts.append(text)
        for key, value in fragment.items():
            if block.fields.get(key) in (None, ""):
                block.fields[key] = value
        return text

    def items(self) -> list[dict[str, Any]]:
        return [
            block.fields | ({block.text_key: "".join(block.texts)} if any(block.texts) else {})
            for block in self._blocks
        ]
