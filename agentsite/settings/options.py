"""Reads the project's own options from the environment. The app's are in `chat.conf`."""

import os
import re

from django.core.exceptions import ImproperlyConfigured

ON, OFF = ("1", "true", "yes", "on"), ("", "0", "false", "no", "off")
ADDRESS = re.compile(
    r"(?P<origin>https?://(\[[0-9a-f:.]+\]|[a-z0-9][a-z0-9.-]*)(:[0-9]{1,5})?)"
    r"(?P<path>(/[a-z0-9_-]+)*)",
    re.IGNORECASE | re.ASCII,
)


def switch(name: str) -> bool:
    text = os.environ.get(name, "").strip()
    if text.lower() not in ON + OFF:
        raise ImproperlyConfigured(f"{name} is {text!r}, but must be 1 or 0.")
    return text.lower() in ON


def choice(name: str, default: str, *others: str) -> str:
    text = os.environ.get(name, "").strip() or default
    if text.lower() not in (default, *others):
        raise ImproperlyConfigured(
            f"{name} is {text!r}, but must be {default}, {' or '.join(others)}."
        )
    return text.lower()


def address(name: str) -> tuple[str, str]:
    """A site's origin as a browser writes it, and its path with no final slash. Both may be ""."""
    if not (url := os.environ.get(name, "").strip()):
        return "", ""
    if not (found := ADDRESS.fullmatch(url.rstrip("/"))):
        raise ImproperlyConfigured(
            f"{name} must look like https://chat.example.com or https://example.com/chat. "
            "Its path may hold letters, digits, - and _."
        )
    origin, path = found["origin"].lower(), found["path"]
    if path.endswith("/api"):
        raise ImproperlyConfigured(f"{name} must not end in /api, which marks the HTTP API.")
    return origin.removesuffix(":443" if origin.startswith("https:") else ":80"), path


def count(name: str) -> int:
    """One of the app's whole numbers, or 0. The app's system check reports a bad one."""
    try:
        return int(os.environ.get(name, ""))
    except ValueError:
        return 0
