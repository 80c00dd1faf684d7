"""A provider as it is configured: where it is, and what is known of its models."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from typing import Any

import httpx

from chat.agent.context import Options
from chat.agent.notices import Notice
from chat.providers.profile import Profile


class ProviderSettingError(Exception):
    """The settings do not describe a usable provider. The message says what to change."""


@dataclass(frozen=True, slots=True, init=False)
class Price:
    """US dollars per million tokens. Reading and writing the cache cost `input` unless given."""

    input: Decimal
    output: Decimal
    cached: Decimal
    cache_written: Decimal

    def __init__(
        self,
        input: Decimal,
        output: Decimal,
        cached: Decimal | None = None,
        cache_written: Decimal | None = None,
    ) -> None:
        object.__setattr__(self, "input", input)
        object.__setattr__(self, "output", output)
        object.__setattr__(self, "cached", input if cached is None else cached)
        object.__setattr__(self, "cache_written", input if cache_written is None else cache_written)


@dataclass(frozen=True)
class Provider:
    """A profile at an address, with a key and the model to ask for."""

    name: str
    profile: Profile
    base_url: str
    model: str
    api_key: str = field(default="", repr=False)
    prices: Mapping[str, Price] = field(default_factory=dict)
    # The models that the settings name, each with the fields of its profile that they change.
    models: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    chosen_protocol: str = ""  # by the providers file. The one in use is the profile's.
    client: httpx.AsyncClient | None = None  # in place of the network, for a scripted model
    offered: tuple[str, ...] | None = None  # the only models that users are shown

    @property
    def price(self) -> Price | None:
        """What the providers file says this model costs."""
        return self.prices.get(self.model)

    @property
    def model_name(self) -> str:
        return f"{self.name}:{self.model}"

    @property
    def named_models(self) -> tuple[str, ...]:
        """Those that users are offered without asking the provider."""
        return (self.model, *self.models) if self.offered is None else self.offered

    @property
    def offers_its_list(self) -> bool:
        return self.offered is None and self.profile.lists_models and self.profile.name != "local"

    @cached_property
    def traits(self) -> Profile:
        """The profile as it applies to this model."""
        return replace(self.profile.for_model(self.model), **self.models.get(self.model, {}))

    def fit_temperature(self, wanted: float | None, thinking: bool) -> tuple[float | None, str]:
        """What can be sent, and a notice if that is not what was wanted."""
        traits, most = self.traits, self.traits.max_temperature
        if wanted is None:
            return None, ""
        if most is None:
            return None, Notice("temperature_not_taken", model=self.model)
        if thinking and traits.thinking_on and not traits.temperature_with_thinking:
            return None, Notice("temperature_while_thinking", model=self.model)
        if wanted > most:
            return most, Notice("temperature_lowered", model=self.model, most=f"{most:g}")
        return wanted, ""

    def options(self, thinking: bool, effort: str) -> Options:
        traits = self.traits
        return Options(
            self.model,
            thinking,
            effort,
            traits.max_tokens,
            self.name,
            traits.pictures,
            bool(traits.reasoning_key) or traits.thinking_parts,
            max_pictures=traits.max_pictures,
            picture_bytes=traits.picture_bytes,
            marks_cache=traits.needs_cache_mark and not traits.is_gateway,
            plain_arguments=traits.needs_plain_arguments,
            reads_whole=True,
            key_variable=traits.key_name,
        )
