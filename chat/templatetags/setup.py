"""Tags with which other pages lead to the setup pages."""

from typing import Any

from django import template

from chat.agent.notices import Notice
from chat.conf.editing import read_only_reason
from chat.views.setup.provider_forms import KeyForm

# The notices whose cause can be put right on the providers' pages.
ABOUT_SETTINGS = {
    *("key_refused", "unknown_model", "no_endpoint", "not_a_stream", "unreachable"),
    *("agent_model_missing", "provider_not_configured", "set_provider_key", "give_base_url"),
    "how_to_set_a_key",
}

register = template.Library()


@register.simple_tag
def may_set_up(user: Any) -> bool:
    return bool(getattr(user, "is_superuser", False)) and not read_only_reason()


@register.simple_tag
def empty_key_form() -> KeyForm:
    return KeyForm()


@register.filter
def is_about_settings(text: object) -> bool:
    if not isinstance(text, Notice):
        return False
    return text.code in ABOUT_SETTINGS or any(map(is_about_settings, text.parameters.values()))
