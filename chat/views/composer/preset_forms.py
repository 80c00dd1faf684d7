"""What the system prompt's dialog posts."""

from typing import Any

from django import forms
from django.contrib.auth.models import Group
from django.utils.translation import gettext as _

from chat.agent.text import repair_text
from chat.models.users import is_staff
from chat.runs.refusals import Refused, TooLong

MAX_PROMPT_LENGTH = 50_000


def read_prompt(text: str) -> str:
    """A line break counts once, although browsers send it as CRLF."""
    text = text.replace("\r\n", "\n")
    if len(text) > MAX_PROMPT_LENGTH:
        sizes = {"length": f"{len(text):,}", "limit": f"{MAX_PROMPT_LENGTH:,}"}
        raise TooLong(
            _("The system prompt has %(length)s characters; the limit is %(limit)s.") % sizes
        )
    return repair_text(text)


class PresetForm(forms.Form):
    """The prompt comes beside these fields, and so do the composer's switches."""

    action = forms.ChoiceField(
        choices=[(name, name) for name in ("prompt", "apply", "save", "update", "share", "delete")]
    )
    preset = forms.IntegerField(required=False)
    name = forms.CharField(required=False, max_length=60)
    group = forms.ModelChoiceField(Group.objects.all(), required=False)

    def prompt(self) -> str:
        if "system_prompt" not in self.data:
            raise Refused(_("The system prompt was not sent. Reload the page."))
        return read_prompt(self.data["system_prompt"])

    def group_for(self, user: Any) -> Group | None:
        group: Group | None = self.cleaned_data["group"]
        if group and not is_staff(user):
            raise Refused(_("Only staff can share a preset."))
        return group
