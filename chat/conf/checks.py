"""System checks, so that a mistake in the settings stops start-up with its fix."""

import json
from collections.abc import Callable, Iterable
from typing import Any

from django.core.checks import Error, Warning

from chat import conf
from chat.conf import limits
from chat.providers.catalog import Provider, ProviderSettingError
from chat.providers.prices import is_listed


def check_options(**kwargs: Any) -> list[Error]:
    return errors_of(
        conf.providers,
        conf.embedding_provider,
        conf.idle_timeout,
        conf.max_steps,
        conf.retries,
        conf.model_writes_titles,
        conf.tool_timeout,
        conf.sandbox_is_wanted,
        conf.allows_public_shares,
        conf.context_budget,
        limits.check,
    )


def errors_of(*readers: Callable[[], object]) -> list[Error]:
    """What each function that reads settings finds wrong with them."""
    errors = []
    for read in readers:
        try:
            read()
        except (conf.OptionError, ProviderSettingError) as error:
            errors.append(Error(str(error), id="chat.E001"))
    return list({error.msg: error for error in errors}.values())  # one may call another


def check_prices(*, used: Iterable[str] = (), **kwargs: Any) -> list[Warning]:
    """Of the models that the settings name, and those in `used` as `provider:model`."""
    try:
        providers = {each.name: each for each in conf.providers()} if limits.daily_dollars() else {}
    except (conf.OptionError, ProviderSettingError):
        return []  # `check_options` reports it
    named = [f"{p.name}:{model}" for p in providers.values() for model in (p.model, *p.models)]
    named.append(conf.option("AGENT_EMBEDDING_MODEL"))
    models = (name.partition(":") for name in dict.fromkeys([*named, *used]))
    return [
        Warning(
            f"{name}:{model} has no known price, so {limits.DAILY_DOLLARS} does not count it.",
            f"In {conf.providers_file()}, under "
            f"[providers.{name}.models.{json.dumps(model, ensure_ascii=False)}], write "
            "price = { input = X, output = Y } in dollars per million tokens.",
            id="chat.W006",
        )
        for name, _, model in models
        if model and name in providers and not _has_price(providers[name], model)
    ]


def _has_price(provider: Provider, model: str) -> bool:
    return model in provider.prices or is_listed(provider.profile.name, provider.base_url, model)
