"""Turns `DATABASE_URL` into Django's settings. Errors never quote it, as it holds a password."""

import os
from typing import Any
from urllib.parse import urlsplit

import dj_database_url
from django.core.exceptions import ImproperlyConfigured

TIMEOUT_SECONDS = 5
POOL_SIZE = 10
MALFORMED = (
    "DATABASE_URL must look like postgresql://user:password@host:5432/name. "
    "In the password, write / as %2F, ? as %3F, # as %23 and % as %25."
)


def postgresql(url: str) -> dict[str, Any]:
    try:
        parts = urlsplit(url)
        database: dict[str, Any] = dict(dj_database_url.parse(url))
    except ValueError:
        raise ImproperlyConfigured(MALFORMED) from None
    # The rest of a password that was cut at a slash would be printed as the database's name.
    is_cut = "@" in parts.path + parts.query + parts.fragment
    if parts.scheme not in ("postgresql", "postgres") or is_cut or not database["NAME"]:
        raise ImproperlyConfigured(MALFORMED)
    options = {
        "application_name": "agentsite",
        "connect_timeout": TIMEOUT_SECONDS,
        # Without these, a query to a host that has vanished waits for a quarter of an hour or more.
        "keepalives_idle": 10,
        "keepalives_interval": 5,
        "tcp_user_timeout": 30_000,
        **database.get("OPTIONS", {}),
        "pool": {
            "min_size": 1,
            "max_size": _pool_size(),
            "timeout": TIMEOUT_SECONDS,
            # The pause between tries doubles, so a long series would outlast the outage.
            "reconnect_timeout": TIMEOUT_SECONDS,
        },
    }
    return database | {"ENGINE": "agentsite.database.postgresql", "OPTIONS": options}


def _pool_size() -> int:
    text = os.environ.get("AGENT_DATABASE_POOL", "").strip() or str(POOL_SIZE)
    if not (text.isdecimal() and len(text) < 5 and int(text) >= 3):
        raise ImproperlyConfigured(f"AGENT_DATABASE_POOL is {text!r}, but must be from 3 to 9999.")
    return int(text)
