"""The database, and Redis, through which several processes wake each other."""

import os
from typing import Any

from django.core.exceptions import ImproperlyConfigured

from agentsite.database.url import postgresql
from agentsite.settings.base import AGENT_HOME

SQLITE_DATABASE: dict[str, Any] = {
    "ENGINE": "django.db.backends.sqlite3",
    "NAME": AGENT_HOME / "agentsite.sqlite3",
    # Without these, a second writer meets "database is locked".
    "OPTIONS": {
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL",
        "transaction_mode": "IMMEDIATE",
        "timeout": 5,
    },
}
_url = os.environ.get("DATABASE_URL", "").strip()
DATABASES: dict[str, Any] = {"default": postgresql(_url) if _url else SQLITE_DATABASE}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

if _redis := os.environ.get("REDIS_URL", "").strip():
    from redis.connection import parse_url

    try:
        parse_url(_redis)  # type: ignore[no-untyped-call]
    except ValueError:
        # The error's own words could repeat the password.
        raise ImproperlyConfigured("REDIS_URL must look like redis://127.0.0.1:6379/0.") from None
    # The other layer of channels_redis times out when it is idle.
    CHANNEL_LAYERS = {
        "chat": {
            "BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer",
            "CONFIG": {"hosts": [_redis], "prefix": "agentsite"},
        }
    }
