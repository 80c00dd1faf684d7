"""What a host can get wrong in its settings, and what it may write there."""

import sys
from copy import deepcopy
from pathlib import Path
from types import ModuleType

import pytest
from django.db import connections

from chat import conf
from chat.conf import setup_checks
from chat.conf.setup_checks import check_setup
from chat.runs.tools.available import python_tools


def only(id):
    [finding] = check_setup()
    assert finding.id == id
    return f"{finding.msg} {finding.hint}"


def test_our_own_project_passes():
    assert check_setup() == []


@pytest.mark.parametrize("name", ["Session", "CsrfView", "Authentication"])
def test_missing_middleware(name, settings):
    settings.MIDDLEWARE = [path for path in settings.MIDDLEWARE if f".{name}Middle" not in path]

    assert f'{name}Middleware" to MIDDLEWARE' in only("chat.E003")


def test_missing_static_files(settings):
    settings.INSTALLED_APPS = [app for app in settings.INSTALLED_APPS if "staticfiles" not in app]

    assert "django.contrib.staticfiles" in only("chat.E002")


def test_missing_urls_and_sign_in(settings):
    for url in ("no-such-name", "/no/such/path/"):
        settings.LOGIN_URL = url
        assert "LOGIN_URL" in only("chat.W002")
    settings.LOGIN_URL = "https://sso.example.com/"
    assert check_setup() == []
    settings.ROOT_URLCONF = ModuleType("urls")
    settings.ROOT_URLCONF.urlpatterns = []
    assert 'include("chat.urls")' in only("chat.W001")


def test_missing_templates(settings):
    settings.TEMPLATES = [settings.TEMPLATES[0] | {"OPTIONS": {}}]
    assert "context_processors.auth" in only("chat.E004")
    settings.TEMPLATES = []
    assert "APP_DIRS" in only("chat.E004")
    assert "pip's -e" in only("chat.E004")


@pytest.mark.parametrize(
    ("base", "complaint"),
    [
        (None, "TemplateDoesNotExist: site.html"),
        ("{% oops %}", "TemplateSyntaxError"),
        ("{% block content %}{% endblock %}", "block chat_head"),
        ("{% block head %}{% endblock %}", "block chat_content"),
    ],
)
def test_a_base_template_that_does_not_fit(base, complaint, settings, tmp_path):
    (tmp_path / "chat").mkdir()
    layout = Path(__file__).parent / "project/templates/chat/layout.html"
    (tmp_path / "chat/layout.html").write_bytes(layout.read_bytes())
    if base:
        (tmp_path / "site.html").write_text(base)
    templates = deepcopy(settings.TEMPLATES)
    templates[0]["DIRS"].insert(0, tmp_path)
    settings.TEMPLATES = templates

    assert complaint in only("chat.E005")


@pytest.mark.parametrize(
    ("vendor", "name", "options", "id", "fix"),
    [
        ("mysql", "shop", {}, "chat.E006", "PostgreSQL"),
        ("sqlite", ":memory:", {}, "chat.W004", "to a file"),
        ("sqlite", "db", {"transaction_mode": "IMMEDIATE"}, "chat.W005", "journal_mode=WAL"),
        ("sqlite", "db", {"init_command": "pragma journal_mode = wal"}, "chat.W005", "IMMEDIATE"),
    ],
)
def test_a_database_that_does_not_fit(vendor, name, options, id, fix, monkeypatch):
    connection = connections["default"]
    monkeypatch.setattr(connection, "vendor", vendor)
    monkeypatch.setattr(connection, "settings_dict", {"NAME": name, "OPTIONS": options})

    assert fix in only(id)


def test_runserver_without_daphne(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["manage.py", "runserver"])
    assert check_setup() == []
    monkeypatch.setattr(setup_checks, "get_commands", lambda: {"runserver": "django.core"})
    assert "daphne" in only("chat.W003")


def test_settings_need_not_be_text(settings, tmp_path):
    settings.AGENT_HOME, settings.AGENT_TITLES, settings.AGENT_RETRIES = tmp_path, False, 0
    settings.AGENT_TOOLS = ["tests.python_api.tools", Path(__file__).parents[1] / "runs/shop.py"]

    assert (conf.home(), conf.model_writes_titles(), conf.retries()) == (tmp_path, False, 0)
    assert {"tests.python_api.tools", str(settings.AGENT_TOOLS[1])} < {
        tool.source for tool in python_tools()
    }


def test_an_apps_tools_may_be_a_package_and_a_fault_is_placed(settings, tmp_path, monkeypatch):
    tool = 'from agentsite import tool\n@tool\ndef brew() -> str:\n    """Make tea."""\n'
    files = {
        "kitchen/tools/__init__.py": "from kitchen.tools.tea import brew",
        "kitchen/tools/tea.py": tool,
        "pantry/tools.py": "from agentsite import api  # and no tool",
        "cellar/tools.py": "import agentsite\n1 / 0",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)

    settings.INSTALLED_APPS = [*settings.INSTALLED_APPS, "kitchen", "pantry"]
    assert python_tools()[-1].name == "brew"
    settings.INSTALLED_APPS = [*settings.INSTALLED_APPS, "cellar"]
    with pytest.raises(conf.OptionError, match=r"cellar.tools\.py, line 2: ZeroDivisionError"):
        python_tools()
