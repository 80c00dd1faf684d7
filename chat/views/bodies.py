"""How large a request's body may be. Its head decides, so a server can refuse it unread."""

from dataclasses import dataclass

from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils import translation
from django.utils.translation import gettext as _
from django.views import defaults

from chat import limits
from chat.files.file import MAX_FILES
from chat.limits import MB
from chat.views.api.call import error_response

SMALLEST_LIMIT = MB


@dataclass(frozen=True, slots=True)
class BodyLimit:
    size: int
    setting: str

    def refusal(self, request: HttpRequest) -> HttpResponse:
        with translation.override(translation.get_language_from_request(request)):
            why = _("What you sent is larger than the limit of {size} MB, set by {setting}.")
        why = why.format(size=self.size // MB, setting=self.setting)
        if _is_api(request):
            return error_response(413, why)
        if "HX-Request" in request.headers:
            alert = render_to_string("chat/alert.html", {"alert": why, "oob": True})
            return HttpResponse(alert, status=413)
        return HttpResponse(why, "text/plain; charset=utf-8", status=413)


def limit_of(request: HttpRequest) -> BodyLimit:
    """Routes are told by how they end, since the site may be served under a prefix."""
    has_files = request.headers.get("Content-Type", "").startswith("multipart/form-data")
    if _is_api(request) or not has_files:
        return _fields()
    if request.path.endswith("/import"):
        form = 64 * 1024  # around the file
        return BodyLimit(limits.import_bytes() + form, limits.import_bytes.setting)
    files = MAX_FILES * limits.attachment_bytes()
    return BodyLimit(_fields().size + files, limits.attachment_bytes.setting)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    """A `handler400`. In a form with files, only Django can tell that the text is too long."""
    if isinstance(exception, RequestDataTooBig):
        return _fields().refusal(request)
    return defaults.bad_request(request, exception)


def _fields() -> BodyLimit:
    return BodyLimit(settings.DATA_UPLOAD_MAX_MEMORY_SIZE, limits.message_length.setting)


def _is_api(request: HttpRequest) -> bool:
    return request.path.rpartition("/")[0].endswith("/api")
