"""Chooses the provider for a call, and says what is known of it."""

import re
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import replace

from django.utils.translation import gettext as _

from chat import conf
from chat.agent.notices import Notice, joined
from chat.models import Run
from chat.providers.catalog import Provider
from chat.providers.local import LocalServer
from chat.providers.profiles import PROFILES
from chat.runtime import runtime

# Ollama writes `model:tag`, and one of its models has the name of a provider.
_OLLAMA_MISTRAL = re.compile(r"mistral:(latest|instruct|text|v?\d)")


def is_local(provider: Provider) -> bool:
    return provider.profile.name == "local"


def choose(model: str = "") -> Provider:
    """The provider for `provider:model`, or the default one for a bare name or for none.

    The default model stands in for one whose provider is not configured any more.
    """
    providers = conf.providers()
    provider = providers[0]
    if name := provider_named(model, providers):
        chosen = next((other for other in providers if other.name == name), None)
        model = model.removeprefix(f"{name}:") if chosen else ""
        provider = chosen if chosen and (model or chosen.model) else provider
    # Only the settings may name a local model: naming one downloads it.
    return provider if is_local(provider) or not model else replace(provider, model=model)


def provider_named(model: str, providers: list[Provider]) -> str:
    """What comes before the colon, if that is or was a provider and not part of a bare name."""
    name, colon = model.partition(":")[:2]
    if not colon or "/" in name or _OLLAMA_MISTRAL.match(model):
        return ""
    if name in PROFILES or any(provider.name == name for provider in providers):
        return name
    # A run always stores its provider's name, so it knows those that have left the file.
    is_known = name in conf.provider_entries()
    return name if is_known or Run.objects.filter(model=model).exists() else ""


def missing_provider(model: str) -> str:
    """The provider that `model` names, if that one is not configured."""
    providers = conf.providers()
    name = provider_named(model, providers)
    return "" if any(provider.name == name for provider in providers) else name


def how_to_configure(name: str) -> str:
    provider = conf.known_providers().get(name)
    if name == "local":
        return Notice("choose_local_provider")
    if provider and provider.base_url and provider.profile.key_name:
        return Notice("set_provider_key", key=provider.profile.key_name, place=conf.key_place())
    return Notice("give_base_url", name=name, file=conf.providers_file())


def display_name(provider: Provider) -> str:
    if is_local(provider):
        model = runtime.local_model.model(provider)
        return model.name if model else _("The local model")
    return provider.model


def has_thinking(provider: Provider) -> bool:
    """Whether the switch changes the request. An effort is sent only with thinking on."""
    traits = provider.traits
    return bool(traits.thinking_on or traits.thinking_off or traits.efforts)


def thinks_by_default(provider: Provider) -> bool:
    if is_local(provider):
        return bool((model := runtime.local_model.model(provider)) and model.thinks)
    return has_thinking(provider)


async def connect(provider: Provider) -> Provider:
    return await runtime.local_model.connect(provider) if is_local(provider) else provider


def prepare(provider: Provider, say: Callable[[str], None]) -> None:
    """Start the local model ahead of the first message, where a terminal can show the wait."""
    if is_local(provider):
        outcome = _begin_local(provider, say)
        while not wait([outcome], 0.2).done:  # on Windows, Ctrl-C cannot end an endless wait
            pass
        if notice := outcome.result().model.notice:
            say(notice)


def prepare_in_background(provider: Provider, say: Callable[[str], None]) -> None:
    def report(outcome: Future[LocalServer]) -> None:
        if error := outcome.exception():
            say(str(error))
        else:
            model = outcome.result().model
            say(joined(f"{model.name} is ready.", model.notice))

    if is_local(provider):
        _begin_local(provider, say).add_done_callback(report)


def _begin_local(provider: Provider, say: Callable[[str], None]) -> Future[LocalServer]:
    if not conf.option("AGENT_PROVIDER"):
        say(f"No API key such as DEEPSEEK_API_KEY was found in {conf.key_places()}.")
        say("A model will run on this computer instead.")
    return runtime.local_model.begin(provider, say).outcome
