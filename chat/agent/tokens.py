"""Estimates tokens without a tokenizer, and shortens a tool's result to a number of them.

DeepSeek's figures: 0.3 tokens for an English character and 0.6 for a Chinese one.
https://api-docs.deepseek.com/quick_start/token_usage
"""

import math
from dataclasses import replace

from chat.agent.events import ToolResult

READ_RESULT = "read_result"
SHORTEST = 60  # tokens, to which an old result is clipped
_DIGITS_AS_ZEROS = bytes(ord("0" if byte in b"0123456789" else " ") for byte in range(256))


def count_tokens(text: str) -> int:
    # In UTF-8 a Chinese character takes two bytes more than an English one.
    extra_bytes = 0 if text.isascii() else len(text.encode(errors="replace")) - len(text)
    return math.ceil(0.3 * len(text) + 0.15 * extra_bytes)


def number_tokens(text: str) -> int:
    """What `count_tokens` misses in a table, of which it may count less than half.

    A tokenizer joins neither a number nor the separator after it to anything else.
    """
    return text.encode(errors="replace").translate(_DIGITS_AS_ZEROS).count(b"0 ") * 3 // 2


def tokens_with_numbers(text: str) -> int:
    return count_tokens(text) + number_tokens(text)


def head_length(text: str, tokens: int) -> int:
    """How many characters from the start of `text` come to at most `tokens`."""
    length = min(len(text), int(tokens / 0.3))
    while (found := count_tokens(text[:length])) > tokens:
        length = length * tokens // found
    return length


def result_share(tokens: int, calls: int) -> int:
    """What each result of a reply may have, if one alone may have `tokens`."""
    return tokens * 2 // max(calls, 2)


def clip(result: ToolResult, tokens: int, can_read_on: bool) -> ToolResult:
    """Keep the head and the tail, and say between them what is missing. The stored one is whole."""
    text, tokens = result.content, max(tokens, SHORTEST)
    if len(text) <= tokens or count_tokens(text[: tokens * 4]) <= tokens:
        return result
    head = head_length(text, tokens * 2 // 3)
    tail = head_length(text[: -tokens * 2 : -1], tokens // 4)
    note = f"{len(text) - head - tail} of {len(text)} characters are left out here."
    if can_read_on:
        note += f' {READ_RESULT}(call_id="{result.id}", start={head}) reads on.'
    return replace(result, content=f"{text[:head]}\n[{note}]\n{text[len(text) - tail :]}")
