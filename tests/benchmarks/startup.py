"""How long `chat -p` takes until its request arrives, against all of `manage.py check`.

And how long `serve` takes to a signed-in page with a download pending, against one with a key.
Run it with `python -m tests.benchmarks.startup`. It exits 1 if a target is missed.
"""

import os
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from tests.support.local import serving_tiny_model
from tests.support.provider import Reply, ScriptedProvider
from tests.support.site import SERVE, Site, command, wait_for

ROUNDS = 9
TARGET = 2.0
DOWNLOAD_TARGET = 1.5


def with_key(provider, home):
    return {name: "" for name in os.environ if name.startswith("AGENT_")} | {
        "AGENT_HOME": home,
        "AGENT_PROVIDER": "deepseek",
        "AGENT_BASE_URL": provider.url,
        "AGENT_API_KEY": provider.key,
        "DATABASE_URL": "",
    }


def measure(provider, home):
    """Seconds for each, in turns, so that a busy machine slows both alike."""
    env, arrivals = with_key(provider, home), []

    def respond(body):
        arrivals.append(time.perf_counter())
        return Reply("Hello.")

    provider.respond = respond
    for _ in range(1 + ROUNDS):
        started = time.perf_counter()
        command("check", **env).check_returncode()
        checked = time.perf_counter()
        command("chat", "-p", "Hi", **env).check_returncode()
        yield checked - started, arrivals.pop() - checked


def seconds_to_page(home, env, then=lambda: None):
    started = time.perf_counter()
    with Site(Path(home), launch=list(SERVE), **env) as site:  # a copy is not forked
        assert 'id="composer"' in site.client().get("/").text
        seconds = time.perf_counter() - started
        then()
    return seconds


def measure_serve(provider, home):
    hosted = with_key(provider, home)
    with serving_tiny_model() as hub:
        hub.stalls = True
        local = hosted | {"AGENT_PROVIDER": "local", "AGENT_MODEL": "me/tiny"}
        local |= {"AGENT_BASE_URL": "", "HF_ENDPOINT": hub.url, "no_proxy": "127.0.0.1"}
        for _ in range(ROUNDS):
            plain = seconds_to_page(home, hosted)
            yield plain, seconds_to_page(home, local, lambda: wait_for(lambda: hub.stalled))
            wait_for(lambda: not hub.stalled)


def main():
    with ScriptedProvider() as provider, tempfile.TemporaryDirectory() as home:
        _, *rounds = measure(provider, home)  # the first one creates the database
        plain, pending = map(median, zip(*measure_serve(provider, home), strict=True))
    check, chat = map(median, zip(*rounds, strict=True))
    print(f"manage.py check       {check * 1000:5.0f} ms (median of {ROUNDS})")
    print(f"chat, to its request  {chat * 1000:5.0f} ms")
    print(f"ratio                 {chat / check:5.2f} (target: under {TARGET:g})")
    print(f"serve, to a page      {plain * 1000:5.0f} ms")
    print(f"while downloading     {pending * 1000:5.0f} ms")
    print(f"ratio                 {pending / plain:5.2f} (target: under {DOWNLOAD_TARGET:g})")
    return 0 if chat / check < TARGET and pending / plain < DOWNLOAD_TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
