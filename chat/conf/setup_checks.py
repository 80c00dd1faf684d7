"""System checks of how a host project has set the app up. docs/embedding.md lists them."""

import sys
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from django.apps import apps
from django.conf import settings
from django.core.checks import CheckMessage, Error, Warning
from django.core.management import get_commands
from django.db import connection
from django.shortcuts import resolve_url
from django.template import Engine, Template, TemplateDoesNotExist, TemplateSyntaxError, loader
from django.template.loader_tags import BlockNode, ExtendsNode
from django.urls import NoReverseMatch, get_script_prefix, is_valid_path, reverse
from django.utils.module_loading import import_string

Findings = Iterator[CheckMessage]

STATICFILES = "django.contrib.staticfiles"
MIDDLEWARE = {
    "django.contrib.sessions.middleware.SessionMiddleware": "Nobody can stay signed in",
    "django.middleware.csrf.CsrfViewMiddleware": "Other sites can send messages as your users",
    "django.contrib.auth.middleware.AuthenticationMiddleware": "The pages cannot tell who asks",
}
AUTH_PROCESSOR = "django.contrib.auth.context_processors.auth"
LAYOUT, BLOCKS = "chat/layout.html", ("chat_head", "chat_content")
SQLITE_OPTIONS = (
    '{"init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL", '
    '"transaction_mode": "IMMEDIATE"}'
)


def check_setup(**kwargs: Any) -> list[CheckMessage]:
    found = list(_database())
    try:
        reverse("chat:home")
    except (NoReverseMatch, AttributeError):  # the latter without ROOT_URLCONF
        hint = (
            'Add path("assistant/", include("chat.urls")) to urlpatterns, in no other namespace. '
            "If you use only agentsite.api, silence this check."
        )
        return [*found, Warning("The assistant has no pages.", hint, id="chat.W001")]
    return [*found, *_static_files(), *_middleware(), *_templates(), *_sign_in(), *_server()]


def _static_files() -> Findings:
    if not apps.is_installed(STATICFILES):
        hint = f'Add "{STATICFILES}" to INSTALLED_APPS, and set STATIC_URL.'
        yield Error("The pages' styles and scripts cannot be found.", hint, id="chat.E002")


def _middleware() -> Findings:
    installed = [each for each in map(_imported, settings.MIDDLEWARE) if isinstance(each, type)]
    for path, effect in MIDDLEWARE.items():
        if not any(issubclass(each, import_string(path)) for each in installed):
            yield Error(f"{effect}.", f'Add "{path}" to MIDDLEWARE.', id="chat.E003")


def _imported(path: str) -> object:
    try:
        return import_string(path)
    except ImportError:
        return None  # Django reports it when it starts


def _templates() -> Findings:
    try:
        engine: Engine = loader.get_template("chat/base.html").template.engine  # type: ignore[attr-defined]
    except TemplateDoesNotExist:
        hint = (
            'Give TEMPLATES a DjangoTemplates backend with "APP_DIRS": True. '
            "If you installed agentsite with pip's -e, install it again without."
        )
        yield Error("The pages' templates cannot be found.", hint, id="chat.E004")
        return
    if AUTH_PROCESSOR not in engine.context_processors:
        hint = f'Add "{AUTH_PROCESSOR}" to the context_processors in TEMPLATES.'
        yield Error("The templates do not know the user.", hint, id="chat.E004")
    try:
        shown = _shown_blocks(engine, engine.get_template(LAYOUT))
    except (TemplateDoesNotExist, TemplateSyntaxError) as error:
        problem = f"{LAYOUT} cannot be used: {type(error).__name__}: {error}"
        yield Error(problem, "Correct it, or the template that it extends.", id="chat.E005")
        return
    for name in BLOCKS:
        if name not in shown:
            hint = f"Put {{% block {name} %}}{{% endblock %}} inside a block of your base template."
            yield Error(f"{LAYOUT} does not show the block {name}.", hint, id="chat.E005")


def _shown_blocks(engine: Engine, template: Template) -> set[str]:
    """It is read and not rendered, as a host's tags may need a request or the database."""
    blocks: list[Any] = template.nodelist.get_nodes_by_type(BlockNode)
    extends: list[Any] = template.nodelist.get_nodes_by_type(ExtendsNode)
    parent = extends[0].parent_name.var if extends else None
    # There is none, or it is not known before a request.
    if not isinstance(parent, str) or parent == template.name:
        return {block.name for block in blocks}
    inherited = _shown_blocks(engine, engine.get_template(parent))
    filled = (block for block in blocks if block.name in inherited)
    return inherited | {
        each.name for block in filled for each in block.get_nodes_by_type(BlockNode)
    }


def _sign_in() -> Findings:
    try:
        url = urlsplit(resolve_url(settings.LOGIN_URL))
        if url.netloc or is_valid_path("/" + url.path.removeprefix(get_script_prefix())):
            return
    except NoReverseMatch:
        pass
    yield Warning(
        f"Visitors are sent to sign in at {str(settings.LOGIN_URL)!r}, which is no page.",
        "Set LOGIN_URL to the name or the path of your sign-in page.",
        id="chat.W002",
    )


def _server() -> Findings:
    if "runserver" in sys.argv[1:2] and get_commands()["runserver"] in ("django.core", STATICFILES):
        hint = 'Put "daphne" first in INSTALLED_APPS, and set ASGI_APPLICATION.'
        yield Warning("This runserver uses WSGI; the assistant needs ASGI.", hint, id="chat.W003")


def _database() -> Findings:
    options = connection.settings_dict["OPTIONS"]
    if connection.vendor not in ("sqlite", "postgresql"):
        problem = f"The assistant cannot store its runs in {connection.display_name}."
        yield Error(problem, "Make SQLite or PostgreSQL the default database.", id="chat.E006")
    elif connection.vendor == "postgresql":
        return
    elif connection.settings_dict["NAME"] == ":memory:":
        hint = 'Set DATABASES["default"]["NAME"] to a file.'
        yield Warning("Each thread has its own SQLite database in memory.", hint, id="chat.W004")
    elif (
        "journal_mode=wal" not in "".join(options.get("init_command", "").lower().split())
        or str(options.get("transaction_mode")).upper() != "IMMEDIATE"
    ):
        hint = f'Set DATABASES["default"]["OPTIONS"] to {SQLITE_OPTIONS}.'
        yield Warning('Runs will meet "database is locked".', hint, id="chat.W005")
