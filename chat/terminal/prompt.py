"""The line editor. prompt_toolkit is slow to import, so only the interactive REPL loads this."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.history import FileHistory, History, InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings
from prompt_toolkit.output import Output, create_output
from prompt_toolkit.utils import is_dumb_terminal

from chat.agent.text import repair_text
from chat.terminal import signals


def typed_messages(history_file: Path) -> Iterator[str]:
    """Each message as it is entered, up to an empty one or Ctrl-D."""
    # Only menus need the cursor's position, and a terminal that does not report it costs a wait.
    os.environ.setdefault("PROMPT_TOOLKIT_NO_CPR", "1")
    keys = KeyBindings()
    keys.add("escape", "enter")(lambda event: event.current_buffer.insert_text("\n"))
    session: PromptSession[str] = PromptSession(
        "> ",
        history=_history(history_file),
        key_bindings=keys,
        output=None if sys.stdout.isatty() else create_output(sys.stderr),
    )
    while True:
        try:
            text = signals.run(session.prompt_async)
        except KeyboardInterrupt:
            continue  # as in a shell; a Ctrl-C that just missed the answer must not quit
        except EOFError:
            return
        if not text.strip():
            return
        with _holding_keys(session.output):
            yield text


@contextmanager
def _holding_keys(output: Output) -> Iterator[None]:
    """Keep what is typed during an answer out of it, and a paste whole, for the next prompt."""
    if sys.platform == "win32" or is_dumb_terminal():
        yield
        return
    import termios
    import tty

    modes = termios.tcgetattr(sys.stdin)
    try:
        tty.setcbreak(sys.stdin, termios.TCSANOW)
        output.enable_bracketed_paste()
        output.flush()
        yield
    finally:
        with signals.put_off(), suppress(OSError, termios.error):  # it may have been closed
            termios.tcsetattr(sys.stdin, termios.TCSANOW, modes)
            output.disable_bracketed_paste()
            output.flush()


def _history(path: Path) -> History:
    try:
        path.touch(mode=0o600)
        path.chmod(0o600)
        path.open("r+b").close()
    except OSError as error:
        print(f"Your input is not kept in {path}: {error.strerror}.", file=sys.stderr)
        return InMemoryHistory()
    return ForgivingHistory(path)


class ForgivingHistory(FileHistory):
    """Neither a stray byte nor a full disk costs the message that was typed."""

    def store_string(self, string: str) -> None:
        with suppress(OSError):
            super().store_string(repair_text(string))
