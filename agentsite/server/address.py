"""Where the site is reached, so that a link printed by another command leads to it."""

from django.conf import settings

from chat import conf

DEFAULT_URL = "http://127.0.0.1:8000"


def remember_address(address: str) -> None:
    (path := conf.home() / "last_address").touch(0o600)
    path.write_text(address, "utf-8")


def site_origin() -> str:
    """The public one, or else where a server last listened. `reverse` adds any prefix."""
    path = conf.home() / "last_address"
    return settings.AGENT_ORIGIN or (path.read_text("utf-8") if path.exists() else DEFAULT_URL)
