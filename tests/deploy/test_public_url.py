"""How `AGENT_PUBLIC_URL` is read."""

import pytest
from django.core.exceptions import ImproperlyConfigured

from agentsite.settings.options import address


@pytest.mark.parametrize(
    ("url", "parts"),
    [
        (" ", ("", "")),
        ("HTTPS://Chat.Example.com:443/", ("https://chat.example.com", "")),
        ("https://example.com:8443/Team/chat-2/", ("https://example.com:8443", "/Team/chat-2")),
        ("http://[::1]:80/c", ("http://[::1]", "/c")),
    ],
)
def test_the_origin_is_written_as_a_browser_would_and_the_path_is_kept(monkeypatch, url, parts):
    monkeypatch.setenv("AGENT_PUBLIC_URL", url)

    assert address("AGENT_PUBLIC_URL") == parts


@pytest.mark.parametrize("path", ["//chat", "/a/../b", "/a b", "/<id>", "/聊天", "/a#b", "/x/api/"])
def test_a_path_that_routes_or_cookies_would_misread_is_refused(monkeypatch, path):
    monkeypatch.setenv("AGENT_PUBLIC_URL", f"https://example.com{path}")

    with pytest.raises(ImproperlyConfigured, match="AGENT_PUBLIC_URL must"):
        address("AGENT_PUBLIC_URL")
