"""Describes where two JSON values first differ, for a person to read."""

import json
from itertools import zip_longest

BEFORE, AFTER = 60, 200  # characters shown on each side of the place
_MISSING = object()


def first_difference(recorded: object, other: object, label: str) -> str:
    """The rest of a sentence, as in "… differs at content: …". Empty if they are equal."""
    if recorded == other:
        return ""
    path = ""
    while inner := _differing_member(recorded, other):
        step, recorded, other = inner
        path += step
    place = f"at {path.removeprefix('.')}" if path else "as follows"
    return f"{place}:\n{side_by_side(_show(recorded), _show(other), label)}"


def side_by_side(recorded: str, other: str, label: str) -> str:
    """Two texts, one above the other, each cut down to the part around their first difference."""
    place = next((n for n, (a, b) in enumerate(zip_longest(recorded, other)) if a != b), 0)
    start, end = max(place - BEFORE, 0), place + AFTER
    return "\n".join(
        f"  {name + ':':<10}{'…' * (start > 0)}{text[start:end]}{'…' * (len(text) > end)}"
        for name, text in (("recorded", recorded), (label, other))
    )


def _differing_member(one: object, other: object) -> tuple[str, object, object] | None:
    if isinstance(one, dict) and isinstance(other, dict):
        members = [(f".{k}", one.get(k, _MISSING), other.get(k, _MISSING)) for k in one | other]
    elif isinstance(one, list) and isinstance(other, list):
        pairs = zip_longest(one, other, fillvalue=_MISSING)
        members = [(f"[{index}]", *pair) for index, pair in enumerate(pairs)]
    else:
        return None
    return next((member for member in members if member[1] != member[2]), None)


def _show(value: object) -> str:
    return "(nothing)" if value is _MISSING else json.dumps(value, ensure_ascii=False)
