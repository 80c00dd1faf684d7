"""The forms that add a provider, and those that each change one part of it."""

from decimal import Decimal
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from chat.conf import edit_providers
from chat.conf.edit_providers import ProviderInfo
from chat.providers.catalog import Price
from chat.providers.listing import MAX_NAME_LENGTH
from chat.providers.profiles import PROFILES, RESPONSES_PROFILES
from chat.views.setup.asking import first_model
from chat.views.setup.forms import MAX_LENGTH, NAME_TAKEN, SettingsForm, key_field, text_field


def model_field(label: Any, **options: Any) -> forms.CharField:
    return text_field(label, attrs={"list": "model-names"}, **options)


def dollars_field(label: Any, **options: Any) -> forms.DecimalField:
    most = Decimal(1_000_000)
    widget = forms.NumberInput({"step": "any"})
    return forms.DecimalField(
        label=label, min_value=0, max_value=most, decimal_places=9, widget=widget, **options
    )


def _vendors() -> list[tuple[str, Any]]:
    keyed = [each for each in PROFILES.values() if each.key_name and each.base_url]
    return [("", _("Choose a provider")), *((each.name, each.label) for each in keyed)]


def _kinds() -> list[tuple[str, Any]]:
    others = [each for name, each in PROFILES.items() if name not in ("local", "compatible")]
    others.sort(key=lambda each: bool(each.key_name))
    return [("compatible", _("Any OpenAI-style server")), *((p.name, p.label) for p in others)]


class KeyForm(SettingsForm):
    """The user says whose key it is: to try it on each vendor would hand it to all of them."""

    provider = forms.ChoiceField(label=_("Provider"), choices=_vendors)
    key = key_field()

    def __init__(self, data: Any = None) -> None:
        super().__init__(data, auto_id="paste-%s")

    def write(self, **values: Any) -> None:
        edit_providers.save_provider(values["provider"], key=values["key"])


class AddressForm(SettingsForm):
    profile = forms.ChoiceField(label=_("Kind of server"), choices=_kinds)
    name = text_field(
        _("Name"),
        40,
        required=False,
        help_text=_("Of a-z, 0-9, - and _. Left empty, it is named after its kind."),
    )
    address = text_field(
        _("Address"), MAX_LENGTH, attrs={"placeholder": "http://127.0.0.1:11434/v1"}
    )
    key = key_field(required=False, help_text=_("If the server needs one."))
    model = text_field(
        _("Model"), required=False, help_text=_("Left empty, it is taken from the server's list.")
    )

    def __init__(self, data: Any = None) -> None:
        super().__init__(data, auto_id="add-%s")

    @property
    def provider_name(self) -> str:
        return str(self.cleaned_data["name"] or self.cleaned_data["profile"])

    def write(self, **values: Any) -> None:
        if any(each.name == self.provider_name for each in edit_providers.list_providers()):
            raise forms.ValidationError({"name": NAME_TAKEN})
        del values["name"]
        if not values["model"] and not PROFILES[values["profile"]].default_model:
            values["model"] = first_model(values["profile"], values["address"], values["key"])
        edit_providers.save_provider(self.provider_name, **values)


class ProviderForm(SettingsForm):
    """Changes one provider. Each such form writes its own part, and leaves the rest as it is."""

    part: str

    def __init__(self, provider: ProviderInfo, data: Any = None) -> None:
        super().__init__(data, auto_id=f"{self.part}-%s")
        self.provider = provider
        self.prepare()

    def prepare(self) -> None:
        pass


class ConnectionForm(ProviderForm):
    part = "connection"
    shown = forms.CharField(widget=forms.HiddenInput, required=False)
    address = text_field(_("Address"), MAX_LENGTH)
    key = key_field(
        required=False, help_text=_("Left empty, the key stays. A new address needs it again.")
    )
    protocol = forms.ChoiceField(
        label=_("Protocol"),
        required=False,
        choices=[
            ("", _("The usual one")),
            ("openai", "Chat Completions"),
            ("responses", "Responses"),
        ],
    )
    shown_protocol = forms.CharField(widget=forms.HiddenInput, required=False)

    def prepare(self) -> None:
        self.initial = dict.fromkeys(["address", "shown"], self.provider.address)
        if self.provider.profile in RESPONSES_PROFILES and not (
            self.provider.protocol_source.is_fixed
        ):
            chosen = self.provider.chosen_protocol
            self.initial |= {"protocol": chosen, "shown_protocol": chosen}
        else:
            del self.fields["protocol"], self.fields["shown_protocol"]
        if self.provider.address_source.is_fixed:
            del self.fields["address"]
        if self.provider.key_source.is_fixed:
            del self.fields["key"]

    def write(self, **values: Any) -> None:
        now = self.provider.address
        self.refuse_if_stale(now)
        address = "" if values.get("address", now) == now else values["address"]
        is_as_shown = values.get("protocol") == values.get("shown_protocol")
        edit_providers.save_provider(
            self.provider.name,
            key=values.get("key", ""),
            address=address,
            protocol=None if is_as_shown else values["protocol"],
        )


class DefaultForm(ProviderForm):
    part = "default"
    model = model_field(_("Model"), help_text=_("Choose one from the list, or type its name."))

    def prepare(self) -> None:
        self.initial = {"model": self.provider.model}

    def write(self, **values: Any) -> None:
        edit_providers.set_default(self.provider.name, values["model"])


class NamesField(forms.MultipleChoiceField):
    def valid_value(self, value: str) -> bool:
        """A model need not be in the provider's list."""
        return len(value) <= MAX_NAME_LENGTH


class OfferedForm(ProviderForm):
    """Only what was ticked or cleared here is applied, so another tab's choices stay."""

    part = "offered"
    reach = forms.ChoiceField(choices=[("every", ""), ("listed", "")])
    shown_reach = forms.CharField()
    ticked = NamesField(required=False)
    were_ticked = NamesField(required=False)
    model = text_field(_("Add a model by its name"), required=False)

    def prepare(self) -> None:
        self.reach_now = "every" if self.provider.offered is None else "listed"
        self.offered_now = list(self.provider.offered or ())
        self.initial = {"reach": self.reach_now, "ticked": self.offered_now}

    def write(self, **values: Any) -> None:
        reach = self.reach_now if values["reach"] == values["shown_reach"] else values["reach"]
        before, after = set(values["were_ticked"]), set(values["ticked"])
        kept = [name for name in self.offered_now if name in after or name not in before]
        names = [self.provider.model, *kept, *sorted(after - before), values["model"]]
        offered = list(dict.fromkeys(filter(None, names)))
        edit_providers.set_offered(self.provider.name, offered if reach == "listed" else None)


class PriceForm(ProviderForm):
    part = "price"
    model = model_field(_("Model"))
    input = dollars_field(_("Input price"))
    output = dollars_field(_("Output price"))
    cached = dollars_field(_("Price of cached input"), required=False)
    cache_written = dollars_field(_("Price of writing the cache"), required=False)

    def prepare(self) -> None:
        self.initial = {"model": self.provider.model}

    def write(self, **values: Any) -> None:
        edit_providers.set_price(self.provider.name, values.pop("model"), Price(**values))


class NoPriceForm(ProviderForm):
    part = "no-price"
    model = text_field(_("Model"))

    def write(self, **values: Any) -> None:
        edit_providers.set_price(self.provider.name, values["model"], None)


class RemoveForm(ProviderForm):
    part = "remove"

    def write(self, **values: Any) -> None:
        edit_providers.remove_provider(self.provider.name)
