"""The site as docs/deployment.md sets it up, with a home and a scripted provider of its own."""

import json
import os
import sys
from contextlib import ExitStack

from dotenv import dotenv_values

from tests.support.nginx import Nginx
from tests.support.ports import Port
from tests.support.postgres import Postgres, query
from tests.support.provider import ScriptedProvider
from tests.support.redis import Redis
from tests.support.site import MANAGE, ROOT, Site, command
from tests.support.weather import WeatherServer

PASSWORD = "correct horse"
ADD_USERS = """
import json
from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User
from agentsite.server.address import site_origin
from agentsite.models import SignInLink

password = make_password({password!r})
users = [
    User.objects.create(
        username=name, password=password, is_staff=name == "admin", is_superuser=name == "admin"
    )
    for name in {names!r}
]
print(json.dumps({{u.username: SignInLink.objects.issue(u, site_origin()) for u in users}}))
"""
WITH_HEARTBEAT = """
import sys
sys.path.insert(0, {root!r})
from agentsite.cli import main
from chat.views.http import sse
sse.HEARTBEAT_SECONDS = {seconds}
main()
"""


class Deployment:
    """nginx in front of two places for a process. `start` fills one. Keywords are settings."""

    def __init__(self, folder, prefix="", heartbeat=None, **env):
        self.folder, self.prefix = folder, prefix
        self.sites = {}
        self._program = MANAGE
        if heartbeat:
            code = WITH_HEARTBEAT.format(root=str(ROOT), seconds=heartbeat)
            self._program = [sys.executable, "-c", code]
        # An empty variable outranks the developer's own, and the checkout's .env.
        own = [*os.environ, *dotenv_values(ROOT / ".env")]
        self.env = {n: "" for n in own if n.startswith("AGENT_") or n.endswith("_API_KEY")}
        self.env |= {"DATABASE_URL": "", "REDIS_URL": "", "AGENT_TITLES": "off"} | env

    def __enter__(self):
        with ExitStack() as self._stack:
            self._open()
            self._stack = self._stack.pop_all()
        return self

    def __exit__(self, *exception):
        self._stack.close()

    def _open(self):
        enter = self._stack.enter_context
        self._ports = Port(), Port()
        self.ports = [port.number for port in self._ports]
        self.nginx = enter(Nginx(self.ports, self.prefix))
        self.url = self.nginx.origin + self.prefix
        self.provider, weather = enter(ScriptedProvider()), enter(WeatherServer())
        self.env |= {
            "AGENT_HOME": self.folder / "home",
            "AGENT_PUBLIC_URL": self.url,
            "AGENT_BASE_URL": self.provider.url,
            "DEEPSEEK_API_KEY": self.provider.key,
            "AGENT_GEOCODING_URL": weather.geocoding_url,
            "AGENT_FORECAST_URL": weather.forecast_url,
        }

    def start(self, place):
        launch = [*self._program, "serve", "--port", str(self.ports[place])]
        site = Site(self.folder, "--no-link", launch=launch, **self.env)
        self.sites[place] = self._stack.enter_context(site)

    def kill(self, place):
        self.sites[place].kill()

    def add_users(self, *names):
        """A sign-in link for each. The one named "admin" is a superuser."""
        code = ADD_USERS.format(names=names, password=PASSWORD)
        done = command("shell", "--no-imports", "--command", code, **self.env)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)


class Cluster(Deployment):
    """Both processes run, on PostgreSQL and Redis."""

    def _open(self):
        super()._open()
        self.redis = self._stack.enter_context(Redis())
        self.postgres = self._stack.enter_context(Postgres())
        self.env |= {"DATABASE_URL": self.postgres.url, "REDIS_URL": self.redis.url}
        self.start(0)
        self.start(1)

    def query(self, sql, *parameters):
        return query(self.postgres.url, sql, parameters)

    def connections(self):
        sql = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'agentsite'"
        return self.query(sql)[0][0]

    def running(self):
        return self.query("SELECT count(*) FROM chat_run WHERE state = 'running'")[0][0]

    def exchanges(self):
        """For each run: its question, its state and the text of its last reply."""
        return self.query(
            """SELECT question.content, run.state, (
                   SELECT content FROM chat_message
                   WHERE run_id = run.id AND role = 'assistant' ORDER BY id DESC LIMIT 1
               )
               FROM chat_run run JOIN chat_message question ON question.id = run.question_id"""
        )
