"""Reads a file that people edit by hand, such as `.env`, `providers.toml` or an agent's."""

import tomllib
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from chat.agent.notices import Notice, joined

if TYPE_CHECKING:
    from pydantic import BaseModel
    from pydantic_core import ErrorDetails

MAX_TOML_LENGTH = 1024 * 1024

Shape = TypeVar("Shape", bound="BaseModel")
Advice = Callable[[list[str]], str]  # what to say of an unknown key, given the steps to it
Stamp = tuple[int, ...]


def stamp(path: Path) -> Stamp:
    """It differs once the file has been written, replaced, made or removed."""
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino


def read_utf8(path: Path, refusal: type[Exception], at_most: int = -1) -> str:
    """Raises `refusal` for any other encoding. An `OSError` is the caller's to explain."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(at_most)
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise refusal(Notice("settings_not_utf8", path=path))
    return text


def read_toml(
    path: Path,
    shape: type[Shape],
    refusal: type[Exception],
    advice: Advice,
    missing_ok: bool = False,
) -> Shape:
    """Raises `refusal`, which names the line or the key. It quotes no value: one may be secret."""
    try:
        text = read_utf8(path, refusal, MAX_TOML_LENGTH + 1)
    except OSError as error:
        if not (missing_ok and isinstance(error, FileNotFoundError)):
            raise refusal(Notice("settings_unreadable", path=path, cause=error.strerror)) from None
        text = ""
    return read_table(parse_toml(text, path, refusal), str(path), shape, refusal, advice)


def read_table(
    table: dict[str, Any], place: str, shape: type[Shape], refusal: type[Exception], advice: Advice
) -> Shape:
    """As `read_toml`, for a part of a file that `place` names better than its position would."""
    from pydantic import ValidationError  # slow, and the settings import this module for `.env`

    try:
        return shape.model_validate(table)
    except ValidationError as error:
        # A misspelt key is also a missing one, and the spelling is the cause.
        first = min(error.errors(), key=lambda each: each["type"] == "missing")
        raise refusal(Notice("fault_at", place=place, fault=_explain(first, advice))) from None


def parse_toml(text: str, path: Path, refusal: type[Exception]) -> dict[str, Any]:
    if len(text) > MAX_TOML_LENGTH:
        raise refusal(Notice("settings_too_large", path=path))
    try:
        return tomllib.loads(text, parse_float=Decimal)
    except (ValueError, ArithmeticError, RecursionError) as error:
        last = text.rstrip("\n").count("\n") + 1
        why = str(error).replace("at end of document", f"at line {last}, where the file ends")
        raise refusal(Notice("settings_bad_toml", path=path, cause=why)) from None


def _explain(error: "ErrorDetails", advice: Advice) -> str:
    steps = [str(step) for step in error["loc"]]
    place = ".".join(steps)
    match error["type"]:
        case "extra_forbidden":
            return joined(Notice("setting_unknown", place=place), advice(steps))
        case "value_error":
            return Notice("fault_at", place=place, fault=error["ctx"]["error"])
        case "model_type" | "dict_type":
            return Notice("setting_not_a_table", place=place)
        case "missing":
            return Notice("setting_missing", place=place)
    return f"{place}: {error['msg']}."
