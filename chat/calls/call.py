"""The one way of a request to a model: send it, read the response, and try again if that helps."""

import asyncio
import time
from collections.abc import AsyncGenerator, Collection
from contextlib import aclosing
from dataclasses import asdict, dataclass
from typing import Any, Protocol

from chat import conf
from chat.agent.context import Request
from chat.agent.events import Event, Failure, FailureKind, Retrying
from chat.agent.raw import RawLines
from chat.calls import telemetry
from chat.calls.response import Response
from chat.models import ModelCall
from chat.models.fields import LARGEST_INTEGER
from chat.net import ClientFor
from chat.providers.catalog import Provider
from chat.providers.protocols import body_parts
from chat.providers.retries import pause_before
from chat.providers.transport import exchange, request_url


class Log(Protocol):
    """Stores each try as it happens. A caller with none can store `Call.tries` afterwards."""

    async def before_try(self, call: "Call") -> None: ...

    async def before_retry(self, call: "Call") -> None: ...


@dataclass(frozen=True, slots=True)
class Relayed:
    """The parts of a body that came to `/v1/`, and of the one that goes on to the provider."""

    received: list[bytes]
    sent: list[bytes]


class Call:
    """Each try has a `Response`, with a row that is not saved yet. `fields` are for those rows.

    With `relayed`, that is what is sent, and `request` is only what we can tell of it.
    """

    def __init__(
        self,
        provider: Provider,
        request: Request,
        taken_ids: Collection[str] = (),
        relayed: Relayed | None = None,
        **fields: Any,
    ) -> None:
        self.provider, self.request = provider, request
        self.parts = relayed.sent if relayed else body_parts(provider.profile, request)
        self.caller_parts = relayed.received if relayed else []
        self.tries: list[Response] = []
        self._taken_ids = taken_ids
        self._fields = fields | {
            "profile": provider.profile.recorded_name,
            "model": provider.model_name,
            "url": request_url(provider),
            "options": asdict(request.options) | {"is_gateway": provider.profile.is_gateway},
            "window": min(provider.traits.window, LARGEST_INTEGER),
        }
        self._add_try()

    @property
    def response(self) -> Response:
        """Of the latest try."""
        return self.tries[-1]

    async def send(
        self,
        client_for: ClientFor,
        log: Log | None = None,
        *,
        retries: int | None = None,
        idle_seconds: float | None = None,
        raw: RawLines | None = None,
    ) -> AsyncGenerator[Event, None]:
        """Yield the events, but for the ending. That waits in `response`, to be stored first.

        With `raw`, the provider's lines come as events too.
        """
        body, idle_seconds = b"".join(self.parts), idle_seconds or conf.idle_timeout()
        while True:
            if log:
                await log.before_try(self)
            response, started = self.response, time.monotonic()
            pieces = exchange(self.provider, body, response.reader, idle_seconds, client_for)
            with telemetry.model_call(response):
                async with aclosing(pieces):
                    async for piece in pieces:
                        for event in response.feed(milliseconds_since(started), piece, raw):
                            if event is not response.reply.ending:
                                yield event
            response.journalled = len(response.tape)  # it is about to be stored whole
            if (seconds := self._pause(retries)) is None:
                return
            response.row.retry_in_ms = round(seconds * 1000)
            if log:
                await log.before_retry(self)
            assert isinstance(response.reply.ending, Failure)
            yield Retrying(response.reply.ending.message, seconds)
            await asyncio.sleep(seconds)
            self._add_try()

    def _add_try(self) -> None:
        self.tries.append(Response(ModelCall(**self._fields), self._taken_ids, self.provider.price))

    def _pause(self, retries: int | None) -> float | None:
        """None unless the call is to be tried again. After any output that would repeat words."""
        ending, opened = self.response.reply.ending, self.response.reader.opened
        is_transient = isinstance(ending, Failure) and ending.kind is FailureKind.TRANSIENT
        if not is_transient or self.response.first_token_ms is not None:
            return None
        if len(self.tries) > (conf.retries() if retries is None else retries):
            return None
        return pause_before(len(self.tries), opened.retry_after if opened else "")


def milliseconds_since(moment: float) -> int:
    return int((time.monotonic() - moment) * 1000)
