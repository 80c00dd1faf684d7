"""Reads the few things that chat answers mean differently from CommonMark.

Formulas, bare addresses, lone tildes and HTML tags are swapped for numbered placeholders before
the parser sees them, and put back into its output. One that lands in code gets its source back.
"""

import re
from html import escape, unescape

from chat.render.maths import FORMULA, render_formula

_MAY_BE_SPECIAL = re.compile(r"[$\\<~]|://|www\.|\]:")
_SPECIAL = rf"""(?mx)
      (?P<keep>
          ^[ \t>]*+(?:[-+*][ ]|\d+[.)][ ])?(?P<fence>`{{3,}}+(?!.*`)|~{{3,}}+)
              (?s:.*?)(?:\n[ \t>]*+(?P=fence)[`~ ]*$|\Z)
        | (?<!`)(?P<ticks>`{{1,2}})[^`\n]+(?P=ticks)
        | \]\((?:<[^<>\n]*>|(?:[^\s()]|\([^\s()]*\))*+)  # where a link leads
        | ^[ ]*\[[^\[\]\n]+\]:[ ]*<?(?:https?|mailto):\S+
        | <(?:https?:|mailto:|[\w.+-]+@)[^\s<>]+>
      )
    | (?P<formula>{FORMULA})
    | (?P<escape>\\.)
    | (?P<address>
          (?<![A-Za-z0-9])(?:https?://|www\.)
          (?:
              (?:(?!\*\*)[-_.~:?@!$&*+,;%])*+           # these cannot end it
              (?:[^\W_]|[/=\#]|\([-\w.,%]*\))
          )++
      )
    | (?P<br><(?i:br)[ ]?/?>)
    | (?P<literal>
          <(?=[A-Za-z/!?])                              # an HTML block would swallow what follows
        | (?<!~)~(?!~)                                  # 20~25 is a range, not a strikethrough
        | ^\[(?=[^\[\]\n]+\]:)                          # "[^1]: note" would vanish as a definition
      )
"""
# Unicode reserves these two non-characters for internal use, and the splitter removes them.
_PLACEHOLDER = re.compile("\ufdd0([0-9]{1,9})\ufdd1")
_CONTEXT = re.compile(rf"<code.*?</code>|<a .*?</a>|<[^>]*>|{_PLACEHOLDER.pattern}", re.DOTALL)
_IMAGE = re.compile(r'<img src="([^"]*)" alt="([^"]*)"[^>]*>')
# As browsers read it, and urlsplit does not: any number of slashes may follow the scheme.
_HOST = re.compile(r"https?:/*+(?:[^/?#]*@)?([^/?#]+)", re.IGNORECASE)
# Chinese puts no space after an address, so it ends there unless a path or a query goes on.
_RUN_ON = r"(?<=[A-Za-z0-9])[\u3040-\u9fff]"


class Placeholders:
    """Hides parts of one block's source from the parser, and puts them back into its HTML."""

    def __init__(self) -> None:
        self._matches: list[re.Match[str]] = []

    def hide(self, source: str) -> str:
        # Most text needs none, so the long pattern is compiled only once it is wanted.
        return re.sub(_SPECIAL, self._hide, source) if _MAY_BE_SPECIAL.search(source) else source

    def restore(self, html: str) -> str:
        """Put everything back, and turn images into links so that none loads by itself."""
        return _CONTEXT.sub(self._restore, html) if "\ufdd0" in html or "<img" in html else html

    def _hide(self, match: re.Match[str]) -> str:
        if match.lastgroup in ("keep", "escape"):
            return match[0]
        self._matches.append(match)
        return f"\ufdd0{len(self._matches) - 1}\ufdd1"

    def _restore(self, context: re.Match[str]) -> str:
        html = context[0]
        if context[1]:
            return self._render(context)
        if html.startswith("<a "):
            html = _IMAGE.sub(lambda image: image[2] or image[1], html)
        else:
            html = _IMAGE.sub(_link_image, html)
        return _PLACEHOLDER.sub(self._source, html)

    def _find(self, placeholder: re.Match[str]) -> re.Match[str] | None:
        index = int(placeholder[1])  # character references can spell one that was never issued
        return self._matches[index] if index < len(self._matches) else None

    def _source(self, placeholder: re.Match[str]) -> str:
        match = self._find(placeholder)
        return escape(match[0]) if match else ""

    def _render(self, placeholder: re.Match[str]) -> str:
        match = self._find(placeholder)
        if match and match["formula"]:
            return render_formula(match[0])
        if match and match["address"]:
            return _link_address(match[0])
        return "<br>" if match and match["br"] else self._source(placeholder)


def _link_image(image: re.Match[str]) -> str:
    """Name the host that a click would ask, whatever the description claims."""
    host = _HOST.match(unescape(image[1]))
    label = escape(host[1]) if host else image[1]
    if image[2]:
        label = f"<bdi>{image[2]}</bdi> ({label})" if host else image[2]
    return f'<a class="image" href="{image[1]}">{label}</a>'


def _link_address(text: str) -> str:
    run_on = re.compile(_RUN_ON).search(text, text.rfind("/") + 1)
    address = text[: run_on.start()] if run_on else text
    href = f"https://{address}" if address.startswith("www.") else address
    return f'<a href="{escape(href)}">{escape(address)}</a>{escape(text[len(address) :])}'
