"""Runs the site on daphne, with the start-up and shutdown that `serve` and `runserver` share."""

import asyncio
import gc
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from daphne.endpoints import build_endpoint_description_strings
from daphne.server import Server, twisted_loop
from django.conf import settings
from django.core.management import CommandError
from django.db import connection
from twisted.internet.error import ReactorNotRunning

from agentsite.address import remember_address, site_origin
from agentsite.connections import BODY, Channel, reading_large_bodies
from agentsite.database import migrate
from agentsite.models import SignInLink
from chat import conf
from chat.calls import providers
from chat.models import accounts
from chat.providers.local import LocalModelError
from chat.runs import control
from chat.runs.held import held_runs
from chat.runs.tools.available import available_tools
from chat.runtime import runtime

GRACE_SECONDS = 5

Say = Callable[[str], None]


def serve(host: str, port: int, say: Say, *, link: bool) -> None:
    """Block until SIGINT or SIGTERM."""
    from agentsite.asgi import application

    migrate()
    accounts.create_owner()
    available_tools()
    # The port is taken first, so that a mistake in it does not come after a long download.
    server = Site(application, host, port, say, link=link)
    try:
        server.run()
    finally:
        runtime.stop()
    if server.problem:
        raise CommandError(
            f"Cannot listen on {host}, port {port} ({server.problem}). Choose another host or port."
        )


def tune_garbage_collection() -> None:
    # What start-up made stays, and walking it at each full collection would stall every stream.
    gc.freeze()
    # At Python's default, one request sets off many young collections. With fewer of those, the
    # older ones must follow sooner, or what finished runs leave behind piles up.
    gc.set_threshold(5000, 1, 1)


def _prepare_model(say: Say) -> None:
    try:
        providers.prepare(providers.choose(), say)
    except LocalModelError as error:
        say(str(error))  # the site still starts, and its page explains


def _announce(host: str, port: int, say: Say, *, link: bool) -> None:
    name = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    address = f"http://[{name}]:{port}" if ":" in name else f"http://{name}:{port}"
    remember_address(address)
    say(f"agentsite is listening on {address}, with its data in {conf.home()}")
    if host not in ("127.0.0.1", "::1") and not settings.AGENT_ORIGIN:
        say("Set AGENT_PUBLIC_URL to the address that others use, or their requests get 400.")
    if link and (owner := accounts.owner()):
        say("Open this link to sign in. It works once, within 15 minutes:")
        say(SignInLink.objects.issue(owner, site_origin()))


class Site(Server):  # type: ignore[misc]
    """daphne has no lifespan events, and cancels every stream as soon as it shuts down."""

    def __init__(self, application: Any, host: str, port: int, say: Say, *, link: bool) -> None:
        endpoints = build_endpoint_description_strings(host=host, port=port)
        application = reading_large_bodies(application)
        super().__init__(application, endpoints, signal_handlers=False, ready_callable=self._ready)
        self.problem = ""
        self._say = say
        self._link = link
        self._signals = 0

    def create_application(self, protocol: Any, scope: dict[str, Any]) -> Any:
        scope[BODY] = protocol.large_body
        return super().create_application(protocol, scope)

    async def handle_reply(self, protocol: Any, message: dict[str, Any]) -> None:
        await super().handle_reply(protocol, message)
        if message.get("more_body") and not protocol.writable.is_set():
            await protocol.writable.wait()  # Django cancels this if the client leaves

    def listen_error(self, failure: Any) -> None:
        self.problem = str(getattr(failure.value, "socketError", failure.value))
        self.stop()

    def _ready(self) -> None:
        """Called with the port open and the event loop not yet running, so it may block."""
        self.http_factory.protocol = Channel
        _prepare_model(self._say)
        if servers := runtime.mcp.configured():
            servers.connect()
        # Under runserver's reloader this is not the main thread, and gets no signals.
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, lambda *_: twisted_loop.call_soon_threadsafe(self._on_signal))
        host, port = self.listening_addresses[0]
        _announce(host, port, self._say, link=self._link)
        connection.close()  # this thread makes no more queries, and would keep it from the pool
        tune_garbage_collection()
        twisted_loop.call_soon(lambda: runtime.spawn(control.sweep()))
        twisted_loop.call_soon(lambda: runtime.spawn(control.sweep_hidden()))

    def _on_signal(self) -> None:
        self._signals += 1
        runtime.spawn(self._shut_down(GRACE_SECONDS if self._signals == 1 else 0))

    async def _shut_down(self, grace_seconds: float) -> None:
        if grace_seconds and held_runs().runs:
            print(f"Letting answers finish for up to {grace_seconds} s.", file=sys.stderr)
        await runtime.worker().stop(grace_seconds)
        await asyncio.sleep(0.2)  # for open pages to be sent the ending
        with suppress(ReactorNotRunning):  # a second Ctrl-C may have got here first
            self.stop()
