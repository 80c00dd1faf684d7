"""Rewrites as text the superscripts and subscripts that anydoc would drop from an EPUB."""

import re

from chat.agent.notices import Notice
from chat.files.office.package import Package
from chat.files.typography import shifted

# Not parsed as XML, which would lose the entities of HTML that some books use.
_SHIFTED_TEXT = re.compile(r"<su([pb])\b[^<>]*>(?:<[a-z][^<>]*>)*+([^<>]+)")
_SHIFTING_STYLE = re.compile(rb"vertical-align:\s*su[pb]")


def prepare(package: Package) -> None:
    if any(
        _SHIFTING_STYLE.search(package.read(name)) for name in package.names(r"\.(css|x?html)$")
    ):
        package.notes.append(Notice("superscripts_unmarked"))
    for name in package.names(r"(?i)\.(x?html?|xml)$"):
        text = package.read(name).decode(errors="surrogateescape")
        package.write(name, _SHIFTED_TEXT.sub(_spell_out, text).encode(errors="surrogateescape"))


def _spell_out(found: re.Match[str]) -> str:
    return found[0].removesuffix(found[2]) + shifted(found[2], found[1] == "p")
