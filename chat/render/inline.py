"""Reads the few things that chat answers mean differently from CommonMark.

Formulas, bare addresses, citations, names of files, footnote marks, operators and HTML tags are
swapped for numbered placeholders before the parser sees them, and put back into its output. One
that lands in code gets its source back.
"""

import re
import secrets
from collections.abc import Callable, Container
from html import escape, unescape

from chat.agent.citations import MARKER
from chat.render.addresses import ADDRESS, link_address
from chat.render.files import DESTINATION, LinkedFile
from chat.render.maths import FORMULA, render_formula
from chat.render.references import Resolver
from chat.render.stars import MAY_BE_OPERATOR, Stars
from chat.render.tables import hide_bars_in_code

NOTE = r"\[\^([\w.-]{1,40})\]"

_MAY_BE_SPECIAL = re.compile(rf"[$\\<~]|://|www\.|\]:|\[\^|[eE] ?[:：]|{MAY_BE_OPERATOR}")
_SPECIAL = rf"""(?mx)
      (?P<keep>
          ^[ \t>]*+(?:[-+*][ ]|\d+[.)][ ])?(?P<fence>`{{3,}}+(?!.*`)|~{{3,}}+)
              (?s:.*?)(?:\n[ \t>]*+(?P=fence)[`~ ]*$|\Z)
        | (?<!`)(?P<ticks>`{{1,2}})[^`\n]+(?P=ticks)
        | \]\((?:<[^<>\n]*>|(?:[^\s()]|\([^\s()]*\))*+)  # where a link leads
        | ^[ ]*\[(?!\^)[^\[\]\n]+\]:[ ]*<?(?:https?|mailto):\S+
        | <(?:https?:|mailto:|[\w.+-]+@)[^\s<>]+>
      )
    | (?P<citation>{MARKER})
    | (?P<formula>{FORMULA})
    | (?P<escape>\\.)
    | (?P<address>{ADDRESS})
    | (?P<note>(?!^{NOTE}:){NOTE}(?!\((?:https?|mailto):))
    | (?P<stars>\*++)
    | (?P<br><(?i:br)[ ]?/?>)
    | (?P<literal>
          <(?=[A-Za-z/!?])                              # an HTML block would swallow what follows
        | (?<!~)~(?!~)                                  # 20~25 is a range, not a strikethrough
        | ^\[(?=[^\[\]\n]+\]:)                          # "[1]: a book" would vanish as a definition
      )
"""
# Unicode reserves these two non-characters for internal use, and the splitter removes them.
_PLACEHOLDER = re.compile("\ufdd0([0-9]{1,9})\ufdd1")
_CONTEXT = re.compile(rf"<code.*?</code>|<a .*?</a>|<[^>]*>|{_PLACEHOLDER.pattern}", re.DOTALL)
_IN_LINK = re.compile(rf"<code.*?</code>|<[^>]*>|{_PLACEHOLDER.pattern}", re.DOTALL)
# A reference outlasts the sanitiser as this. An answer that could spell it could put it in a tag.
_SECRET = secrets.token_hex(8)
_REFERENCE = re.compile(f"\ufdd0{_SECRET}([0-9]+)\ufdd1")
_IMAGE = re.compile(r'<img src="([^"]*)" alt="([^"]*)"[^>]*>')
_FILE_NAME = re.compile("(?P<file>.*)")
_HIDDEN_ADDRESS = re.compile(
    "%EF%B7%90([0-9]{1,9})%EF%B7%91"
)  # as the parser encodes a placeholder
_LINK = re.compile(r'<a href="([^"]*)">((?:(?!<a ).)*?)</a>', re.DOTALL)
# As browsers read it, and urlsplit does not: any number of slashes may follow the scheme.
_HOST = re.compile(r"https?:/*+(?:[^/?#]*@)?([^/?#]+)", re.IGNORECASE)


class Placeholders:
    """Hides parts of one block's source from the parser, and puts them back into its HTML."""

    def __init__(self, notes: Container[str] = (), resolver: Resolver | None = None) -> None:
        self._notes = notes  # the labels of the footnotes that the answer has
        self._resolver = resolver
        self._references: list[Callable[[Resolver], str]] = []
        self._files: dict[int, LinkedFile] = {}  # by the number of the placeholder
        self._matches: list[re.Match[str]] = []
        self._stars = Stars()

    def hide(self, source: str) -> str:
        # Most text needs none, so the long pattern is compiled only once it is wanted.
        if _MAY_BE_SPECIAL.search(source):
            source = re.sub(_SPECIAL, self._hide_if_special, source)
        if self._resolver and "](" in source:
            source = DESTINATION.sub(self._hide_if_file, source)
        return hide_bars_in_code(source, self._hide)

    def restore(self, html: str) -> str:
        """Put everything back, and turn remote images into links so that none loads by itself."""
        has_any = self._files or "\ufdd0" in html or "<img" in html
        return _CONTEXT.sub(self._restore, html) if has_any else html

    def resolve(self, html: str) -> str:
        """Put the references into HTML that has been restored and sanitised."""
        if not (self._references and (resolver := self._resolver)):
            return html
        return _REFERENCE.sub(lambda found: self._references[int(found[1])](resolver), html)

    def _hide_if_special(self, match: re.Match[str]) -> str:
        if match["stars"]:
            is_special = self._stars.is_operator(match)
        elif match["note"]:
            is_special = match[0][2:-1].lower() in self._notes
        elif match["citation"]:
            is_special = self._resolver is not None
        else:
            is_special = match.lastgroup not in ("keep", "escape")
        return self._hide(match) if is_special else match[0]

    def _hide_if_file(self, destination: re.Match[str]) -> str:
        written = _PLACEHOLDER.sub(self._as_written, destination[0])
        file = self._resolver and self._resolver.find_file(written)
        if not (file and (name := _FILE_NAME.fullmatch(written))):
            return destination[0]
        self._files[len(self._matches)] = file
        return self._hide(name)

    def _hide(self, match: re.Match[str]) -> str:
        self._matches.append(match)
        return f"\ufdd0{len(self._matches) - 1}\ufdd1"

    def _restore(self, context: re.Match[str]) -> str:
        html = context[0]
        if context[1]:
            return self._render(context)
        if html.startswith("<a "):
            html = _IMAGE.sub(lambda image: self._image(image, in_link=True), html)
            html = _LINK.sub(self._link, self._with_citations_after(html))
        else:
            html = _IMAGE.sub(lambda image: self._image(image, in_link=False), html)
        return _PLACEHOLDER.sub(self._source, html)

    def _image(self, image: re.Match[str], in_link: bool) -> str:
        if not (file := self._file_at(image[1])):
            return (image[2] or image[1]) if in_link else _link_image(image)
        description = _PLACEHOLDER.sub(self._as_written, unescape(image[2]))
        return self._refer(lambda _: file.image(description, in_link))

    def _link(self, link: re.Match[str]) -> str:
        if not (file := self._file_at(link[1])):
            return link[0]
        opening, closing = self._refer(lambda _: file.opening_tag()), self._refer(lambda _: "</a>")
        return opening + (link[2] or escape(file.name)) + closing

    def _file_at(self, address: str) -> LinkedFile | None:
        hidden = _HIDDEN_ADDRESS.fullmatch(address)
        return self._files.get(int(hidden[1])) if hidden else None

    def _with_citations_after(self, link: str) -> str:
        """A link cannot hold another."""
        citations = []

        def take_out(found: re.Match[str]) -> str:
            if not (found[1] and (hidden := self._find(found)) and hidden.lastgroup == "citation"):
                return found[0]
            citations.append(self._cite(hidden[0]))
            return ""

        return _IN_LINK.sub(take_out, link) + "".join(citations)

    def _cite(self, marker: str) -> str:
        return self._refer(lambda resolver: resolver.resolve(marker))

    def _refer(self, write: Callable[[Resolver], str]) -> str:
        self._references.append(write)
        return f"\ufdd0{_SECRET}{len(self._references) - 1}\ufdd1"

    def _find(self, placeholder: re.Match[str]) -> re.Match[str] | None:
        index = int(placeholder[1])  # character references can spell one that was never issued
        return self._matches[index] if index < len(self._matches) else None

    def _source(self, placeholder: re.Match[str]) -> str:
        return escape(self._as_written(placeholder))

    def _as_written(self, placeholder: re.Match[str]) -> str:
        match = self._find(placeholder)
        return match[0] if match else ""

    def _render(self, placeholder: re.Match[str]) -> str:
        if not (hidden := self._find(placeholder)):
            return ""
        match hidden.lastgroup:
            case "formula":
                return render_formula(hidden[0])
            case "address":
                return link_address(hidden)
            case "note":
                return f"<sup>{note_button(hidden[0][2:-1])}</sup>"
            case "citation":
                return self._cite(hidden[0])
            case "br":
                return "<br>"
        return escape(hidden[0])


def note_button(label: str) -> str:
    """The page pairs a mark with its note by the label, as ids would recur in the next answer."""
    return f'<button type="button">{escape(label)}</button>'


def _link_image(image: re.Match[str]) -> str:
    """Name the host that a click would ask, whatever the description claims."""
    host = _HOST.match(unescape(image[1]))
    label = escape(host[1]) if host else image[1]
    if image[2]:
        label = f"<bdi>{image[2]}</bdi> ({label})" if host else image[2]
    return f'<a class="image" href="{image[1]}">{label}</a>'
