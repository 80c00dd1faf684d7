"""Takes the marks out of a model's Markdown, for places that show one line of text."""

import re

from chat.agent.citations import MARKERS

# Code, bold, italics and links. `__init__`, `*args, **kwargs` and `a*b*c` are none of them.
_INLINE = re.compile(
    r"(?<!`)`+(?P<code>[^`]+)`+"
    r"|(?<![A-Za-z0-9*])(\*{1,3})(?![\s*])(?P<stressed>[^*]+)(?<!\s)\2(?![A-Za-z0-9*])"
    r"|\[(?P<linked>[^\[\]]+)\]\(https?:[^\s()]*\)"
)
# The start of a heading or a quotation, a code fence, and a rule, also that of a table.
_OF_LINES = re.compile(r"^(?:#{1,6} |> |```[^`\n]*$|(?=.*---)[ |:-]+$)", re.MULTILINE)


def without_inline_marks(text: str) -> str:
    return _INLINE.sub(
        lambda match: match["code"] or without_inline_marks(match["stressed"] or match["linked"]),
        text,
    )


def plain_answer(text: str) -> str:
    """Good enough for an excerpt: a comment in a block of code loses its # too."""
    return without_inline_marks(_OF_LINES.sub("", MARKERS.sub("", text)))
