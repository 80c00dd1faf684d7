"""Decides which protocol a provider is asked in, where its profile has two."""

from dataclasses import replace

from chat.agent.notices import Notice
from chat.providers.catalog import Provider, ProviderSettingError
from chat.providers.profiles import PROFILES, RESPONSES_PROFILES


def with_protocol(provider: Provider, wanted: str, setting: str) -> Provider:
    """`wanted` is the value of `setting`, which may be empty."""
    own = provider.profile
    forms = (PROFILES[own.name], RESPONSES_PROFILES.get(own.name))
    spoken = {form.protocol: form for form in forms if form}
    # A gateway in front of OpenAI may have only chat completions.
    is_openai = own.name == "openai" and provider.base_url == PROFILES["openai"].base_url
    protocol = wanted.lower() or ("responses" if is_openai else PROFILES[own.name].protocol)
    if protocol not in spoken:
        first, *others = spoken
        either = Notice("one_or_other", one=first, other=others[0]) if others else first
        raise ProviderSettingError(
            Notice("providers_bad_protocol", name=provider.name, setting=setting, protocols=either)
        )
    profile = replace(
        spoken[protocol],
        label=own.label,
        key_name=own.key_name,
        headers=own.headers,
        is_gateway=own.is_gateway,
    )
    return replace(provider, profile=profile)
