"""Turns the pieces of one response into events. It does no I/O and never raises."""

import sys
from codecs import BOM_UTF8
from collections.abc import Collection, Iterable
from typing import NamedTuple

from chat.agent.events import Done, Event, Failure, FailureKind, Usage
from chat.agent.notices import Notice
from chat.providers.emitter import Emitter
from chat.providers.error_body import ErrorBody, read_error_body
from chat.providers.errors import ProviderError, explain
from chat.providers.frames import BadStream, Frame, FrameSplitter, excerpt, read_object
from chat.providers.profile import Profile
from chat.providers.protocols import PROTOCOLS
from chat.providers.tape import Closed, Opened, Piece

MAX_ERROR_BYTES = 64 * 1024


class SizeLimits(NamedTuple):
    """The most bytes to take from a provider."""

    frame: int
    reply: int


ANY_SIZE = SizeLimits(sys.maxsize, sys.maxsize)


class Reader:
    """Once it has been fed `Closed`, it has given exactly one `Done` or `Failure`, last."""

    def __init__(
        self,
        profile: Profile,
        taken_ids: Collection[str] = (),
        sizes: SizeLimits = ANY_SIZE,
        reads_whole: bool = True,
        output_tool: str = "",
        is_relayed: bool = False,
    ) -> None:
        # Why a live call should be closed. That goes on its tape, and no event depends on
        # `sizes`, so a recording reads the same when the settings have changed.
        self.excess = ""
        self.ended = False
        self.frames = 0  # each of these puts off the idle timeout
        self.opened: Opened | None = None
        self._profile, self._is_relayed = profile, is_relayed
        self._emit = Emitter(taken_ids, output_tool)
        self._decoder = PROTOCOLS[profile.protocol].decoder(self._emit)
        self._splitter = FrameSplitter()
        self._body = bytearray()  # kept until the first frame, in case it is no stream
        self._reads_whole = reads_whole
        self._sizes = sizes
        self._received = self._safe_until = 0

    @property
    def usage(self) -> Usage | None:
        """What the provider has reported so far."""
        return self._emit.usage

    def feed(self, piece: Piece) -> list[Event]:
        if self.ended:
            return []
        try:
            if isinstance(piece, bytes):
                self._read_bytes(piece)
            elif isinstance(piece, Opened):
                self.opened = piece
            else:
                self._close(piece)
        except BadStream as error:
            self._fail(Notice("bad_stream", provider=self._profile.label, fault=error))
        except ProviderError as error:
            self._explain(200, error.said)
        events, self._emit.events = self._emit.events, []
        return events

    def _read_bytes(self, chunk: bytes) -> None:
        if not self.frames:
            self._body += chunk
        if self.opened and self.opened.status == 200:
            self._read_frames(self._splitter.feed(chunk))
        elif len(self._body) >= MAX_ERROR_BYTES:
            self._close(Closed())
        self._received += len(chunk)
        if self._received > self._safe_until:
            self._measure()

    def _measure(self) -> None:
        frame, reply = self._sizes
        self._safe_until = min(reply, self._received + frame - self._splitter.unfinished)
        if self._received > reply:
            self.excess = Notice("reply_too_large", size=reply >> 20)
        elif self._splitter.unfinished > frame:
            self.excess = Notice("frame_too_large", size=frame >> 20)

    def _read_frames(self, frames: Iterable[Frame]) -> None:
        for frame in frames:
            if _is_ping(frame):
                continue
            self.frames += 1
            if self._decoder.read(frame):
                self._finish()
                return

    def _close(self, closed: Closed) -> None:
        self._read_frames(self._splitter.close())
        if self._reads_whole and not self.frames and self.opened and self.opened.status == 200:
            self._read_whole()
        if self.ended:
            return
        label, body = self._profile.label, bytes(self._body[:MAX_ERROR_BYTES])
        said = None if self.frames else read_error_body(body)
        if self.opened and self.opened.status != 200:
            self._explain(self.opened.status, said or ErrorBody(excerpt(body)))
        elif self._emit.reason:
            self._finish()
        elif said:
            self._explain(200, said)
        elif closed.fault:
            kind = FailureKind.TRANSIENT if closed.is_transient else FailureKind.FINAL
            self._fail(Notice("connection_fault", provider=label, fault=closed.fault), kind)
        elif self.opened and not self.frames and "event-stream" not in self.opened.content_type:
            content = self.opened.content_type or "something"
            self._fail(Notice("not_a_stream", provider=label, kind=content, words=excerpt(body)))
        else:
            self._fail(Notice("stream_cut_off", provider=label))

    def _read_whole(self) -> None:
        """Some servers ignore `stream`, or do when there are tools."""
        body = self._body.removeprefix(BOM_UTF8).lstrip()
        if body.startswith(b"{") and (reply := read_object(body)):
            self._read_frames(PROTOCOLS[self._profile.protocol].as_frames(reply))

    def _finish(self) -> None:
        self._decoder.finish()
        self._end(self._emit.done())

    def _explain(self, status: int, said: ErrorBody) -> None:
        self._fail(*explain(self._profile, status, said, self._is_relayed))

    def _fail(self, message: str, kind: FailureKind = FailureKind.FINAL) -> None:
        self._emit.flush()
        self._end(Failure(message, self._emit.usage, kind))

    def _end(self, ending: Done | Failure) -> None:
        self.ended = True
        self._emit.events.append(ending)


def _is_ping(frame: Frame) -> bool:
    return frame.data is not None and "ping" in (frame.event, frame.data.get("type"))
