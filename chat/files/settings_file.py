"""Reads a file that people edit by hand, such as `.env` or `providers.toml`."""

from pathlib import Path


def read_utf8(path: Path, refusal: type[Exception]) -> str:
    """Raises `refusal` for any other encoding. An `OSError` is the caller's to explain."""
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise refusal(
            f"{path} is not UTF-8 text (Windows PowerShell's > writes UTF-16). Save it as UTF-8."
        )
    return text
