"""Says what a provider's error means: its cause, what to do, and whether a retry can help."""

import re
from dataclasses import dataclass
from typing import Any

from chat.agent.events import FailureKind
from chat.agent.notices import Notice, quoting
from chat.providers.error_body import ErrorBody, find_error_body
from chat.providers.profile import Profile


class ProviderError(Exception):
    """The provider reported an error inside a response that had begun well."""

    def __init__(self, frame: dict[str, Any]) -> None:
        found = find_error_body(frame)
        self.said = ErrorBody(found.words or " ".join(found.codes), found.codes)
        super().__init__(self.said.words)


@dataclass(frozen=True, slots=True)
class KnownError:
    """A kind of error, known by one of `statuses`, or by `pattern` in its words and codes."""

    notice_code: str
    statuses: range | tuple[int, ...] = ()
    pattern: str = ""
    kind: FailureKind = FailureKind.FINAL


_OVERFLOW = KnownError(
    "overflow",
    pattern=r"maximum context length|context.(length|window).exceeded|prompt is too long"
    r"|exceeds? (the )?(available |model's )?context|exceed_context_size",
    kind=FailureKind.OVERFLOW,
)
# The first that fits is taken, so wordings that overrule a status come before it.
_KNOWN = (
    KnownError(
        "key_refused",
        (401,),
        r"API key not valid|(incorrect|valid).API.key|authentication_error",
    ),
    # Gemini words its limit per minute like an empty account, but names a time.
    KnownError("rate_limited", pattern=r"Please retry in \d", kind=FailureKind.TRANSIENT),
    KnownError(
        "no_balance",
        (402,),
        r"insufficient.(balance|quota|credits)|exceeded.(your.)?current.quota|balance is too low"
        r"|all available credits|billing_error|Arrearage|余额不足|^1113$",
    ),
    KnownError(
        "moderated",
        pattern=r"Content Exists Risk|data_?inspection_?failed|content_filter|content_policy"
        r"|content management policy|requires moderation|^1301$",
    ),
    KnownError("started_without_tools", pattern=r"--jinja|--enable-auto-tool-choice"),
    KnownError("answer_over_rate", pattern=r"Request too large for.*\(OTPM\)"),
    # The room for the answer counts too, so a request that is made to fit the limit passes.
    KnownError("request_over_rate", pattern=r"Request too large for", kind=FailureKind.OVERFLOW),
    KnownError(
        "too_many_pictures",
        pattern=r"too (many images|much media)|(number of images|image count).{0,20}exceeds"
        r"|images, exceeding the max|at most \d+ image",
    ),
    KnownError("rate_limited", statuses=(429,), kind=FailureKind.TRANSIENT),
    _OVERFLOW,
    KnownError("request_too_large", (413,), r"^request_too_large$|request payload size exceeds"),
    KnownError("server_fault", statuses=(408, *range(500, 600)), kind=FailureKind.TRANSIENT),
    KnownError(
        "unknown_model",
        pattern=r"supported API model names|model.{0,80}(not exist|not.found)"
        r"|(unknown|invalid|not a valid) model|DeploymentNotFound|^model: ",
    ),
    KnownError(
        "model_without_tools",
        pattern=r"does not support tools|support tool use|tools with reasoning_effort",
    ),
    KnownError(
        "request_refused",
        pattern=r"^invalid_encrypted_content$|encrypted content.*could not be (verified|decrypted)",
        kind=FailureKind.FOREIGN_REASONING,
    ),
    KnownError(
        "request_refused",
        pattern=r"verified to generate reasoning summaries",
        kind=FailureKind.NO_SUMMARIES,
    ),
    KnownError("tool_call_refused", pattern=r"^tool_use_failed$"),
    KnownError("no_endpoint", (404, 405, *range(300, 400)), r"Unexpected endpoint"),
    KnownError("access_denied", (403,)),
    KnownError("request_refused", range(400, 500)),
    # What is left came with HTTP 200 and names no status.
    KnownError(
        "rate_limited",
        pattern=r"rate.?limit|too.?many.?requests|throttl|^130[235]$",
        kind=FailureKind.TRANSIENT,
    ),
    KnownError("request_refused", pattern=r"^invalid_"),
    KnownError(
        "server_fault",
        pattern=r"overload|server.?error|internal.?error|^api_error$|unavailable|timeout|timed out"
        r"|was interrupted|insufficient_system_resource|network_error",
        kind=FailureKind.TRANSIENT,
    ),
)
_UNKNOWN = KnownError("provider_error")
# The usual advice is about how we build a request. A caller of `/v1/` builds its own.
RELAYED_CODES = {
    "overflow": "relayed_overflow",
    "moderated": "relayed_moderated",
    "answer_over_rate": "relayed_answer_over_rate",
    "too_many_pictures": "relayed_too_many_pictures",
    "request_too_large": "relayed_request_too_large",
    "unknown_model": "relayed_unknown_model",
}


def explain(
    profile: Profile, status: int, said: ErrorBody, is_relayed: bool = False
) -> tuple[str, FailureKind]:
    """`status` is 200 for an error that came inside the stream."""
    known = diagnose(profile, (said.status or 200) if status == 200 else status, said)
    code = known.notice_code
    notice = Notice(
        RELAYED_CODES.get(code, code) if is_relayed else code,
        provider=profile.label,
        status="" if status == 200 else f" (HTTP {status})",
        setting=profile.key_name or "AGENT_API_KEY",
    )
    return quoting(notice, said.words), known.kind


def diagnose(profile: Profile, status: int, said: ErrorBody) -> KnownError:
    text = "\n".join([said.words, *said.codes])
    for known in _KNOWN:
        patterns = (known.pattern, profile.overflow if known is _OVERFLOW else "")
        if status in known.statuses or any(
            re.search(pattern, text, re.IGNORECASE | re.MULTILINE)
            for pattern in patterns
            if pattern
        ):
            return known
    return _UNKNOWN


# What a `Closed` can give as its fault, and two causes for the last of them.
def silent(seconds: float) -> Notice:
    return Notice("silent", count=f"{seconds:g}")


def connection_broken(cause: str) -> Notice:
    return Notice("connection_broken", cause=cause)


def unreachable(address: str, cause: str) -> Notice:
    return Notice("unreachable", address=address, cause=cause)


CONNECTION_REFUSED = Notice("connection_refused")
CONNECTION_TIMED_OUT = Notice("connection_timed_out")
