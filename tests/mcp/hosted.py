"""Runs `oauth_server.py`, and plays the user who signs in there."""

import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx

from tests.support.ports import Port
from tests.support.site import wait_for


class Hosted:
    def __init__(self, port):
        self.base = f"http://127.0.0.1:{port}"
        self.entry = {"url": f"{self.base}/mcp", "approval": False}
        self.http = httpx.Client(trust_env=False)

    def control(self, **orders):
        return self.http.post(f"{self.base}/control", json=orders).json()

    def agree(self, url, who):
        """The address that the browser is sent back to."""
        consent = self.http.get(url).headers["location"]
        return self.http.get(f"{consent}&who={who}").headers["location"]


@contextmanager
def hosted_server(folder):
    port, log = Port(), folder / "log"
    command = [sys.executable, "-u", Path(__file__).with_name("oauth_server.py"), str(port.number)]
    with log.open("w") as file, subprocess.Popen(command, stdout=file, stderr=file) as process:
        try:
            wait_for(lambda: "Uvicorn running" in log.read_text(), timeout=60)
            with (server := Hosted(port.number)).http:
                yield server
        finally:
            process.kill()
