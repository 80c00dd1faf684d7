"""What the sandbox adds to a script that imports pandas, and what many calls cost another user.

Run it with `python -m tests.benchmarks.sandbox [ROUNDS [CALLS]]`. It exits 1 if a target is missed.
"""

import asyncio
import json
import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median, quantiles

import django

from tests.support.provider import ScriptedProvider
from tests.support.replies import Call, Reply
from tests.support.site import Site, wait_for

RATIO_TARGET, P99_TARGET_MS = 1.3, 250
SCRIPT = "import pandas as pd; print(pd.Series(range(100_000)).sum())"
PRINTED = "4999950000"
RATE = 50  # the other user's tokens a second
TOKEN = re.compile(r"t\d+t")


class TimedProvider(ScriptedProvider):
    """Notes when each of the other user's tokens is sent."""

    def __init__(self):
        super().__init__()
        self.sent = {}

    def answer(self, exchange):
        def timed(data, send=exchange.send_chunk):
            self.sent |= dict.fromkeys(TOKEN.findall(data.decode()), time.monotonic())
            send(data)

        exchange.send_chunk = timed
        super().answer(exchange)


def overhead(rounds):
    """The median seconds inside and outside."""
    from chat.agent.messages import ToolUse
    from chat.runs.tools.available import available_tools
    from chat.tools.context import ToolContext
    from chat.tools.sandbox.layout import ENVIRONMENT

    call = ToolUse("1", "run_python", json.dumps({"code": SCRIPT}))
    env = {name: value for name, value in ENVIRONMENT.items() if name.endswith("_THREADS")}

    def inside():
        return asyncio.run(available_tools().run(call, ToolContext(None, ""))).content

    def outside():
        return subprocess.check_output([sys.executable, "-c", SCRIPT], env=env, text=True).strip()

    def seconds(run):
        started = time.perf_counter()
        assert (printed := run()) == PRINTED, printed
        return time.perf_counter() - started

    # In turns, so that a busy machine slows both alike. The first round lists the fonts.
    times = [(seconds(inside), seconds(outside)) for _ in range(rounds + 1)][1:]
    return map(median, zip(*times, strict=True))


def respond(body):
    last = body["messages"][-1]
    if last["role"] == "tool":
        return Reply(last["content"])
    return Reply(Call("run_python", {"code": SCRIPT}))


def new_chat(client):
    return {"context_id": client.post("/api/create_context", json={}).json()["context_id"]}


def delays(provider, client, work):
    """In ms, of the tokens that the provider sent during `work`."""
    provider.script(Reply(*(f"t{number}t " for number in range(RATE * 600)), pace=1 / RATE))
    chat, arrived = new_chat(client), {}

    def listen():
        with client.stream("POST", "/api/stream_chat", json=chat | {"message": "Go on."}) as lines:
            for line in lines.iter_lines():
                arrived.update(dict.fromkeys(TOKEN.findall(line), time.monotonic()))

    with ThreadPoolExecutor() as pool:
        listening = pool.submit(listen)
        try:
            wait_for(lambda: arrived)
            began = time.monotonic()
            work()
            during = {token: at for token, at in provider.sent.copy().items() if at >= began}
            wait_for(lambda: all(token in arrived for token in during))
        finally:
            client.post("/api/stop", json=chat)
        listening.result()
    return [(arrived[token] - at) * 1000 for token, at in during.items()]


def crowd(provider, calls):
    """Another user's delays with nothing going on, and with `calls` at once."""
    from django.contrib.auth.models import User
    from django.core.management import call_command

    from chat.models import ApiToken

    call_command("migrate", verbosity=0)
    users = User.objects.create_superuser("owner"), User.objects.create_user("other")
    provider.respond = respond
    home = Path(os.environ["AGENT_HOME"])
    with Site(home) as site, site.client() as owners, site.client("other") as others:
        for client, user in zip((owners, others), users, strict=True):
            client.headers["Authorization"] = f"Bearer {ApiToken.objects.issue(user)}"

        def ask(chat):
            answer = owners.post("/api/chat", json=chat | {"message": "Add up."}, timeout=600)
            assert answer.json()["choices"][0]["message"]["content"] == PRINTED, answer.text

        def all_at_once():
            with ThreadPoolExecutor(calls) as pool:
                list(pool.map(ask, chats))

        ask(new_chat(owners))
        chats = [new_chat(owners) for _ in range(calls)]
        return [delays(provider, others, work) for work in (lambda: time.sleep(3), all_at_once)]


def main(rounds=11, calls=20):
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"  # which makes a throwaway home
    django.setup()
    os.environ["AGENT_SANDBOX"] = "auto"
    with TimedProvider() as provider:
        urls = "AGENT_BASE_URL", "AGENT_GEOCODING_URL", "AGENT_FORECAST_URL"
        os.environ.update(dict.fromkeys(urls, provider.url), DEEPSEEK_API_KEY=provider.key)
        inside, outside = overhead(rounds)
        quiet, busy = crowd(provider, calls)
    print(f"outside the sandbox  {outside * 1000:5.0f} ms (median of {rounds})")
    print(f"run_python           {inside * 1000:5.0f} ms")
    print(f"ratio                {inside / outside:5.2f} (target: at most {RATIO_TARGET:g})")
    before, during = (quantiles(each, n=100, method="inclusive")[-1] for each in (quiet, busy))
    print(f"another user's delay, p99: {before:.0f} ms alone ({len(quiet)} tokens), ", end="")
    print(f"{during:.0f} ms beside {calls} calls ({len(busy)} tokens; target: {P99_TARGET_MS})")
    return int(inside / outside > RATIO_TARGET or during > P99_TARGET_MS)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
