"""Every error under `/v1/`, as a response in OpenAI's shape."""

from django.http import JsonResponse

from chat.api.auth import Unauthorized
from chat.providers.relay.errors import RelayError
from chat.runs.refusals import Refused, TooMany

NO_RETRY = {"X-Should-Retry": "false"}  # OpenAI's SDKs obey this, whatever the status
UNKNOWN_HOST = "The Host header does not name this site."


def error_response(error: RelayError, headers: dict[str, str] | None = None) -> JsonResponse:
    return JsonResponse(error.body(), status=error.status, headers=headers)


def unauthorized(error: Unauthorized) -> JsonResponse:
    refusal = RelayError(str(error), status=401, code="invalid_api_key")
    return error_response(refusal, {"WWW-Authenticate": "Bearer"})


def refused(refusal: Refused) -> JsonResponse:
    if isinstance(refusal, TooMany):
        error = RelayError(str(refusal), status=429, code="rate_limit_exceeded")
        return error_response(error, {"Retry-After": str(refusal.retry_after)})
    return error_response(RelayError(str(refusal), status=refusal.status))
