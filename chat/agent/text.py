"""Makes text from a model, tool or user safe to store.

PostgreSQL refuses NUL, and half of a surrogate pair cannot be encoded. Models produce both.
"""


def repair_text(text: str) -> str:
    """Join surrogate pairs, and put U+FFFD in place of NUL and of lone halves."""
    if not text.isascii():
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text.replace("\0", "\ufffd")
