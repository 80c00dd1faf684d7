import asyncio
import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from chat.agent.messages import ToolUse
from chat.runtime import runtime
from chat.tools.toolbox import Tools
from tests.support.ports import Port
from tests.support.site import wait_for

SERVER = str(Path(__file__).with_name("server.py"))
TIME = {"command": sys.executable, "args": ["-m", "mcp_server_time", "--local-timezone", "UTC"]}


async def ready():
    await asyncio.wrap_future(runtime.mcp.configured().check(60))
    assert {(each.state, each.problem) for each in runtime.mcp.states()} == {("ready", "")}


async def call(name, **arguments):
    use = ToolUse("call_1", name, json.dumps(arguments))
    return await asyncio.wait_for(Tools(runtime.mcp.tools()).run(use), 60)


async def until(condition):
    return await asyncio.to_thread(wait_for, condition)


def child(word):
    """The one child with this argument, as soon as it runs."""

    def has_word(process):
        with suppress(psutil.NoSuchProcess):
            return word in process.cmdline()

    (found,) = wait_for(lambda: list(filter(has_word, psutil.Process().children())))
    return found


class HttpServer:
    def __init__(self, folder, *options):
        self._port = Port()
        self.port = self._port.number
        self._journal, self.log, self._options = folder / "calls", folder / "http.log", options
        self.entry = {
            "url": f"http://127.0.0.1:{self.port}/mcp",
            "headers": {"Authorization": "Bearer open-sesame"},
        }

    def start(self):
        command = [sys.executable, "-u", SERVER, self._journal, str(self.port), *self._options]
        with self.log.open("w") as log:
            self._process = subprocess.Popen(command, stdout=log, stderr=log)
        wait_for(lambda: "Uvicorn running" in self.log.read_text(), timeout=60)

    def kill(self):
        self._process.kill()
        self._process.wait()

    def calls(self):
        return self._journal.read_text().split()
