"""A tea shop's site in one language, and the means to talk to it."""

import tomllib
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from django.contrib.auth.models import User
from playwright.sync_api import Page, expect

from chat.models import Agent, Conversation, Folder
from tests.agents.conftest import make_agent
from tests.documents.conftest import add_documents
from tests.support.provider import ScriptedProvider
from tests.support.site import Site, command
from tests.support.weather import WeatherServer

HERE = Path(__file__).parent


@dataclass
class Stage:
    page: Page
    provider: ScriptedProvider
    site: Site
    agent: Agent
    texts: dict

    def go(self, path):
        self.page.goto(self.site.url + path)

    def ask(self, question, *replies):
        footers = self.page.locator("article .about")
        before = footers.count()
        self.provider.script(*replies)
        self.page.locator("#composer textarea").fill(question)
        self.page.locator("#send").click()
        expect(footers).to_have_count(before + 1, timeout=60_000)
        self.page.wait_for_load_state()
        expect(self.page.locator("[sse-connect]")).to_have_count(0)


@contextmanager
def staged(browser, language, **options):
    texts = tomllib.loads((HERE / f"{language}.toml").read_text("utf-8"))
    user = User.objects.create_superuser(texts["user"])
    agent = make_agent(user, user.username, **texts["agent"])
    add_documents(agent, texts["documents"]["files"])
    for name, titles in [*texts["folders"].items(), (None, texts["recent"])]:
        folder = name and Folder.objects.create(owner=user, name=name)
        for title in titles:
            Conversation.objects.create(owner=user, title=title, folder=folder)
    with ScriptedProvider() as provider, WeatherServer() as weather, TemporaryDirectory() as logs:
        settings = {
            "AGENT_BASE_URL": provider.url,
            "DEEPSEEK_API_KEY": provider.key,
            "AGENT_GEOCODING_URL": weather.geocoding_url,
            "AGENT_FORECAST_URL": weather.forecast_url,
            "AGENT_SANDBOX": "auto",
            "AGENT_TOOLS": HERE / "tools.py",
            "ORDER_LABEL": texts["chat"]["label"],
        }
        with (
            Site(Path(logs), **settings) as site,
            browser.new_context(locale=texts["locale"], reduced_motion="reduce", **options) as tabs,
        ):
            stage = Stage(tabs.new_page(), provider, site, agent, texts)
            stage.go("/" + command("login", user.username).stdout.strip().split("/", 3)[3])
            yield stage
