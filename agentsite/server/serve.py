"""The start-up and shutdown that `serve` and `runserver` share."""

import asyncio
import gc
import signal
import sys
import threading
from collections.abc import Callable

from django.conf import settings
from django.core.management import CommandError
from django.db import connection

from agentsite.asgi import application
from agentsite.database.migrating import migrate_in_child
from agentsite.models import SignInLink
from agentsite.server.address import remember_address, site_origin
from agentsite.server.connections import Daphne
from chat import conf
from chat.calls import providers
from chat.models import disk, users
from chat.runs import control
from chat.runs.held import held_runs
from chat.runs.tools.available import available_tools
from chat.runtime import runtime
from chat.search.embedding import keep_embedding
from chat.search.indexing import keep_indexing

GRACE_SECONDS = 5
RESERVE_SECONDS = 60

Say = Callable[[str], None]


def serve(host: str, port: int, say: Say, *, link: bool) -> None:
    """Block until SIGINT or SIGTERM."""

    def on_listening(host: str, port: int) -> None:
        if servers := runtime.mcp.configured():
            servers.connect()
        _shut_down_on_signals(server)
        _announce(host, port, say, link=link)
        providers.prepare_in_background(providers.choose(), say)
        # This thread makes no more queries, and would keep a connection from the pool. SQLite's
        # stays: after the last one has closed, even a read needs room on the disk.
        if connection.vendor != "sqlite":
            connection.close()
        tune_garbage_collection()
        server.loop.call_soon(lambda: runtime.spawn(_start_worker()))

    migrate_in_child()
    users.create_owner()
    available_tools()
    server = Daphne(application, host, port, on_listening)
    try:
        server.run()
    finally:
        runtime.stop()
    if server.problem:
        raise CommandError(
            f"Cannot listen on {host}, port {port} ({server.problem}). Choose another host or port."
        )


def tune_garbage_collection() -> None:
    gc.collect()  # or start-up's garbage would be frozen too
    # What start-up made stays, and walking it at each full collection would stall every stream.
    gc.freeze()
    # At Python's default, one request sets off many young collections. With fewer of those, the
    # older ones must follow sooner, or what finished runs leave behind piles up.
    gc.set_threshold(5000, 1, 1)


def _announce(host: str, port: int, say: Say, *, link: bool) -> None:
    name = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    address = f"http://[{name}]:{port}" if ":" in name else f"http://{name}:{port}"
    remember_address(address)
    say(f"agentsite is listening on {address}, with its data in {conf.home()}")
    if host not in ("127.0.0.1", "::1") and not settings.AGENT_ORIGIN:
        say("Set AGENT_PUBLIC_URL to the address that others use, or their requests get 400.")
    if link and (owner := users.owner()):
        say("Open this link to sign in. It works once, within 15 minutes:")
        say(SignInLink.objects.issue(owner, site_origin()))


async def _start_worker() -> None:
    # Requests share asgiref's thread, where an async tool's slow call would hold them up.
    await runtime.worker().keep_own_sync_thread()
    runtime.spawn(control.sweep())
    runtime.spawn(control.sweep_hidden())
    runtime.spawn(keep_indexing())
    runtime.spawn(keep_embedding())
    runtime.spawn(_keep_reserve())


async def _keep_reserve() -> None:
    while True:
        await runtime.bulk_threads.run(disk.keep_reserve)
        await asyncio.sleep(RESERVE_SECONDS)


def _shut_down_on_signals(server: Daphne) -> None:
    """The first signal lets answers finish for a while, and another ends them at once."""
    grace = iter([GRACE_SECONDS])

    def on_signal() -> None:
        runtime.spawn(_shut_down(server, next(grace, 0)))

    # Under runserver's reloader this is not the main thread, and gets no signals.
    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: server.loop.call_soon_threadsafe(on_signal))


async def _shut_down(server: Daphne, grace_seconds: float) -> None:
    runtime.local_model.abandon()
    if grace_seconds and held_runs().runs:
        print(f"Letting answers finish for up to {grace_seconds} s.", file=sys.stderr)
    await runtime.worker().stop(grace_seconds)
    await asyncio.sleep(0.2)  # for open pages to be sent the ending
    server.close()
