"""Errors in OpenAI's shape, with the statuses by which its clients choose what to raise."""

from typing import Any

from chat.agent.events import Failure, FailureKind
from chat.agent.notices import JOINED, Notice
from chat.providers.errors import RELAYED_CODES

TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}
# By a notice's code. Any other failure is a 502, also a refused key, which is not the caller's.
FAILURES = {
    "rate_limited": (429, "rate_limit_exceeded"),
    "request_over_rate": (429, "rate_limit_exceeded"),
    "answer_over_rate": (429, "rate_limit_exceeded"),
    "no_balance": (429, "insufficient_quota"),
    "overflow": (400, "context_length_exceeded"),
    "moderated": (400, "content_filter"),
    "request_refused": (400, "request_refused"),
    "too_many_pictures": (400, "too_many_pictures"),
    "model_without_tools": (400, "model_without_tools"),
    "started_without_tools": (400, "model_without_tools"),
    "tool_call_refused": (400, "tool_use_failed"),
    "unknown_model": (404, "model_not_found"),
    "request_too_large": (413, "request_too_large"),
}
FAILURES |= {relayed: FAILURES[code] for code, relayed in RELAYED_CODES.items()}


class RelayError(Exception):
    """`param` is the path of the field at fault, such as `messages[2].content`."""

    def __init__(
        self, message: str, param: str | None = None, *, status: int = 400, code: str | None = None
    ) -> None:
        super().__init__(message)
        self.message, self.param, self.status, self.code = message, param, status, code

    def body(self) -> dict[str, Any]:
        usual = "server_error" if self.status >= 500 else "invalid_request_error"
        kind = TYPES.get(self.status, usual)
        return {
            "error": {"message": self.message, "type": kind, "param": self.param, "code": self.code}
        }


def invalid(param: str, expected: str) -> RelayError:
    return RelayError(f"`{param}` must be {expected}.", param, code="invalid_value")


def unsupported(param: str, why: str) -> RelayError:
    return RelayError(f"`{param}` is not supported: {why}.", param, code="unsupported_parameter")


def failure_error(failure: Failure) -> RelayError:
    cause = cause_of(failure.message)
    if not cause and failure.kind is FailureKind.OVERFLOW:
        cause = "overflow"
    status, code = FAILURES.get(cause, (502, cause or None))
    return RelayError(failure.message, status=status, code=code)


def cause_of(text: str) -> str:
    """The code of a notice, or of the first of several."""
    while isinstance(text, Notice) and text.code == JOINED:
        text = text.parameters["0"]
    return text.code if isinstance(text, Notice) else ""
