"""`run_python`, and the words of its results."""

import errno
import signal
import threading
from collections.abc import Awaitable, Callable, Iterator, Sequence
from functools import partial
from typing import Any

from chat.agent.files import File
from chat.files.file import MB
from chat.tools.context import ToolContext
from chat.tools.sandbox.folder import arrange, collect, encodings, listed, quoted
from chat.tools.sandbox.limits import Limits
from chat.tools.sandbox.process import CannotStart, Outcome
from chat.tools.sandbox.sandbox import Sandbox
from chat.tools.tool import AnyTool, ToolError, tool

WAIT_SECONDS = 600  # for a turn, which does not count as the code's time

Result = str | list[str | File]
InTurn = Callable[[Callable[[], Result], Any], Awaitable[Result]]


def python_tool(sandbox: Sandbox, limits: Limits, in_turn: InTurn) -> AnyTool:
    """`in_turn` has a thread for each call that may run at once, and shares them among users."""

    @tool(timeout=limits.seconds + WAIT_SECONDS)
    async def run_python(code: str, context: ToolContext) -> Result:
        """Run a Python script with pandas, matplotlib and openpyxl, to analyse files or draw charts. The working folder holds the conversation's files: open them by name. You get what it prints, and the user gets the files that it saves there, and sees the pictures. To place one in your answer, write ![](chart.png) or [text](table.xlsx). Files last between calls, variables do not. There is no network. Chinese fonts are already chosen."""  # noqa: E501
        abandoned = threading.Event()
        run = partial(_run, sandbox, code, context.files, limits, abandoned.is_set)
        try:
            return await in_turn(run, context.user)
        finally:
            abandoned.set()

    return run_python


def _run(
    sandbox: Sandbox,
    code: str,
    files: Sequence[File],
    limits: Limits,
    is_abandoned: Callable[[], bool],
) -> Result:
    folder, notes = arrange(files, limits)
    try:
        outcome = sandbox.run(code, folder, limits, is_abandoned)
    except CannotStart as error:
        raise ToolError(f"The sandbox did not start, so the code was not run: {error}") from error
    made, renamed = collect(outcome.files)
    notes += [*_notes(outcome, folder, limits), *renamed]
    text = "\n".join(filter(None, [outcome.output.rstrip("\n"), *(f"[{n}]" for n in notes)]))
    if outcome.status or outcome.stopped:
        raise ToolError(text, *made)
    return [*filter(None, [text]), *made] if made else text


def _notes(outcome: Outcome, given: dict[str, bytes], limits: Limits) -> Iterator[str]:
    ending = outcome.output[-2_000:]
    if outcome.stopped:
        yield f"The code was stopped, and its files were not kept: {outcome.stopped}."
    elif outcome.status > 0:
        yield f"Exit status {outcome.status}."
    elif outcome.status < 0:
        yield f"Ended by a signal: {signal.strsignal(-outcome.status)}."
    elif not (outcome.output.strip() or outcome.files or outcome.left_out):
        yield "The code printed nothing and changed no file. Use print() to see a value."
    if f"[Errno {errno.ENOSPC}]" in ending:
        yield f"The disk is full: a call can write {limits.disk // MB} MB. Write less."
    if outcome.status and "FileNotFoundError" in ending:
        yield f"The files in the working folder: {listed(list(map(quoted, given))) or 'none'}."
    if outcome.status and "UnicodeDecodeError" in ending and (guesses := [*encodings(given)]):
        yield f"Not in UTF-8: {listed(guesses)}."
    if outcome.status and "ModuleNotFoundError" in ending:
        yield "Nothing can be installed. Use pandas, numpy, matplotlib, openpyxl or Python's own."
    reasons = {
        "kind": "only plain, readable files come back, from at most 10 folders deep",
        "size": f"a file may have {limits.file_bytes // MB} MB, and those of one call "
        f"{limits.total_bytes // MB} MB. Compress or split them",
        "count": f"at most {limits.count} files come back from one call. Put them in a zip",
    }
    for reason, words in reasons.items():
        if names := [quoted(name) for name, why in outcome.left_out.items() if why == reason]:
            yield f"Not kept: {listed(names)}, since {words}."
