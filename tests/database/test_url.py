"""DATABASE_URL, and what is said when it leads nowhere."""

import socket

import pytest
from django.core.exceptions import ImproperlyConfigured

from agentsite.database.url import postgresql
from tests.support.site import command


def test_the_parts_and_options_of_a_url_are_kept(monkeypatch):
    monkeypatch.setenv("AGENT_DATABASE_POOL", "4")
    found = postgresql("postgres://me:a%2F@b@127.0.0.1:6543/chat?sslmode=require&connect_timeout=9")
    parts = [found[name] for name in ("USER", "PASSWORD", "HOST", "PORT", "NAME")]
    assert parts == ["me", "a/@b", "127.0.0.1", 6543, "chat"]
    options = found["OPTIONS"]
    assert (options["sslmode"], options["connect_timeout"]) == ("require", 9)
    assert options["pool"]["max_size"] == 4


@pytest.mark.parametrize(
    "url",
    [
        "mysql://me:hunter2@127.0.0.1/chat",
        "hunter2://127.0.0.1/chat",
        "host=127.0.0.1 password=hunter2",
        "postgresql://me:hunter2@127.0.0.1",
        "postgresql://me:hunter2@127.0.0.1:port/chat",
        "postgresql://me:hunter2@[::1/chat",
        "postgresql://me:12/hunter2@127.0.0.1/chat",
        "postgresql://me:12/a#hunter2@127.0.0.1/chat",
        "postgresql://me:hunter2?x@127.0.0.1/chat",
    ],
)
def test_a_bad_url_is_refused_without_being_quoted(url):
    with pytest.raises(ImproperlyConfigured, match="must look like") as refusal:
        postgresql(url)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("size", ["2", "-1", "many", "1" * 5000])
def test_a_bad_pool_size(monkeypatch, size):
    monkeypatch.setenv("AGENT_DATABASE_POOL", size)
    with pytest.raises(ImproperlyConfigured, match="from 3 to 9999"):
        postgresql("postgresql://127.0.0.1/chat")


def test_a_database_that_cannot_be_used_is_explained_without_the_password(postgres, tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for url, cause in [
            (postgres.url.replace(f":{postgres.port}/", f":{deaf.getsockname()[1]}/"), "connect"),
            (postgres.url.replace("@", "x@"), "password authentication failed"),
            (postgres.create_database("ENCODING LATIN1 LOCALE 'C' TEMPLATE template0"), "UTF8"),
        ]:
            done = command("token", DATABASE_URL=url, AGENT_HOME=tmp_path)
            assert (done.returncode, done.stdout) == (1, "")
            assert done.stderr.startswith("agentsite: ")
            assert cause in done.stderr
            assert postgres.password not in done.stderr
