import asyncio
import gc
import signal
from contextlib import ExitStack

import pytest
from django.contrib.auth.models import Permission
from django.contrib.contenttypes.models import ContentType
from django.db import connection, transaction
from django.test import TransactionTestCase

from chat import conf
from chat.models import Conversation
from chat.runtime import runtime
from tests.support.migrated import migrated
from tests.support.provider import ScriptedProvider
from tests.support.runs import in_database
from tests.support.site import Site
from tests.support.weather import WeatherServer


def pytest_configure():
    gc.set_threshold(20_000)  # collecting less often shortens the suite
    # Under `nohup` or `&` these are ignored, and the programs that tests signal would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if hasattr(signal, "SIGHUP"):
        signal.signal(signal.SIGHUP, signal.SIG_DFL)


@pytest.hookimpl(tryfirst=True)  # before -m chooses
def pytest_collection_modifyitems(config, items):
    for item in items:
        if {"start_site", "browser", "terminal", "piped"}.intersection(item.fixturenames):
            item.add_marker("slow")
    config.hook.pytest_deselected(items=[item for item in items if not _suits_database(item)])
    items[:] = filter(_suits_database, items)


def pytest_collection_finish():
    gc.freeze()


def _suits_database(item):
    """A test that uses no database runs once, with SQLite."""
    if marker := item.get_closest_marker("only_on"):
        return marker.args == (connection.vendor,)
    uses_one = item.get_closest_marker("django_db") or {"db", "transactional_db"} & {
        *item.fixturenames
    }
    return connection.vendor == "sqlite" or uses_one


@pytest.fixture(scope="session", autouse=True)
def quick_flush():
    """Django's own flush truncates, and makes every permission again, after each test."""

    def flush(case):
        kept = Permission._meta.db_table, ContentType._meta.db_table
        with transaction.atomic(), connection.cursor() as cursor:
            for table in connection.introspection.django_table_names():
                if table not in kept:
                    cursor.execute(f"DELETE FROM {connection.ops.quote_name(table)}")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(TransactionTestCase, "_fixture_teardown", flush)
        yield


@pytest.fixture(scope="session")
def django_db_keepdb():
    """The database is new, and goes with its home or cluster."""
    return True


@pytest.fixture(scope="session")
def django_db_modify_db_settings():
    """Each pytest process has a home of its own, so its database needs no other name."""
    if connection.vendor == "sqlite":
        migrated(conf.home())


@pytest.fixture(autouse=True)
def no_old_model_lists():
    """They are kept by address, and a new server may get the port of an earlier test's."""
    runtime.model_lists.clear()


@pytest.fixture
def weather(monkeypatch):
    with WeatherServer() as server:
        monkeypatch.setenv("AGENT_GEOCODING_URL", server.geocoding_url)
        monkeypatch.setenv("AGENT_FORECAST_URL", server.forecast_url)
        yield server


@pytest.fixture
def provider(monkeypatch, weather):
    """A scripted DeepSeek, configured for this process and for those that it starts."""
    with ScriptedProvider() as server:
        monkeypatch.setenv("AGENT_BASE_URL", server.url)
        monkeypatch.setenv("DEEPSEEK_API_KEY", server.key)
        yield server


@pytest.fixture
def anthropic(monkeypatch, provider):
    """The same server as a scripted Anthropic. Name it before `site`, which copies the settings."""
    monkeypatch.setenv("AGENT_PROVIDER", "anthropic")
    monkeypatch.setenv("ANTHROPIC_API_KEY", provider.key)
    # With its key and no address of its own, DeepSeek would be reached for real.
    monkeypatch.setenv("DEEPSEEK_API_KEY", "")
    return provider


@pytest.fixture(params=["openai", "anthropic"])
def either_protocol(request):
    """The scripted server, once for each protocol. Its `protocol` says which."""
    server = request.getfixturevalue("anthropic" if request.param == "anthropic" else "provider")
    server.protocol = request.param
    return server


@pytest.fixture
def owner(transactional_db, django_user_model):
    return django_user_model.objects.create_superuser("owner")


@pytest.fixture
def stranger(owner, django_user_model):
    return django_user_model.objects.create_user("stranger", password="correct horse")


@pytest.fixture
def conversation(owner):
    return Conversation.objects.create(owner=owner)


@pytest.fixture
async def runs(owner, provider):
    """For async tests that start runs in this process. It ends those that are left."""
    yield
    await asyncio.wait_for(runtime.worker().stop(0), 30)
    await runtime.worker().clients.close()
    await in_database(lambda: connection.close())


@pytest.fixture
def start_site(owner, provider, tmp_path):
    """Starts `serve` on the tests' database. Keywords are added to its environment."""
    with ExitStack() as sites:
        yield lambda *arguments, **env: sites.enter_context(Site(tmp_path, *arguments, **env))


@pytest.fixture
def site(start_site):
    return start_site()
