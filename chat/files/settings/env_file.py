"""Reads and edits the text of a `.env`. An error never quotes a line, as it may hold a key."""

import io
import re
from collections.abc import Mapping
from pathlib import Path

from dotenv.parser import parse_stream

from chat.agent.notices import Notice
from chat.files.settings.reading import read_utf8

_ASSIGNMENT = re.compile(
    r"""(?P<name>[^=]*=[ \t]*)
    ('(\\.|[^'\\])*' | "(\\.|[^"\\])*" | (?<=[ \t])(?=\#) | [^\r\n]*?(?=[ \t]+\#|[ \t]*$|[ \t]*\r))
    (?P<rest>.*)""",
    re.VERBOSE | re.DOTALL,
)


def read_env(path: Path, refusal: type[Exception]) -> dict[str, str]:
    """The variables that have a value. A file that is missing has none."""
    try:
        text = read_utf8(path, refusal) if path.is_file() else ""
    except OSError as error:
        raise refusal(Notice("settings_unreadable", path=path, cause=error.strerror)) from None
    values = {}
    for line in parse_stream(io.StringIO(text)):
        if line.error or (line.key and (line.value is None or not line.key.isidentifier())):
            source = line.original.string
            number = line.original.line + source[: len(source) - len(source.lstrip())].count("\n")
            raise refusal(Notice("env_bad_line", path=path, number=number))
        if line.key:
            values[line.key] = line.value
    return {name: value for name, value in values.items() if value}


def with_values(text: str, values: Mapping[str, str]) -> str:
    """A value takes the place of the old one, and an empty one removes it. Comments stay."""
    parts, missing = [], dict(values)
    for line in parse_stream(io.StringIO(text)):
        source = line.original.string
        if line.key and line.key in values and (found := _ASSIGNMENT.match(source)):
            missing.pop(line.key, None)
            rest = found["rest"]
            if value := values[line.key]:
                source = found["name"] + _quote(value) + (" " if rest[:1] == "#" else "") + rest
            else:
                source = source[: len(source) - len(source.lstrip())] + rest.lstrip()
        parts.append(source)
    text = "".join(parts)
    added = "".join(f"{name}={_quote(value)}\n" for name, value in missing.items() if value)
    return text + ("\n" if added and text and text[-1] not in "\r\n" else "") + added


def _quote(value: str) -> str:
    if re.fullmatch(r"[\w./:@+-]+", value):
        return value
    return "'" + re.sub(r"[\\']", r"\\\g<0>", value) + "'"
