"""The model picker. The page comes with the configured models, and asks here for the rest."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any
from uuid import uuid4

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from chat import conf
from chat.calls.providers import choose, display_name, has_thinking, is_local, thinks_by_default
from chat.models import Conversation
from chat.providers.catalog import Provider
from chat.runtime import runtime
from chat.views.composer.local_state import local_state
from chat.views.http.access import signed_in

# A browser has six connections to a site, so no request may wait long for a slow provider.
WAIT_SECONDS = 0.5

EFFORT_LABELS = {
    "low": _("Low effort"),
    "medium": _("Medium effort"),
    "high": _("High effort"),
    "xhigh": _("Very high effort"),
    "max": _("Maximum effort"),
}


@dataclass(frozen=True, slots=True)
class ModelChoice:
    value: str
    label: str
    has_thinking: bool
    efforts: tuple[str, ...]


@require_safe
@signed_in
@never_cache
async def models(request: HttpRequest) -> HttpResponse:
    """Adds the lists that have come, and has the page ask again for the others."""
    names, current = request.GET.getlist("provider"), request.GET.get("current", "")
    asked = [provider for provider in _with_lists(conf.providers()) if provider.name in names]
    lists = await runtime.model_lists.of(asked, WAIT_SECONDS)
    return await runtime.read(_additions, request, asked, lists, current)


def composer_context(conversation: Conversation) -> dict[str, Any]:
    provider = choose(conversation.model)
    return picker_context(provider) | {
        "ticket": uuid4(),
        "thinking": _thinks(conversation, provider),
        "effort": conversation.effort,
        "effort_labels": EFFORT_LABELS,
        "local": local_state(provider),
        "how_to_set_a_key": conf.how_to_set_a_key(),
    }


def shown_switches(conversation: Conversation) -> dict[str, str]:
    """What the composer posts while the user leaves its switches alone."""
    provider = choose(conversation.model)
    return {
        "model": _choice(provider).value,
        "thinking": "on" if _thinks(conversation, provider) else "off",
        "effort": conversation.effort if conversation.effort in provider.traits.efforts else "",
    }


def picker_context(current: Provider) -> dict[str, Any]:
    providers = conf.providers()
    return {
        "current": _choice(current),
        "groups": [
            (provider, _choices(provider, _shown(provider, current.model_name)))
            for provider in providers
        ],
        "waiting": _with_lists(providers),
    }


def _thinks(conversation: Conversation, provider: Provider) -> bool:
    if conversation.thinking is not None:
        return conversation.thinking
    # Also where this model has no switch, for the next one that is picked.
    return thinks_by_default(provider) or not has_thinking(provider)


def _additions(
    request: HttpRequest, asked: list[Provider], lists: dict[str, list[str]], current: str
) -> HttpResponse:
    groups = []
    for provider in asked:
        shown = _shown(provider, current)
        if added := [model for model in lists.get(provider.name, ()) if model not in shown]:
            groups.append((provider, _choices(provider, added)))
    waiting = [provider for provider in asked if provider.name not in lists]
    context = {"additions": groups, "waiting": waiting, "current": {"value": current}}
    return render(request, "chat/models.html", context)


def _with_lists(providers: list[Provider]) -> list[Provider]:
    return [each for each in providers if each.offers_its_list]


def _shown(provider: Provider, current: str) -> list[str]:
    """The models that the page has from the start."""
    if is_local(provider):
        return [provider.model]
    name, _, model = current.partition(":")
    models = [*provider.named_models, model if name == provider.name else ""]
    return list(dict.fromkeys(filter(None, models)))


def _choices(provider: Provider, models: Iterable[str]) -> list[ModelChoice]:
    return [_choice(replace(provider, model=model)) for model in models]


def _choice(provider: Provider) -> ModelChoice:
    # The local model is always the default, and its name may be a path on the server.
    value = "" if is_local(provider) else provider.model_name
    return ModelChoice(
        value, display_name(provider), has_thinking(provider), provider.traits.efforts
    )
