"""Works out which providers are configured, from the variables and from `providers.toml`."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

from chat.agent.notices import Notice
from chat.providers.catalog import Price, Provider, ProviderSettingError
from chat.providers.profile import Profile
from chat.providers.profiles import PROFILES
from chat.providers.protocol_choice import with_protocol
from chat.providers.provider_file import Entry

Option = Callable[[str], str]  # looks up a setting by name
Entries = dict[str, Entry]
NO_ENTRY = Entry()
SETTINGS = (
    *("AGENT_PROVIDER", "AGENT_BASE_URL", "AGENT_API_KEY", "AGENT_MODEL", "AGENT_PROTOCOL"),
    "AGENT_CONTEXT_WINDOW",
    *(profile.key_name for profile in PROFILES.values()),
)


def variables(entries: Entries) -> list[str]:
    """All that the providers depend on."""
    names = [*SETTINGS, *(entry.key_variable for entry in entries.values())]
    return [name for name in names if name]


def read_providers(
    option: Option, entries: Entries, path: Path, window: int | None = None
) -> list[Provider]:
    """The configured providers, the default first. `window` is the default model's."""
    known = known_providers(option, path, entries)
    usable = _usable(known, entries)
    default = as_default(_find_default(option, known, usable), option, window)
    others = [provider for provider in usable if provider.name != default.name]
    for provider in (default, *others):
        if provider.name != "local":
            _check(provider, entries.get(provider.name), path, is_default=provider is default)
    return [default, *others]


def default_name(option: Option, entries: Entries, path: Path) -> str:
    """Whether or not it can be used."""
    known = known_providers(option, path, entries)
    return _find_default(option, known, _usable(known, entries)).name


def known_providers(option: Option, path: Path, entries: Entries) -> dict[str, Provider]:
    """Every profile and every entry of the file, whether or not it can be used."""
    known = {}
    for name, entry in (dict.fromkeys(PROFILES, NO_ENTRY) | entries).items():
        profile = PROFILES[name] if entry is NO_ENTRY else _profile(name, entry, path)
        # Giving one of a vendor's models a price must not make it the default.
        usual = profile.default_model if name == profile.name else ""
        provider = Provider(
            name=name,
            profile=profile,
            base_url=(entry.base_url or profile.base_url).rstrip("/"),
            model=entry.model or usual or next(iter(entry.models), profile.default_model),
            api_key=profile.key_name and option(profile.key_name),
            offered=None if entry.offered is None else tuple(entry.offered),
            prices={
                model: Price(**settings.price.model_dump())
                for model, settings in entry.models.items()
                if settings.price
            },
            models={
                model: settings.model_dump(exclude={"price"}, exclude_none=True)
                for model, settings in entry.models.items()
            },
            chosen_protocol=entry.protocol,
        )
        setting = _in_file(name, "protocol", path)
        known[name] = with_protocol(provider, entry.protocol, setting)
    return known


def _profile(name: str, entry: Entry, path: Path) -> Profile:
    kind = entry.profile.lower() or (name if name in PROFILES else "compatible")
    if "local" in (name, kind):
        raise ProviderSettingError(Notice("providers_not_local", path=path))
    if kind not in PROFILES:
        kinds = ", ".join(other for other in PROFILES if other != "local")
        raise ProviderSettingError(
            Notice("providers_bad_profile", path=path, name=name, kinds=kinds)
        )
    profile = PROFILES[kind]
    # A vendor's key must not follow its profile to somebody else's address.
    is_the_vendor = name == kind or not entry.base_url
    headers = {k: v for k, v in profile.headers.items() if k.lower() not in entry.headers}
    return replace(
        profile,
        label=profile.label if name == kind else name,
        key_name=entry.key_variable or (profile.key_name if is_the_vendor else ""),
        headers=headers | entry.headers,
        is_gateway=not is_the_vendor,
    )


def _usable(known: dict[str, Provider], entries: Entries) -> list[Provider]:
    return [each for each in known.values() if _is_configured(each, entries.get(each.name))]


def _is_configured(provider: Provider, entry: Entry | None) -> bool:
    if entry is None:
        return bool(provider.api_key and provider.base_url)
    only_adjusts = provider.profile.key_name and not (entry.base_url or entry.key_variable)
    return bool(provider.api_key) or not only_adjusts


def _find_default(option: Option, known: dict[str, Provider], usable: list[Provider]) -> Provider:
    if name := option("AGENT_PROVIDER").lower():
        if name not in known:
            raise ProviderSettingError(
                Notice("providers_unknown_default", name=repr(name), names=", ".join(known))
            )
        return known[name]
    vendors = [known[name] for name in PROFILES if known[name].api_key]
    if option("AGENT_BASE_URL"):
        return vendors[0] if vendors else known["compatible"]
    if candidates := [vendor for vendor in vendors if vendor.base_url] + usable + vendors:
        return candidates[0]
    if option("AGENT_API_KEY"):
        raise ProviderSettingError(Notice("providers_whose_key"))
    return known["local"]


def as_default(provider: Provider, option: Option, window: int | None = None) -> Provider:
    model = option("AGENT_MODEL") or provider.model
    models = dict(provider.models)
    if window:
        models[model] = {**models.get(model, {}), "window": window}
    if api_key := option("AGENT_API_KEY"):
        profile = replace(provider.profile, key_name="AGENT_API_KEY")
        provider = replace(provider, profile=profile, api_key=api_key)
    offered = provider.offered
    provider = replace(
        provider,
        offered=offered if offered is None or model in offered else (model, *offered),
        base_url=option("AGENT_BASE_URL").rstrip("/") or provider.base_url,
        model=model,
        models=models,
    )
    protocol = option("AGENT_PROTOCOL") or provider.chosen_protocol
    return with_protocol(provider, protocol, "AGENT_PROTOCOL")


def _check(provider: Provider, entry: Entry | None, path: Path, is_default: bool) -> None:
    name, url = provider.name, provider.base_url
    is_from_file = entry and url == entry.base_url.rstrip("/")
    address = _in_file(name, "base_url", path) if is_from_file else "AGENT_BASE_URL"
    if not is_http_address(url):
        raise ProviderSettingError(Notice("providers_bad_address", setting=address, name=name))
    if "@" in urlsplit(url).netloc or "?" in url:
        place = Notice("providers_key_variable") if entry else "AGENT_API_KEY"
        raise ProviderSettingError(Notice("providers_secret_address", setting=address, place=place))
    if is_default and not provider.model:
        setting = _in_file(name, "model", path) if entry else "AGENT_MODEL"
        raise ProviderSettingError(Notice("providers_no_model", setting=setting, name=name))
    if entry and entry.key_variable and not provider.api_key:
        raise ProviderSettingError(Notice("providers_variable_unset", path=path, name=name))
    if not all("!" <= character <= "~" for character in provider.api_key):
        raise ProviderSettingError(Notice("providers_bad_key", name=name))


def _in_file(provider: str, key: str, path: Path) -> str:
    return Notice("setting_in_file", setting=f"providers.{provider}.{key}", path=path)


def is_http_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
