"""Puts a passage's place into the reader's language. It is stored as the model reads it."""

import re

from django import template
from django.utils.translation import gettext, gettext_noop

POSITIONS = {
    gettext_noop("p. %(number)s"),
    gettext_noop("slide %(number)s"),
    gettext_noop("slide %(number)s, hidden"),
    gettext_noop("row %(number)s"),
    gettext_noop("rows %(number)s"),
    gettext_noop("line %(number)s"),
    gettext_noop("lines %(number)s"),
}

register = template.Library()


@register.filter
def place_name(place: str) -> str:
    """A heading is the document's own words, and stays."""
    if found := re.search("[0-9]+(-[0-9]+)?", place):
        wording = f"{place[: found.start()]}%(number)s{place[found.end() :]}"
        if wording in POSITIONS:
            return gettext(wording) % {"number": found[0]}
    return place
