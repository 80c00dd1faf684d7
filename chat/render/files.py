"""Finds the file that a link or an image in an answer names, however a model has spelled it."""

import re
from collections.abc import Iterator
from html import escape, unescape
from typing import NamedTuple
from urllib.parse import unquote

# Where a link leads. CommonMark allows no bare space there, but models write a name as it is.
DESTINATION = re.compile(r"(?<=\]\()(?:<[^<>\n]*+>)?+(?:[^()\n]|\([^()\n]*+\))*+(?=\))")
_NOT_A_WEB_LINK = re.compile(r"\]\((?!https?://)")
_LONGEST = 2_000
_TITLE = re.compile(r""" (?:"[^"]*+"|'[^']*+')$""")
_ESCAPED = re.compile(r"\\([!-/:-@\[-`{-~])")
_MADE_UP_SCHEME = re.compile(r"^(?:sandbox|attachment|file):/*+")
_WEB_ADDRESS = re.compile(r"//|[A-Za-z][A-Za-z0-9+.-]*+:")


class LinkedFile(NamedTuple):
    name: str
    address: str
    picture: str = ""  # the address of what a browser can show of it

    def opening_tag(self) -> str:
        return f'<a href="{escape(self.address)}" download>'

    def image(self, description: str, in_link: bool) -> str:
        """The HTML for `![description](name)`, which is a link for what is no picture."""
        html = escape(description or self.name)
        if not self.picture:
            return html if in_link else f"{self.opening_tag()}{html}</a>"
        html = f'<img src="{escape(self.picture)}" alt="{html}">'
        return html if in_link else f'<a href="{escape(self.picture)}" target="_blank">{html}</a>'


def may_name_files(text: str) -> bool:
    return _NOT_A_WEB_LINK.search(text) is not None


def names_in(destination: str) -> Iterator[str]:
    """The names that it may stand for, the most literal first."""
    if len(destination) > _LONGEST:
        return
    written = _TITLE.sub("", destination.strip()).rstrip().removeprefix("<").removesuffix(">")
    for path in dict.fromkeys([written, unquote(unescape(_ESCAPED.sub(r"\1", written)))]):
        yield path
        # A file is kept without its folder, which models make up anyway: most often /mnt/data.
        if not _WEB_ADDRESS.match(local := _MADE_UP_SCHEME.sub("", path)):
            yield local.rpartition("/")[2]
