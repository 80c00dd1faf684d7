"""What the setup pages ask of a provider: `doctor`'s test, and its list of models."""

import asyncio
import re
import threading
import time
from concurrent.futures import Future
from dataclasses import dataclass, field

from django.core.exceptions import ValidationError
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from chat import conf
from chat.conf.editing import one_line
from chat.management.doctor.installation import Finding
from chat.management.doctor.providers import check_providers
from chat.providers.catalog import Provider
from chat.providers.configured import is_http_address
from chat.providers.listing import NoListing, list_models
from chat.providers.profiles import PROFILES
from chat.runtime import runtime
from chat.views.http.access import signed_in
from chat.views.notices import translated
from chat.views.setup.access import require_superuser

DOUBLE_CLICK_SECONDS = 2


@dataclass(frozen=True, slots=True)
class _Test:
    provider: Provider
    findings: Future[list[list[Finding]]]
    began: float = field(default_factory=time.monotonic)

    def serves(self, provider: Provider) -> bool:
        is_new = time.monotonic() - self.began < DOUBLE_CLICK_SECONDS
        return provider == self.provider and (is_new or not self.findings.done())


_last_tests: dict[str, _Test] = {}
_lock = threading.Lock()


@require_POST
@signed_in
async def test(request: HttpRequest, provider: str) -> HttpResponse:
    """A test costs tokens, so a second click shares the first one's."""
    found = await runtime.read(_find, request, provider)
    with _lock:
        last = _last_tests.get(provider)
        if not (last and last.serves(found)):
            last = _Test(found, runtime.in_background(check_providers([found])))
            _last_tests[provider] = last
    [findings] = await asyncio.shield(asyncio.wrap_future(last.findings))
    return await runtime.read(render, request, "chat/setup/findings.html", {"findings": findings})


@require_safe
@signed_in
@never_cache
async def models(request: HttpRequest, provider: str) -> HttpResponse:
    """Asked afresh, as the picker's copy may date from before the key was put right."""
    found, names, problem = await runtime.read(_find, request, provider), [], ""
    try:
        names = await list_models(found, runtime.client_for) if found.profile.lists_models else []
    except NoListing as error:
        problem = str(error)
    context = {"names": names, "problem": problem}
    return await runtime.read(render, request, "chat/setup/models.html", context)


def first_model(profile: str, address: str, key: str) -> str:
    """Of a server that is about to be added. The default provider cannot be without a model."""
    key, address = one_line(key, "key"), one_line(address, "address")
    if not is_http_address(address) or re.search("[@?# ]", address) or not key.isascii():
        return ""  # which saving refuses, and says why
    server = Provider(profile, PROFILES[profile], address.rstrip("/"), "", key)
    try:
        names = runtime.in_background(list_models(server, runtime.client_for)).result()
    except NoListing as error:
        text = gettext("The server gave no list (%(cause)s). Check its address, or type a model.")
        raise ValidationError({"model": text % {"cause": translated(str(error))}}) from None
    if not names:
        raise ValidationError({"model": gettext("The server lists no chat model. Type one.")})
    return names[0]


def _find(request: HttpRequest, name: str) -> Provider:
    require_superuser(request)
    for provider in conf.providers():
        if provider.name == name != "local":
            return provider
    raise Http404
