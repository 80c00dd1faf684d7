"""The list of providers, and the page of each."""

from typing import Any

from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme

from chat.conf.edit_providers import ProviderInfo, default_source, list_providers
from chat.views.setup import provider_forms as forms
from chat.views.setup.access import changes_settings, page, shows_settings

PARTS: dict[str, type[forms.ProviderForm]] = {
    form.part: form
    for form in (
        forms.ConnectionForm,
        forms.DefaultForm,
        forms.OfferedForm,
        forms.PriceForm,
        forms.NoPriceForm,
        forms.RemoveForm,
    )
}


@shows_settings
def listing(request: HttpRequest) -> HttpResponse:
    return _listing(request)


@changes_settings
def paste_key(request: HttpRequest) -> HttpResponse:
    if not (form := forms.KeyForm(request.POST)).save():
        return _listing(request, 400, key_form=form)
    if "stay" in request.POST:
        return _saved(form.cleaned_data["provider"])
    back = request.headers.get("Referer", "")  # where a question may be waiting for a model
    is_ours = url_has_allowed_host_and_scheme(back, {request.get_host()})
    return HttpResponseRedirect(back if is_ours else reverse("chat:home"))


@changes_settings
def add(request: HttpRequest) -> HttpResponse:
    if not (form := forms.AddressForm(request.POST)).save():
        return _listing(request, 400, address_form=form)
    return _saved(form.provider_name)


@shows_settings
def provider(request: HttpRequest, provider: str) -> HttpResponse:
    return _provider(request, _find(provider))


@changes_settings
def change(request: HttpRequest, provider: str, part: str) -> HttpResponse:
    if part not in PARTS:
        raise Http404
    if not (form := PARTS[part](_find(provider), request.POST)).save():
        return _provider(request, form.provider, form)
    return _saved(provider)


def _find(name: str) -> ProviderInfo:
    for each in list_providers():
        if each.name == name != "local":
            return each
    raise Http404


def _saved(name: str) -> HttpResponse:
    if any(each.name == name for each in list_providers()):
        return redirect(reverse("chat:setup_provider", args=[name]) + "?saved")
    return redirect(reverse("chat:setup") + "?saved")


def _listing(request: HttpRequest, status: int = 200, **refused: Any) -> HttpResponse:
    context = {
        "providers": list_providers(),
        "key_form": forms.KeyForm(),
        "address_form": forms.AddressForm(),
        "refused": next(iter(refused.values()), None),
    }
    return page(request, "providers", context | refused, status)


def _provider(
    request: HttpRequest, info: ProviderInfo, refused: forms.ProviderForm | None = None
) -> HttpResponse:
    shown = {part: form(info) for part, form in PARTS.items()}
    if refused:
        shown[refused.part] = refused
    ticked = shown["offered"]["ticked"].value() or []
    context = {
        "provider": info,
        "forms": shown,
        "refused": refused,
        "default_source": default_source(),
        "ticked": ticked,
        "boxes": list(dict.fromkeys(filter(None, [info.model, *(info.offered or ()), *ticked]))),
    }
    return page(request, "provider", context, 400 if refused else 200)
