"""Starts `manage.py` by forking a process that has imported the libraries already.

The suite starts it hundreds of times, and importing them is most of what a start costs. Settings,
Django's set-up and the event loop are still made anew in each. Where there is no fork, or a test
gives a launch command of its own, the program is started the ordinary way.
"""

import atexit
import gc
import multiprocessing
import os
import runpy
import signal
import subprocess
import sys
import threading
from multiprocessing.connection import Connection, wait
from pathlib import Path

CAN_FORK = sys.platform == "linux"
# None of these reads the settings or the environment, or starts a thread, when it is imported.
LIBRARIES = [
    "aiohttp",
    "comrak",
    "django.contrib.admin.options",
    "django.contrib.auth.hashers",
    "django.core.checks",
    "django.core.handlers.asgi",
    "django.core.management",
    "django.db.backends.sqlite3.base",
    "django.db.migrations.autodetector",
    "django.db.migrations.executor",
    "django.forms",
    "django.template.defaulttags",
    "django.test",
    "django.views.generic",
    "docstring_parser",
    "dotenv.parser",
    "filelock",
    "genai_prices",
    "genai_prices.data",
    "httpx",
    "httpx_aiohttp",
    "ijson",
    "nh3",
    "opentelemetry.trace",
    "platformdirs",
    "prompt_toolkit",
    "psycopg",
    "pydantic.main",
    "pytest",
    "requests",
    "simpleeval",
    "socksio",
    "twisted.web.http",
]
# The same holds for these parts of our own, which know nothing of Django.
OURS = [
    "chat.agent.compaction",
    "chat.agent.loop",
    "chat.files.read",
    "chat.providers.configured",
    "chat.providers.local",
    "chat.providers.transport",
    "chat.render",
    "chat.tools.builtin.calculator",
    "chat.tools.builtin.fetch",
    "chat.tools.builtin.weather",
    "chat.tools.mcp.servers",
    "chat.tools.toolbox",
]
# Each start polls all other children, and of two threads that poll one at once, one gets 255.
_polling = threading.Lock()


class Forked:
    """As much of `Popen` as the tests use. The standard streams are paths or descriptors.

    If the input is a terminal, it becomes the program's controlling one.
    """

    def __init__(self, command, env, cwd, streams):
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload([__name__, *LIBRARIES, *OURS])
        # A connection takes its descriptor along to the child.
        streams = [Connection(_open(stream, number)) for number, stream in enumerate(streams)]
        self._process = context.Process(target=_become, args=(command, env, cwd, streams))
        with _polling:
            self._process.start()
        for stream in streams:
            stream.close()
        self.pid = self._process.pid

    @property
    def returncode(self):
        with _polling:
            return self._process.exitcode

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        wait([self._process.sentinel], timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired("manage.py", timeout)
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _open(stream, number):
    if isinstance(stream, int):
        return os.dup(stream)
    return os.open(stream, os.O_WRONLY | os.O_CREAT | os.O_APPEND if number else os.O_RDONLY)


def _become(command, env, cwd, streams):
    gc.freeze()  # a collection would copy all of the parent's memory
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    if os.isatty(streams[0].fileno()):
        os.login_tty(os.dup(streams[0].fileno()))
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        with streams[number] as given:
            os.dup2(given.fileno(), number)
        stream = open(number, "w" if number else "r", encoding="utf-8", closefd=False)  # noqa: SIM115
        setattr(sys, name, stream)
    sys.argv = command[1:]
    sys.path.insert(0, str(Path(sys.argv[0]).parent))
    try:
        runpy.run_path(sys.argv[0], run_name="__main__")
    finally:
        atexit._run_exitfuncs()  # multiprocessing leaves without them
