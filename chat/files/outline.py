"""What is known of a table without its whole text: its sheets, their sizes and their first rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from chat.agent.notices import notice_from_json

# How much an outline keeps. The counts in it are of the whole.
MAX_SHEETS = 50
MAX_COLUMNS = 100
MAX_ROWS = 10
MAX_CELL = 200  # characters

# A table with more is not pasted for a model that can run code.
PASTED_ROWS = 200
PASTED_CHARACTERS = 20_000

Row = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Sheet:
    name: str  # empty for a CSV file
    rows: int  # below the header
    columns: int
    header: Row = ()  # a guess: the first row that is mostly filled
    rows_above: int = 0  # above the header, empty ones too
    titles: tuple[Row, ...] = ()  # those of them that are not empty
    first_rows: tuple[Row, ...] = ()

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> "Sheet":
        rows = {key: tuple(map(tuple, values[key])) for key in ("titles", "first_rows")}
        return cls(**{**values, **rows, "header": tuple(values["header"])})


@dataclass(frozen=True, slots=True)
class Outline:
    media_type: str
    sheets: tuple[Sheet, ...]
    sheet_count: int = 1
    encoding: str = ""  # of a CSV file, as is the separator
    separator: str = ""
    notes: tuple[str, ...] = ()

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> "Outline":
        sheets = tuple(map(Sheet.from_json, values["sheets"]))
        notes = tuple(map(notice_from_json, values["notes"]))
        return cls(**{**values, "sheets": sheets, "notes": notes})

    @property
    def has_many_rows(self) -> bool:
        rows = sum(sheet.rows for sheet in self.sheets)
        return rows > PASTED_ROWS or self.sheet_count > len(self.sheets)


def shortened(cell: str, length: int) -> str:
    return cell if len(cell) <= length else f"{cell[: length - 1]}…"
