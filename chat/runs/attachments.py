"""Decides which of a new question's files are pasted, and which the model is to search.

The decision is stored in the file's label, with the text that stands for the file.
"""

import json
from collections.abc import Sequence
from dataclasses import replace

from chat.agent.files import Label, ReadFile
from chat.agent.sources import READ_DOCUMENT, SEARCH_DOCUMENTS
from chat.agent.tokens import head_length, tokens_with_numbers
from chat.files.file import PASTED

BEGINNING_TOKENS = 600  # for all the files of a question, and at most half of it for one


def labels_for(files: Sequence[ReadFile]) -> list[Label]:
    """What is past the limit for pasting is described, whatever the window."""
    return [
        _described(file, len(files)) if len(file.text) > PASTED.characters else file.label
        for file in files
    ]


def make_room(files: Sequence[ReadFile], tokens: int) -> list[Label]:
    """Describe the largest of them, until that saves `tokens` or no more can be saved."""
    labels = [file.label for file in files]
    sizes = {place: tokens_with_numbers(file.text) for place, file in enumerate(files)}
    for place in sorted(sizes, key=lambda place: -sizes[place]):
        if tokens <= 0 or labels[place].description:
            continue
        label = _described(files[place], len(files))
        if (saved := sizes[place] - tokens_with_numbers(label.description)) > 0:
            labels[place], tokens = label, tokens - saved
    return labels


def _described(file: ReadFile, count: int) -> Label:
    if file.label.description:
        return file.label
    text, name = file.text, json.dumps(file.label.name, ensure_ascii=False)
    beginning = text[: head_length(text, BEGINNING_TOKENS // max(count, 2))]
    if (line_end := beginning.rfind("\n")) > len(beginning) // 2:
        beginning = beginning[:line_end]  # or half a number would pass for a whole one
    lines = text.count("\n") + 1
    description = (
        f"<file name={name}>\n{beginning}\n</file>\n"
        f"[That is only the beginning of {name}, which is too large to show: {len(text):,} "
        f"characters in {lines:,} lines. Use {SEARCH_DOCUMENTS} to find things in it, and "
        f"{READ_DOCUMENT} to read on.]"
    )
    return replace(file.label, description=description)
