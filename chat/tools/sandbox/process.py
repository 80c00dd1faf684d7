"""One sandbox from its start to its end. Its folders are in memory, and go when it does."""

import json
import os
import platform
import selectors
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Annotated, Literal, cast

import psutil
from pydantic import Field, NonNegativeInt, TypeAdapter

from chat.files.file import MB
from chat.tools.sandbox import seccomp
from chat.tools.sandbox.layout import FOLDER, PYTHON, SCRIPT, Layout
from chat.tools.sandbox.limits import Limits, Stopped, too_long, too_much_output
from chat.tools.sandbox.usage import check_usage

LOOK_SECONDS = 0.025
MAX_LISTING = 4 * MB
PAGE = 64 * 1024  # the most that a file's last page wastes
BROKEN = "the sandbox ended before it had handed over the result. Try again with simpler code"

Reason = Literal["kind", "size", "count"]


class CannotStart(Exception):
    """The message is bubblewrap's, or the system's."""


@dataclass(frozen=True, slots=True)
class Listing:
    status: Annotated[int, Field(ge=-64, le=255)]
    files: dict[str, NonNegativeInt]
    left_out: dict[str, Reason]


@dataclass(frozen=True, slots=True)
class Outcome:
    output: str
    status: int = 0  # below 0 for a signal
    files: dict[str, bytes] = field(default_factory=dict)  # those that are new or changed
    left_out: dict[str, Reason] = field(default_factory=dict)
    stopped: str = ""


@dataclass(frozen=True, slots=True)
class Pipes:
    job: IO[bytes]
    answer: IO[bytes]
    output: IO[bytes]


def execute(
    bwrap: str,
    layout: Layout,
    code: str,
    files: Mapping[str, bytes],
    limits: Limits,
    is_abandoned: Callable[[], bool] = lambda: False,
) -> Outcome:
    """`files` are by their paths inside. It blocks until the last process has gone.

    The sandbox dies with the thread that started it, so with a killed server too.
    """
    given = sum(len(data) + PAGE for path, data in files.items() if path.startswith(FOLDER))
    files = {**layout.environment_files(), **files, SCRIPT: code.encode(errors="replace")}
    output, answer = bytearray(), bytearray()
    with _started(bwrap, layout.arguments(given + limits.disk, limits.disk)) as (pipes, root):
        try:
            _send(pipes.job, files, limits)
            deadline = time.monotonic() + limits.seconds
            for is_time_to_look in _receive({pipes.output: output, pipes.answer: answer}):
                if is_abandoned():
                    raise Stopped("nobody waits for it any more")
                if time.monotonic() > deadline:
                    raise too_long(limits)
                if len(output) > limits.output:
                    raise too_much_output(limits)
                if len(answer) > limits.total_bytes + MAX_LISTING:
                    raise Stopped(BROKEN)
                if is_time_to_look:
                    check_usage(root, limits)
            return read_answer(answer, output.decode(errors="replace"), limits)
        except Stopped as why:
            return Outcome(output[: limits.output].decode(errors="replace"), stopped=str(why))


@contextmanager
def _started(bwrap: str, arguments: list[str]) -> Iterator[tuple[Pipes, Path]]:
    with ExitStack() as stack:
        with ExitStack() as theirs:
            rules, rules_writer = _pipe(theirs, theirs)
            rules_writer.write(seccomp.program(platform.machine()))
            rules_writer.close()
            info, info_writer = _pipe(stack, theirs)
            passed = rules.fileno(), info_writer.fileno()
            line = [bwrap, "--seccomp", str(passed[0]), "--info-fd", str(passed[1]), *arguments]
            pipe = subprocess.PIPE
            try:
                process = subprocess.Popen(
                    line,
                    stdin=pipe,
                    stdout=pipe,
                    stderr=pipe,
                    pass_fds=passed,
                    env={},
                    cwd="/",
                    start_new_session=True,  # Ctrl-C is for the server, which then ends the call
                )
            except OSError as error:
                raise CannotStart(str(error)) from error
        stack.enter_context(process)
        pipes = Pipes(*cast(list[IO[bytes]], [process.stdin, process.stdout, process.stderr]))
        if not pipes.answer.read(1):
            raise CannotStart(pipes.output.read().decode(errors="replace").strip())
        first = psutil.Process(json.load(info)["child-pid"])
        # That ends all the others, and bubblewrap exits once they have gone.
        stack.callback(_kill, first)
        with suppress(OSError):  # if the machine's memory runs out, these go before the server
            Path(f"/proc/{first.pid}/oom_score_adj").write_text("1000")
        try:
            (root := Path(f"/proc/{first.pid}/root")).stat()
        except OSError as error:
            raise CannotStart(str(error)) from error
        yield pipes, root


def _pipe(reading: ExitStack, writing: ExitStack) -> tuple[IO[bytes], IO[bytes]]:
    """Each end is closed by its stack."""
    reader, writer = map(os.fdopen, os.pipe(), ("rb", "wb"))
    return reading.enter_context(reader), writing.enter_context(writer)


def _kill(process: psutil.Process) -> None:
    with suppress(psutil.NoSuchProcess):
        process.kill()


def _send(pipe: IO[bytes], files: Mapping[str, bytes], limits: Limits) -> None:
    job = {name: getattr(limits, name) for name in ("tasks", "count", "file_bytes", "total_bytes")}
    job |= {"command": [PYTHON, SCRIPT], "files": [(k, len(v)) for k, v in files.items()]}
    with suppress(BrokenPipeError), pipe:  # its output then says why
        pipe.writelines([json.dumps(job).encode(), b"\n", *files.values()])


def _receive(buffers: Mapping[IO[bytes], bytearray]) -> Iterator[bool]:
    """Read until all are closed. After each read or wait, yield whether it is time for a look."""
    with selectors.DefaultSelector() as selector:
        for pipe, buffer in buffers.items():
            selector.register(pipe, selectors.EVENT_READ, buffer)
        looked = time.monotonic()
        while selector.get_map():
            for key, _ in selector.select(LOOK_SECONDS):
                key.data.extend(data := os.read(key.fd, PAGE))
                if not data:
                    selector.unregister(key.fd)
            if is_time := time.monotonic() - looked >= LOOK_SECONDS:
                looked = time.monotonic()
            yield is_time


def read_answer(answer: bytearray, output: str, limits: Limits) -> Outcome:
    """The code can write this itself, so it is checked as any input is."""
    start = answer.find(b"\n", 0, MAX_LISTING) + 1
    try:
        listing = TypeAdapter(Listing).validate_python(json.loads(answer[:start]))
    except (ValueError, RecursionError):
        raise Stopped(BROKEN) from None
    sizes = listing.files.values()
    is_within = len(sizes) <= limits.count and max(sizes, default=0) <= limits.file_bytes
    if not is_within or not sum(sizes) == len(answer) - start <= limits.total_bytes:
        raise Stopped(BROKEN)
    files = {}
    for name, size in listing.files.items():
        files[name] = bytes(memoryview(answer)[start : (start := start + size)])
    return Outcome(output, listing.status, files, listing.left_out)
