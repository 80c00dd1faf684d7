"""What the sidebar sends: its own state, the conversations that are chosen, and names."""

import re
from typing import Any
from uuid import UUID

from django import forms
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from chat.models.folder import NAME_LENGTH
from chat.views.sidebar.lists import ARCHIVE, PINNED, RECENT, Shown

MAX_CHOSEN = 5000
BAD_TITLE = gettext_lazy("Not renamed: a title needs 1 to 200 characters of text.")
BAD_NAME = gettext_lazy("A folder's name needs 1 to 200 characters of text.")


class LineField(forms.CharField):
    """One message serves for whatever is wrong with it."""

    def __init__(self, message: Any, max_length: int) -> None:
        faults = ("required", "max_length", "null_characters_not_allowed")
        super().__init__(max_length=max_length, error_messages=dict.fromkeys(faults, message))

    def to_python(self, value: Any) -> str:
        return " ".join((super().to_python(value) or "").split())


class ShownForm(forms.Form):
    """The page's open lists, as "recent:80 archive:40". Anything else in it is passed over."""

    shown = forms.Field(required=False)

    def clean_shown(self) -> Shown | None:
        words = (self.cleaned_data["shown"] or "").split()
        pairs = (re.fullmatch(r"(.+):([0-9]{1,9})", s) for s in words)
        return {pair[1]: int(pair[2]) for pair in pairs if pair} or None


class PageForm(ShownForm):
    """A list, the last row that the page has of it, and the conversation that it shows."""

    current = forms.UUIDField(required=False)
    list = forms.CharField(required=False)
    time = forms.DateTimeField(required=False)
    id = forms.UUIDField(required=False)

    def clean_list(self) -> str:
        name: str = self.cleaned_data["list"]
        return name if name in ("", PINNED, RECENT, ARCHIVE) else str(forms.UUIDField().clean(name))


class RenameForm(forms.Form):
    title = LineField(BAD_TITLE, 200)


class NameForm(forms.Form):
    name = LineField(BAD_NAME, NAME_LENGTH)


class FolderForm(forms.Form):
    folder = forms.UUIDField(required=False)


class ChosenForm(forms.Form):
    """The ids are one field, as Django takes only 1,000 fields."""

    ids = forms.CharField()

    def clean_ids(self) -> list[UUID]:
        if len(ids := self.cleaned_data["ids"].split()) > MAX_CHOSEN:
            why = _("Select up to %(count)d conversations at a time.")
            raise forms.ValidationError(why % {"count": MAX_CHOSEN})
        return list(map(forms.UUIDField().clean, ids))


def valid(form: forms.Form) -> dict[str, Any]:
    """Its values. Raises the first of its errors."""
    if not form.is_valid():
        raise next(iter(form.errors.as_data().values()))[0]
    return form.cleaned_data
