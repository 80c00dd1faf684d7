"""What is logged. Conversations are kept out, and advice that does not fit is reworded."""

import logging
import re
from collections.abc import Iterator
from traceback import format_tb
from typing import Any

from agentsite.settings import options

# What these loggers put in the line itself: an exception's words, a callback's arguments, and the
# query of an address, which holds search words and sign-in links.
_QUOTED = {
    "asyncio": re.compile(r"[\n(].*", re.DOTALL),
    "daphne.server": re.compile(r"(?<=inside application):.*|\?\S+", re.DOTALL),
}
_SHARED_LINK = re.compile(r"(?<=/s/)[\w-]{32}")


class DiscreetFormatter(logging.Formatter):
    """Shows an exception's place and type, but not its words, which may quote a message."""

    def formatMessage(self, record: logging.LogRecord) -> str:
        if quoted := _QUOTED.get(record.name):
            record.message = quoted.sub("", record.message)
        record.message = _SHARED_LINK.sub("…", record.message)
        return super().formatMessage(record)

    def formatException(self, ei: Any) -> str:
        return "".join(_outline(ei[1], set())).rstrip()


def _outline(error: BaseException | None, seen: set[int]) -> Iterator[str]:
    if error is None or id(error) in seen:
        return
    seen.add(id(error))
    yield from _outline(error.__cause__ or error.__context__, seen)
    for member in error.exceptions if isinstance(error, BaseExceptionGroup) else ():
        yield from _outline(member, seen)
    yield "Traceback (most recent call last):\n"
    yield from format_tb(error.__traceback__)
    yield f"{type(error).__qualname__} (AGENT_LOG_LEVEL=debug shows its message)\n"


class RefusedHostFilter(logging.Filter):
    """Django logs a traceback and points to ALLOWED_HOSTS, which users here cannot edit."""

    def filter(self, record: logging.LogRecord) -> bool:
        problem = record.getMessage().partition(" You may need")[0]
        record.msg = f"{problem} If that is this site's name, set AGENT_PUBLIC_URL."
        record.args, record.exc_info = (), None
        return True


_level = options.choice("AGENT_LOG_LEVEL", "warning", "info", "debug").upper()

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {
            "class": "logging.Formatter"
            if _level == "DEBUG"
            else "agentsite.settings.logs.DiscreetFormatter",
            "format": "%(asctime)s %(levelname)s %(name)s: %(message)s",
        }
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "filters": {"hosts": {"()": "agentsite.settings.logs.RefusedHostFilter"}},
    "loggers": {
        # Only ours: at INFO, libraries log addresses, which hold search words and sign-in links.
        "chat": {"level": _level},
        "channels_redis": {"level": "CRITICAL"},  # a traceback a second while Redis is down
        "django": {"handlers": [], "level": "WARNING"},
        "django.request": {"level": "ERROR"},
        "django.security.DisallowedHost": {"filters": ["hosts"]},
    },
}
