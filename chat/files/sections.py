"""Finds the structure in a file's text: its pages, slides, sheets, headings and tables."""

import csv
import re
from array import array
from collections.abc import Iterator, MutableSequence, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import PurePosixPath

MARKDOWN = (".md", ".markdown", ".mdx")
DELIMITED = (".csv", ".tsv")
UNTOLD = ("", ".txt")  # such a name says nothing about the text
DELIMITERS = ",\t;|"
FIRST_ROWS = 10  # a header is among them
LOOK = 20_000  # characters, from which a text's kind is told

_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_HEADING = re.compile(r"(#{1,6})[ \t]+(\S.*)")
_UNDERLINED = re.compile(r"(?<![^\n]\n)([^\s|#>*-].{0,200})\n(?:(===+)|---+) *$", re.MULTILINE)
_SPACED_HEADING = re.compile(r"(?:\A|\n\n)#{1,6} \S")
_FENCE = re.compile(r" {0,3}(`{3,}+(?!.*`)|~{3,})")
_RULE = re.compile(r"(?=.*\|)(?=.*-)[ \t|:-]++$", re.MULTILINE)
_SLIDE = re.compile(r"\(Slide (\d{1,6})(, hidden)?\)$")
_NUMBER = re.compile(r"\W*+\d[\d\W]*+")
_ESCAPE = re.compile(r"\\([^\w\s]|_)")


@dataclass(frozen=True, slots=True)
class Table:
    start: int
    header: str
    row_ends: Sequence[int]


@dataclass(slots=True)
class Section:
    """A span of the text, which no passage reaches out of."""

    start: int
    end: int = 0
    place: str = ""
    page: int | None = None
    headings: tuple[str, ...] = ()  # outermost first
    inherited: int = 0  # how many of those stand before `start`
    tables: list[Table] = field(default_factory=list)
    is_delimited: bool = False
    is_code: bool = False


def sections(text: str, media_type: str, name: str) -> Iterator[Section]:
    """Only what a reader wrote marks a page or a slide, so the media type decides."""
    suffix = PurePosixPath(name).suffix.lower()
    if media_type == "application/pdf":
        yield from _pages(text)
    elif not media_type.startswith("text/"):
        yield from _markdown(text, has_slides="presentationml" in media_type)
    elif suffix in MARKDOWN or (suffix in UNTOLD and _SPACED_HEADING.search(text, 0, LOOK)):
        yield from _markdown(text, has_slides=False)
    elif suffix in DELIMITED + UNTOLD and (table := _delimited(text, suffix in DELIMITED)):
        yield Section(0, len(text), tables=[table], is_delimited=True)
    else:
        yield Section(0, len(text), is_code=suffix not in UNTOLD)


def _pages(text: str) -> Iterator[Section]:
    section = Section(0)
    for found in re.finditer(r"(?m)^\[Page (\d{1,6})\]$", text):
        if (number := int(found[1])) == (section.page or 0) + 1:
            section.end = found.start()
            yield section
            section = Section(found.end(), place=f"p. {number}", page=number)
    section.end = len(text)
    yield section


def _markdown(text: str, has_slides: bool) -> Iterator[Section]:
    section, has_body = Section(0), False
    path: list[tuple[int, str, str]] = []  # each heading's level, line and title
    slides, slide, position = 0, "", 0
    while found := _LINE.match(text, position):
        line, (start, position) = found[0], found.span()
        if has_slides and (mark := _SLIDE.match(line)) and int(mark[1]) == slides + 1:
            section.end = start
            yield section
            slides, slide, path = slides + 1, f"slide {mark[1]}{mark[2] or ''}", []
            section, has_body = Section(position, place=slide), False
        elif heading := _heading(text, line, start):
            level, title, position = heading
            # A heading with nothing of its own below it goes with the first that it holds.
            is_new = has_body or bool(path and path[-1][0] >= level)
            path = [each for each in path if each[0] < level]
            if is_new:
                section.end = start
                yield section
                section, has_body = Section(start, inherited=len(path)), False
            path.append((level, f"{'#' * level} {title}", _ESCAPE.sub(r"\1", title).strip("*")))
            section.headings = tuple(each[1] for each in path)
            section.place = slide or " > ".join(each[2] for each in path)
        elif line.strip():
            has_body = True
            if fence := _FENCE.match(line):
                position = _after_fence(text, position, fence[1])
            elif "|" in line and _RULE.match(text, position):
                section.tables.append(table := _table(text, start))
                position = table.row_ends[-1]
    section.end = len(text)
    yield section


def _heading(text: str, line: str, start: int) -> tuple[int, str, int] | None:
    """Its level, as much of its title as is worth repeating, and where it ends."""
    if found := _HEADING.match(line):
        return len(found[1]), found[2][:200].rstrip().rstrip("#").rstrip(), start + len(line)
    if found := _UNDERLINED.match(text, start):
        return 1 if found[2] else 2, found[1].strip(), found.end()
    return None


def _after_fence(text: str, position: int, fence: str) -> int:
    for found in _LINE.finditer(text, position):
        if (line := found[0].strip()).startswith(fence) and not line.strip(fence[0]):
            return found.end()
    return len(text)


def _table(text: str, start: int) -> Table:
    ends: MutableSequence[int] = array("q")
    for found in _LINE.finditer(text, start):
        if "|" not in found[0]:
            break
        ends.append(found.end())
    rows = [line.split("|") for line in text[start : ends[:FIRST_ROWS][-1]].split("\n")]
    rows[1] = []  # the rule
    return Table(start, text[start : ends[max(1, header_row(rows))]].rstrip(), ends)


def _delimited(text: str, is_named_so: bool) -> Table | None:
    if not (layout := layout_of(text, is_named_so)):
        return None
    delimiter, header = layout
    ends = array("q", (end for _, end in _rows(text, delimiter)))
    return Table(0, text[: ends[min(header, len(ends) - 1)]].strip("\n"), ends) if ends else None


def layout_of(text: str, is_named_so: bool) -> tuple[str, int] | None:
    """The delimiter, and which row is the header.

    A file that is not named as a table must look like one: rows of one width, and a header.
    """
    samples = {
        each: [row for row, _ in islice(_rows(text[:LOOK], each), FIRST_ROWS)]
        for each in DELIMITERS
    }
    delimiter = max(samples, key=lambda each: _regularity(samples[each]))
    rows = samples[delimiter]
    header = header_row(rows)
    if not is_named_so:
        below = [row for row in rows[header:] if row]
        if len(below) < 3 or len(below[0]) < 2 or any(len(row) != len(below[0]) for row in below):
            return None
        if max(map(len, below[0])) > 40:
            return None
    return delimiter, header


def _regularity(rows: list[list[str]]) -> tuple[int, int]:
    """How many rows share a width above one, and that width."""
    widths = [len(row) for row in rows if len(row) > 1]
    return max(((widths.count(each), each) for each in widths), default=(0, 0))


def _rows(text: str, delimiter: str) -> Iterator[tuple[list[str], int]]:
    """Each with where it ends, which is not at a line break in quotes."""
    position = 0

    def lines() -> Iterator[str]:
        nonlocal position
        for found in _LINE.finditer(text):
            position = found.end()
            yield found[0]

    reader = csv.reader(lines(), delimiter=delimiter)
    while position < len(text):
        row: list[str] = []
        with suppress(csv.Error):  # a quote that never closes. The reader goes on at the next line.
            row = next(reader)
        yield row, position


def header_row(rows: list[list[str]]) -> int:
    """The first that is mostly filled. A title or empty rows may stand above it.

    If a fuller row without numbers follows, the first only groups the columns that this one names.
    """
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    first = next((n for n, count in enumerate(filled) if count > max(filled) / 2), 0)
    is_group = first + 1 < len(rows) and filled[first + 1] > filled[first]
    return first + (is_group and not any(map(_NUMBER.fullmatch, rows[first + 1])))
