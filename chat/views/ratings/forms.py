"""The form for a stored case. It has no field for a Python function, which only a file may name."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from chat.models import Case
from chat.models.agent import MAX_PROMPT_LENGTH, validate_tools
from chat.views.agents.forms import Text


class Area(Text):
    def __init__(self, rows: int = 2, required: bool = False, **options: Any) -> None:
        widget = forms.Textarea({"rows": rows, "dir": "auto"})
        super().__init__(required=required, widget=widget, max_length=MAX_PROMPT_LENGTH, **options)


class Lines(Area):
    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> Any:
        lines = (line.strip() for line in super().clean(value).split("\n"))
        return list(dict.fromkeys(filter(None, lines)))


class ToolNames(Lines):
    def clean(self, value: Any) -> list[str]:
        names: list[str] = super().clean(value)
        validate_tools(names)
        return names


class Results(Lines):
    def prepare_value(self, value: Any) -> Any:
        if isinstance(value, dict):
            return "\n".join(f"{name} = {text}" for name, text in value.items())
        return value

    def clean(self, value: Any) -> dict[str, str]:
        results = {}
        for line in super().clean(value):
            name, equals, text = (part.strip() for part in line.partition("="))
            if not equals or name in results:
                raise forms.ValidationError(_("Write each tool once, as: name = result"))
            results[name] = text
        validate_tools(list(results))
        return results


class CaseForm(forms.Form):
    name = Text(label=_("name"), max_length=200)
    question = Area(3, required=True, label=_("question"))
    rubric = Area(
        3, label=_("rubric"), help_text=_("What a judge model should find true of the answer.")
    )
    calls = ToolNames(label=_("Tools that it calls"), help_text=_("One on each line."))
    not_calls = ToolNames(label=_("Tools that it does not call"), help_text=_("One on each line."))
    contains = Lines(label=_("Text that the answer has"), help_text=_("One on each line."))
    not_contains = Lines(label=_("Text that the answer lacks"), help_text=_("One on each line."))
    results = Results(
        label=_("What tools return"),
        help_text=_("One on each line, as in: refund = Refunded $5. These tools do not run."),
    )

    def __init__(self, case: Case, data: Any = None) -> None:
        super().__init__(data, initial={name: getattr(case, name) for name in self.base_fields})
        self.case = case
        if case.rating_id:
            del self.fields["question"]

    def clean(self) -> None:
        if self.errors:
            return
        vars(case := self.case).update(self.cleaned_data)
        if not case.can_fail:
            self.add_error(None, _("Give the case a rubric, or a tool or a text to check."))
        if both := set(case.calls) & set(case.not_calls):
            why = _("“%(name)s” is in both lists, so the case could never pass.")
            self.add_error("not_calls", why % {"name": min(both)})
