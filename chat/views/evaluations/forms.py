"""What an agent's owner chooses for an evaluation."""

from collections.abc import Mapping
from typing import Any
from uuid import uuid4

from django import forms
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from chat.calls.providers import choose
from chat.models import Agent
from chat.views.composer.picker import picker_context

REPEATS = (1, 2, 3, 5, 10)


class EvaluationForm(forms.Form):
    """The editor sends it together with a draft."""

    judge_model = forms.CharField(
        label=_("judge model"), required=False, max_length=300, widget=forms.Select
    )
    repeat = forms.TypedChoiceField(
        label=_("repeats"), coerce=int, choices=[(times, times) for times in REPEATS]
    )
    ticket = forms.UUIDField(widget=forms.HiddenInput)

    def __init__(self, agent: Agent, data: Mapping[str, Any] | None = None) -> None:
        models = _models()
        last = agent.evaluations.filter(suite="", owner=agent.owner_id)
        initial = last.values("judge_model", "repeat").first() or {"judge_model": models[0][0]}
        super().__init__(data, initial={**initial, "ticket": uuid4()})
        choices = {"": gettext("No judge"), **dict(models)}
        chosen = self["judge_model"].value() or ""
        choices.setdefault(chosen, chosen)
        self.fields["judge_model"].widget.choices = list(choices.items())


class VersionForm(EvaluationForm):
    version = forms.TypedChoiceField(label=_("version"), coerce=int)

    def __init__(self, agent: Agent, data: Mapping[str, Any] | None = None) -> None:
        super().__init__(agent, data)
        field: Any = self.fields["version"]
        field.choices = [
            (each.number, str(each)) for each in agent.versions.only("agent", "number")
        ]


def _models() -> list[tuple[str, str]]:
    """As the model picker has them, with the default first."""
    context = picker_context(choose())
    default = context["groups"][0][0], [context["current"]]
    return [
        (choice.value or f"{provider.name}:", choice.label)
        for provider, choices in (default, *context["groups"])
        for choice in choices
    ]
