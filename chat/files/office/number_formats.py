"""Chooses the format in which a cell's value is sent, where its own would misstate it."""

import re

GENERAL, DATE, DATE_AND_TIME, DURATION = 0, 14, 22, 46
# Built-in formats (ECMA-376 part 1, 18.8.30). Chinese Excel uses the local ones for 2024年3月5日,
# and anydoc would give 45356. The second group is a time in some languages.
_LOCAL_DATES = {*range(27, 32), 36, *range(50, 55), 57, 58, *range(71, 75), 81}
_LOCAL_TIMES = {*range(32, 36), 55, 56, *range(75, 81)}
_ROUNDING = {*range(1, 5), 11, 12, 13, *range(37, 41), 48}
_BUILT_IN = (
    dict.fromkeys(_LOCAL_DATES, DATE)
    | dict.fromkeys(_LOCAL_TIMES, DATE_AND_TIME)
    | dict.fromkeys(_ROUNDING, GENERAL)
)


def plain_format(id: int, code: str | None) -> int:
    """A date in ISO form and a number in full. A format that adds a unit or leading zeros stays."""
    if code is None:
        return _BUILT_IN.get(id, id)
    code = re.sub(
        r"(?i)[_*].|\[(?![hms]+\]|\$)[^\]]*\]|\[\$-[^\]]*\]", "", code
    )  # padding, colours
    bare = re.sub(r'"[^"]*"|\[\$[^\]]*\]|\\.', " ", code).lower()
    if re.match(r"\W*d+\W+h", bare):
        return DURATION
    if re.search(r"yy|aaa|\bg+e+\b|(?<![a-z])d{1,4}(?![a-z])", bare):
        return DATE_AND_TIME if "h" in bare else DATE
    if re.search("[hms]", bare):
        return id
    _, *others = sections = code.split(";")
    # Such as a loss that is only red, a number in thousands, or one that is not shown.
    is_unsigned = others and not re.search("[-(−▲△]", others[0])
    misstates = is_unsigned or re.search(r"[0#],+(?![0#,])", bare) or "" in sections
    adds = re.search(r'[^0#?,./ ()\\"E+-]|^00|[0#]\\?-[0#]', sections[0])
    return id if adds and not misstates else GENERAL


def has_split_seconds(id: int, code: str | None) -> bool:
    return id == 47 or "s.0" in (code or "").lower()
