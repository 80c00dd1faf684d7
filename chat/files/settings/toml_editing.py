"""Changes one value in the text of a TOML file, and leaves the rest as it was written."""

import tomllib
from collections.abc import Sequence
from decimal import Decimal
from difflib import SequenceMatcher
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable


class UnusualLayout(Exception):
    """The change would not have meant what it should."""


def with_value(text: str, steps: Sequence[str], value: Any) -> str:
    """`text` is valid TOML. None removes the value. Missing tables are made."""
    expected = table = tomllib.loads(text, parse_float=Decimal)
    for step in steps[:-1]:
        table = table.setdefault(step, {})
    if table.get(steps[-1]) == value:
        return text
    if value is None:
        del table[steps[-1]]
    else:
        table[steps[-1]] = value
    try:
        edited = _restore_comments(text, _edit(text, steps, value))
        result = tomllib.loads(edited, parse_float=Decimal)
    except (TOMLKitError, ValueError):
        raise UnusualLayout from None
    # A table that had no header of its own goes with its last value.
    if _without_empty(result) != _without_empty(expected):
        raise UnusualLayout
    return edited


def _edit(text: str, steps: Sequence[str], value: Any) -> str:
    document = tomlkit.parse(text)
    table: Any = document
    is_inline = False
    for number, step in enumerate(steps[:-1], 2):
        if step not in table:
            has_header = number == len(steps) and value != {}
            table[step] = tomlkit.inline_table() if is_inline else tomlkit.table(not has_header)
        table = table[step]
        is_inline = is_inline or isinstance(table, InlineTable)
    if value is None:
        del table[steps[-1]]
    else:
        table[steps[-1]] = tomlkit.table() if value == {} and not is_inline else _item(value)
    return document.as_string()


def _item(value: Any) -> Any:
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update({key: _item(each) for key, each in value.items()})
        return table
    return tomlkit.value(f"{value:f}") if isinstance(value, Decimal) else value


def _restore_comments(old: str, new: str) -> str:
    """tomlkit removes a table with its comments, the one above the next table among them."""
    before, after = ([f"{line}\n" for line in t.rstrip("\n").split("\n")] for t in (old, new))
    lost = {line for line in before if line.lstrip().startswith("#")} - set(after)
    if not lost:
        return new
    lines = []
    for _, start, end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
        lines += [line for line in before[start:end] if line in lost] + after[new_start:new_end]
    return "".join(lines)


def _without_empty(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {key: kept for key, each in value.items() if (kept := _without_empty(each)) != {}}
