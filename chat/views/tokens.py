"""Issues API tokens: the form that the account page, the admin and the command share.

One showing of the form makes one token, however often it is sent. A browser drops the answer to
the first click of two, so the second has to show the same token. It is therefore derived from
the form's ticket, which the server does not keep.
"""

from base64 import urlsafe_b64encode
from datetime import timedelta
from typing import Any

from django import forms
from django.http import HttpRequest
from django.urls import reverse
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext_lazy as _

from chat.calls.providers import choose
from chat.models import Agent, ApiToken
from chat.models.token import PREFIX, digest

MADE = "agentsite.tokens_made"
MAX_DAYS = 3650


class TokenForm(forms.Form):
    name = forms.CharField(
        label=_("Name"),
        required=False,
        max_length=60,
        widget=forms.TextInput({"autocomplete": "off"}),
    )
    days = forms.IntegerField(
        label=_("Days until it expires"),
        required=False,
        min_value=1,
        max_value=MAX_DAYS,
        widget=forms.NumberInput({"placeholder": _("Never")}),
    )
    agents = forms.ModelMultipleChoiceField(
        Agent.objects.none(),
        label=_("Limit it to agents"),
        required=False,
        to_field_name="name",
        widget=forms.CheckboxSelectMultiple,
        help_text=_("It then works only on /v1/, and only with these agents."),
        error_messages={
            "invalid_choice": _("The agent “%(value)s” does not exist, or is not shared.")
        },
    )

    def __init__(self, user: Any, data: Any = None) -> None:
        super().__init__(data, label_suffix="")
        self.user = user
        agents: Any = self.fields["agents"]
        agents.queryset = Agent.objects.usable_by(user)
        agents.label_from_instance = lambda agent: agent.name

    def clean_name(self) -> str:
        name = " ".join(self.cleaned_data["name"].split())
        if not name.isprintable():
            raise forms.ValidationError(_("A name cannot hold control characters."))
        return name

    def terms(self) -> dict[str, Any]:
        """What `ApiToken.objects.issue` takes beside the user."""
        name, days, agents = (self.cleaned_data[each] for each in ("name", "days", "agents"))
        expires_at = timezone.now() + timedelta(days=days) if days else None
        return {"name": name, "expires_at": expires_at, "agents": list(agents)}

    def issue_once(self, request: HttpRequest, ticket: str) -> None:
        token, made = _derived(request, ticket), request.session.get(MADE, [])
        if digest(token) not in made:
            ApiToken.objects.store(self.user, token, **self.terms())
            request.session[MADE] = [*made, digest(token)]


def new_token_context(request: HttpRequest, ticket: str) -> dict[str, Any]:
    """What `chat/new_token.html` shows. It is empty if the token has been revoked since."""
    token = _derived(request, ticket)
    if (row := ApiToken.objects.filter(digest=digest(token)).first()) is None:
        return {}
    agent = row.agents.first()
    return {
        "new_token": token,
        "base_url": request.build_absolute_uri(reverse("chat:home") + "v1"),
        "example_model": f"agent:{agent.name}" if agent else choose().model_name,
    }


def _derived(request: HttpRequest, ticket: str) -> str:
    seed = salted_hmac(__name__, f"{request.session.session_key} {ticket}", algorithm="sha256")
    return PREFIX + urlsafe_b64encode(seed.digest()).decode().rstrip("=")
