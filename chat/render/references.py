"""Lets an answer refer to what lies outside its text: the passages that it cites, and files.

The sanitiser allows no address of this site, so that a model cannot write one. Whoever knows what
a reference means writes its HTML, and that goes in once the rest is sanitised.
"""

from collections.abc import Sequence
from typing import Protocol

from chat.agent.citations import cited_ids
from chat.render.files import LinkedFile, names_in


class References(Protocol):
    """What one answer may refer to. The HTML is trusted, and must escape the ids."""

    def supports(self, id: str) -> bool:
        """Whether there is such a passage. Only those get a number."""

    def citation(self, id: str, number: int | None) -> str:
        """The HTML of one mark in the text."""

    def ending(self, ids: Sequence[str]) -> str:
        """The HTML that follows an answer that cited these, in the order of their numbers."""

    def file(self, name: str) -> LinkedFile | None:
        """The file of exactly this name, if there is one."""


class Resolver:
    """Turns an answer's references into HTML, and numbers its citations as they first appear."""

    def __init__(self, references: References, numbers: dict[str, int] | None = None) -> None:
        self._references, self._numbers = references, numbers or {}

    def draft(self) -> "Resolver":
        """For a block that is still growing, in which a marker may yet turn out to be code."""
        return Resolver(self._references, dict(self._numbers))

    def resolve(self, marker: str) -> str:
        return "".join(self._references.citation(id, self._number(id)) for id in cited_ids(marker))

    def find_file(self, destination: str) -> LinkedFile | None:
        return next(filter(None, map(self._references.file, names_in(destination))), None)

    def ending(self) -> str:
        return self._references.ending(list(self._numbers)) if self._numbers else ""

    def _number(self, id: str) -> int | None:
        if not self._references.supports(id):
            return None
        return self._numbers.setdefault(id, len(self._numbers) + 1)
