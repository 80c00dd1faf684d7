"""What the setup pages' forms share. `chat.conf` judges the values, and none shows a key again."""

import re
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from chat.conf.editing import Refused
from chat.providers.listing import MAX_NAME_LENGTH
from chat.views.notices import translated

MAX_LENGTH = 4000
CHANGED_MEANWHILE = _(
    "This was changed after you opened the page. Its address is now %(address)s. "
    "Check the form, and save again."
)
NAME_TAKEN = _("This name is taken. Choose another, or edit the one that has it.")
VERBATIM = {"autocomplete": "off", "autocapitalize": "none", "spellcheck": "false"}


def text_field(label: Any, max_length: int = MAX_NAME_LENGTH, **options: Any) -> forms.CharField:
    widget = forms.TextInput(VERBATIM | options.pop("attrs", {}))
    return forms.CharField(label=label, max_length=max_length, widget=widget, **options)


def key_field(**options: Any) -> forms.CharField:
    # Otherwise a browser fills in the password that it has saved for this site.
    widget = forms.PasswordInput({"autocomplete": "new-password"})
    return forms.CharField(label=_("API key"), max_length=MAX_LENGTH, widget=widget, **options)


class SettingsForm(forms.Form):
    data: dict[str, Any]

    def write(self, **values: Any) -> None:
        raise NotImplementedError

    def save(self) -> bool:
        """Whether it was saved. If not, the form has the errors, and no secret to show."""
        self.data = self.data.copy()
        if self.is_valid():
            try:
                self.write(**self.cleaned_data)
            except Refused as refusal:
                field = "key" if refusal.field == "headers" else refusal.field
                self.add_error(field if field in self.fields else None, translated(str(refusal)))
            except forms.ValidationError as error:
                self.add_error(None, error)
        if self.errors:
            self.clear_secrets()
        return not self.errors

    def clear_secrets(self) -> None:
        """A key's own field never shows its value, but an address can hold a key too."""
        if re.search("[@?#]", self.data.get("address", "")):
            self.data["address"] = ""

    def refuse_if_stale(self, address: str) -> None:
        """A key that was pasted for the address on the page must not go to a newer one."""
        if self.cleaned_data["shown"] != self.initial["shown"]:
            for name, value in self.initial.items():
                self.data[name] = value
            raise forms.ValidationError(CHANGED_MEANWHILE % {"address": address})
