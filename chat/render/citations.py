"""Numbers an answer's citations in its Markdown, as the page numbers them."""

from collections.abc import Container, Sequence
from itertools import count

from chat.agent.citations import MARKERS, cited_ids
from chat.render.markdown import render_markdown


def number_citations(text: str, known: Container[str], unknown: str) -> tuple[str, list[str]]:
    """The text with `[1]` or `unknown` for each citation, and the ids in the order of numbers."""
    if not MARKERS.search(text):
        return text, []
    # Only the renderer can tell what is code, so it is given each marker's place for an id.
    places, seen = count(), _Seen()
    render_markdown(MARKERS.sub(lambda _: f"[cite:{next(places)}]", text), seen)
    numbers: dict[str, int] = {}

    def mark(id: str) -> str:
        return f"[{numbers.setdefault(id, len(numbers) + 1)}]" if id in known else unknown

    pieces, end = [], 0
    for place, marker in enumerate(MARKERS.finditer(text)):
        if str(place) in seen.ids:
            pieces += [text[end : marker.start()], *map(mark, cited_ids(marker[0]))]
            end = marker.end()
            if text.startswith("(", end):
                pieces.append(" ")  # or the two would be a link
    return "".join(pieces) + text[end:], list(numbers)


class _Seen:
    def __init__(self) -> None:
        self.ids: set[str] = set()

    def supports(self, id: str) -> bool:
        self.ids.add(id)
        return False

    def citation(self, id: str, number: int | None) -> str:
        return ""

    def ending(self, ids: Sequence[str]) -> str:
        return ""

    def file(self, name: str) -> None:
        return None
