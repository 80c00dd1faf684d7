"""Lists and changes the providers, in the files that people also edit by hand."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from itertools import count
from typing import Any
from urllib.parse import urlsplit

from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_variables

from chat import conf
from chat.conf.editing import Change, Refused, Source, changing, one_line, source_of
from chat.files.settings.rewriting import read_text
from chat.files.settings.toml_editing import UnusualLayout, with_value
from chat.providers import configured
from chat.providers.catalog import Price, Provider, ProviderSettingError
from chat.providers.profiles import PROFILES
from chat.providers.provider_file import NAME, Entry, parse_entries

# They apply to whichever provider is the default.
OF_THE_DEFAULT = ("AGENT_BASE_URL", "AGENT_API_KEY", "AGENT_MODEL", "AGENT_PROTOCOL")


@dataclass(frozen=True, slots=True)
class ProviderInfo:
    """All but the key."""

    name: str
    label: str
    profile: str
    address: str
    model: str
    has_key: bool
    is_default: bool
    offered: tuple[str, ...] | None
    prices: Mapping[str, Price]
    key_source: Source
    address_source: Source
    model_source: Source
    chosen_protocol: str  # empty for the usual one
    protocol_source: Source


@sensitive_variables()
def list_providers() -> list[ProviderInfo]:
    """Those that are configured, the default first."""
    providers = conf.providers()
    return [_describe(provider, provider is providers[0]) for provider in providers]


def default_source() -> Source:
    return _source("AGENT_PROVIDER", is_in_file=False)


@sensitive_variables()
def save_provider(
    name: str,
    *,
    key: str = "",
    address: str = "",
    profile: str = "",
    model: str = "",
    protocol: str | None = None,
    make_default: bool = False,
) -> None:
    """Add or change one. What is left empty stays. The first one replaces the local model.

    An empty `protocol` is the usual one, and None leaves it as it is.
    """
    key, model = one_line(key, "key"), one_line(model, "model")
    address = one_line(address, "address").rstrip("/")
    _check_fields(name, key, address, profile)
    with _drafting() as draft:
        old = draft.before.get(name) or draft.known().get(name)
        if make_default or (draft.default == "local" and not conf.option("AGENT_PROVIDER")):
            draft.make_default(name)
        if not (old and old.profile.key_name):
            draft.add_entry(name)
        if profile and profile != (old.profile.name if old else "compatible"):
            draft.put(name, "profile", value=profile)
        if address and address != (old and old.base_url):
            draft.set_address(name, address)
        if key:
            draft.set_key(name, key)
        if model and model != (old and old.model):
            draft.set_model(name, model)
        if protocol is not None:
            draft.set_protocol(name, protocol)
        _check_complete(draft.provider(name), old, draft.entries().get(name), key)


@sensitive_variables()
def remove_provider(name: str) -> None:
    """With its key, unless another provider uses that too."""
    with _drafting() as draft:
        draft.require(name)
        if name == "local":
            raise Refused(_("The local model cannot be removed. Choose another default."))
        if variable := draft.own_key_variable(name):
            draft.change.set(variable, "")
        draft.put(name, value=None)
        if vendor_variable := name in PROFILES and draft.own_key_variable(name):
            draft.change.set(vendor_variable, "")
        if name == draft.default:
            for variable in ("AGENT_PROVIDER", *OF_THE_DEFAULT):
                draft.change.set(variable, "")
            draft.default = draft.implied_default()
        if any(provider.name == name for provider in draft.providers()):
            raise Refused(_("Another provider uses this one's key. Remove that one first."))


@sensitive_variables()
def set_default(name: str, model: str = "") -> None:
    model = one_line(model, "model")
    with _drafting() as draft:
        if name != "local":
            draft.require(name)
        draft.make_default(name)
        if model and model != draft.provider(name).model:
            draft.set_model(name, model)


@sensitive_variables()
def set_offered(name: str, models: Iterable[str] | None) -> None:
    """None offers all that it has. The default model is offered whatever this says."""
    names = None if models is None else [one_line(model, "model") for model in models]
    with _drafting() as draft:
        draft.require(name)
        draft.put(name, "offered", value=names and list(dict.fromkeys(filter(None, names))))


@sensitive_variables()
def set_price(name: str, model: str, price: Price | None) -> None:
    if not (model := one_line(model, "model")):
        raise Refused(_("Name a model."), "model")
    amounts = asdict(price) if price else {}
    if not all(each.is_finite() and 0 <= each <= 1_000_000 for each in amounts.values()):
        raise Refused(_("A price must be between 0 and 1,000,000."))
    with _drafting() as draft:
        old = draft.require(name)
        if price == old.prices.get(model):
            return
        draft.make_model_tables(name)
        written = {
            kind: amount
            for kind, amount in amounts.items()
            if kind in ("input", "output") or amount != amounts["input"]
        }
        draft.put(name, "models", model, "price", value=written or None)
        if old.model and draft.provider(name).model != old.model:  # it was the first of `models`
            draft.set_model(name, old.model)


class _Draft:
    """The providers as they will be."""

    def __init__(self, change: Change) -> None:
        self.change, self._path = change, conf.providers_file()
        self.before = {provider.name: provider for provider in conf.providers()}
        self.default = next(iter(self.before))
        self._new_key_for = ""
        change.texts[self._path] = read_text(self._path)

    def entries(self) -> dict[str, Entry]:
        return parse_entries(self.change.texts[self._path], self._path)

    def known(self) -> dict[str, Provider]:
        return configured.known_providers(self.change.option, self._path, self.entries())

    def provider(self, name: str) -> Provider:
        known = self.known()[name]
        return configured.as_default(known, self.change.option) if name == self.default else known

    def providers(self) -> list[Provider]:
        return configured.read_providers(self.change.option, self.entries(), self._path)

    def implied_default(self) -> str:
        return configured.default_name(self.change.option, self.entries(), self._path)

    def require(self, name: str) -> Provider:
        if name not in self.before:
            raise Refused(_("This provider is not set up."), "name")
        return self.before[name]

    def put(self, name: str, *steps: str, value: Any) -> None:
        texts = self.change.texts
        try:
            texts[self._path] = with_value(texts[self._path], ("providers", name, *steps), value)
        except UnusualLayout:
            message = _("%(path)s is laid out in a way that cannot be changed here. Edit it.")
            raise Refused(message % {"path": self._path}) from None

    def add_entry(self, name: str) -> None:
        if name not in self.entries():
            self.put(name, value={})

    def make_model_tables(self, name: str) -> None:
        """A list of names has no place for a price."""
        models = self.entries().get(name, configured.NO_ENTRY).models
        if models and not any(each.model_fields_set for each in models.values()):
            self.put(name, "models", value=None)
            for model in models:
                self.put(name, "models", model, value={})

    def set_address(self, name: str, address: str) -> None:
        self._set(name, "AGENT_BASE_URL", "base_url", address, "address")

    def set_model(self, name: str, model: str) -> None:
        self._set(name, "AGENT_MODEL", "model", model, "model")

    def set_protocol(self, name: str, protocol: str) -> None:
        if protocol or (name == self.default and self.change.option("AGENT_PROTOCOL")):
            self._set(name, "AGENT_PROTOCOL", "protocol", protocol, "protocol")
        if not protocol and self.known()[name].chosen_protocol:
            self.put(name, "protocol", value=None)

    def _set(self, name: str, variable: str, key: str, value: str, field: str) -> None:
        if name == "local" or (name == self.default and self.change.option(variable)):
            self.change.set(variable, value, field)
        else:
            self.put(name, key, value=value)

    def set_key(self, name: str, key: str) -> None:
        self._new_key_for = name
        if name == self.default and self.change.option("AGENT_API_KEY"):
            self.change.set("AGENT_API_KEY", key, "key")
        else:
            self.change.set(self.own_key_variable(name) or self._new_variable(name), key, "key")

    def own_key_variable(self, name: str) -> str:
        """Empty if it has none, or borrows another provider's."""
        known = self.known()
        variable = known.pop(name).profile.key_name
        if name in PROFILES and variable == PROFILES[name].key_name:
            return variable
        return "" if any(each.profile.key_name == variable for each in known.values()) else variable

    def _new_variable(self, name: str) -> str:
        """One that nothing sets or uses, whatever the provider is called."""
        stem = re.sub(r"^(?=\d)", "_", name.upper().replace("-", "_"))
        taken = configured.variables(self.entries())
        names = (
            f"{stem}_{number}_API_KEY" if number > 1 else f"{stem}_API_KEY" for number in count(1)
        )
        variable = next(n for n in names if n not in taken and source_of(n).kind == "default")
        self.put(name, "key_variable", value=variable)
        return variable

    def make_default(self, name: str) -> None:
        """The old default keeps what `OF_THE_DEFAULT` gave it, and the new one gets none of it."""
        if name == (old := self.default):
            return
        address, key, model, protocol = map(self.change.option, OF_THE_DEFAULT)
        for variable in OF_THE_DEFAULT:
            self.change.set(variable, "")
        self.default = name
        if old == "local":
            return
        if not self.known()[old].profile.key_name:
            self.add_entry(old)
        if address:
            self.set_address(old, address.rstrip("/"))
        if model:
            self.set_model(old, model)
        if protocol:
            self.put(old, "protocol", value=protocol)
        if key:
            self.change.set(self._new_variable(old), key)

    def leave_window_behind(self) -> None:
        """AGENT_CONTEXT_WINDOW was measured for one model, and must not pass to the next."""
        old = next(iter(self.before.values()))
        if not conf.option("AGENT_CONTEXT_WINDOW") or source_of("AGENT_CONTEXT_WINDOW").is_fixed:
            return
        if (self.default, self.provider(self.default).model) == (old.name, old.model):
            return
        self.change.set("AGENT_CONTEXT_WINDOW", "")
        if old.name != "local" and any(each.name == old.name for each in self.providers()):
            self.make_model_tables(old.name)
            self.put(old.name, "models", old.model, "window", value=old.traits.window)

    def finish(self) -> None:
        if self.implied_default() != self.default:
            self.change.set("AGENT_PROVIDER", self.default)
        if self.default != "local" and not self.provider(self.default).model:
            message = _("Name a model for %(name)s, as it would be the default provider.")
            raise Refused(message % {"name": self.default}, "model")
        self.leave_window_behind()
        after = {provider.name: provider for provider in self.providers()}
        embedder = conf.option("AGENT_EMBEDDING_MODEL").partition(":")[0]
        if embedder in self.before and embedder not in after:
            raise Refused(_("AGENT_EMBEDDING_MODEL uses this provider. Change that first."))
        # However the settings combine, no key goes to an address that it was not given for.
        allowed = {(each.api_key, each.base_url) for each in self.before.values()}
        allowed |= {(each.api_key, each.base_url) for each in conf.known_providers().values()}
        if given := after.get(self._new_key_for):
            allowed.add((given.api_key, given.base_url))
        if any(p.api_key and (p.api_key, p.base_url) not in allowed for p in after.values()):
            raise _key_again()


@contextmanager
def _drafting() -> Iterator[_Draft]:
    with changing() as change:
        try:
            yield (draft := _Draft(change))
            draft.finish()
        except ProviderSettingError as error:
            raise Refused(str(error)) from None


def _check_fields(name: str, key: str, address: str, profile: str) -> None:
    # `agent:NAME` is how /v1/ names an agent.
    if not NAME.fullmatch(name) or name in ("local", "agent"):
        message = _("Use up to 40 of a-z, 0-9, - and _ for the name, other than local or agent.")
        raise Refused(message, "name")
    if profile and (profile not in PROFILES or profile == "local"):
        raise Refused(_("This protocol is not known."), "profile")
    if not all("!" <= character <= "~" for character in key):
        message = _("A key has no spaces, and only ASCII characters. Copy it again.")
        raise Refused(message, "key")
    if address and not (configured.is_http_address(address) and " " not in address):
        raise Refused(_("Give an address that begins with http:// or https://."), "address")
    if "@" in urlsplit(address).netloc or re.search("[?#]", address):
        message = _(
            "The address is stored with each call, so it cannot hold a password or a query."
        )
        raise Refused(message, "address")


def _check_complete(new: Provider, old: Provider | None, entry: Entry | None, key: str) -> None:
    if not new.base_url:
        raise Refused(_("Give an address that begins with http:// or https://."), "address")
    if old and old.base_url != new.base_url:
        if old.api_key and not key:
            raise _key_again()
        if entry and entry.headers and urlsplit(old.base_url)[:2] != urlsplit(new.base_url)[:2]:
            message = _("This provider has headers in providers.toml. Change its address there.")
            raise Refused(message, "address")
    is_at_the_vendor = new.profile.key_name and new.base_url == new.profile.base_url
    if is_at_the_vendor and not (key or (old and old.api_key)):
        raise Refused(_("This provider needs a key."), "key")


def _key_again() -> Refused:
    return Refused(_("The address has changed, so enter the key again."), "key")


def _describe(provider: Provider, is_default: bool) -> ProviderInfo:
    entry = conf.provider_entries().get(provider.name, configured.NO_ENTRY)
    key_name = provider.profile.key_name
    return ProviderInfo(
        name=provider.name,
        label=provider.profile.label,
        profile=provider.profile.name,
        address=provider.base_url,
        model=provider.model,
        has_key=bool(provider.api_key),
        is_default=is_default,
        offered=provider.offered,
        prices=provider.prices,
        key_source=source_of(key_name) if key_name else Source("default"),
        address_source=_source("AGENT_BASE_URL" if is_default else "", bool(entry.base_url)),
        model_source=_source("AGENT_MODEL" if is_default else "", bool(entry.model)),
        chosen_protocol=((is_default and conf.option("AGENT_PROTOCOL")) or entry.protocol).lower(),
        protocol_source=_source("AGENT_PROTOCOL" if is_default else "", bool(entry.protocol)),
    )


def _source(variable: str, is_in_file: bool) -> Source:
    if variable and conf.option(variable):
        return source_of(variable)
    return Source("file", path=conf.providers_file()) if is_in_file else Source("default")
