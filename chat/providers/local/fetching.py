"""Downloading and converting a model in a child process.

The hub's client cannot be interrupted, and converting would hold up a server's threads for
minutes. A process can be ended at any moment. It prints a line of JSON for each thing it says.
"""

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

from chat.agent.notices import Notice, notice_as_json, notice_from_json
from chat.providers.local import store
from chat.providers.local.errors import LocalModelError
from chat.providers.local.model import obtain, sources_of
from chat.providers.local.server import CREATION_FLAGS

HEARTBEAT_SECONDS = 0.25


def fetch_in_child(
    choice: str, folder: Path, say: Callable[[str], None], check: Callable[[], None]
) -> None:
    """Block until the model is on disk. `check` is called often, and ends it all by raising."""
    # An empty or relative entry would let the working directory supply modules.
    paths = os.pathsep.join(entry for entry in sys.path if Path(entry).is_absolute())
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, choice, str(folder)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": paths},
        start_new_session=True,
        creationflags=CREATION_FLAGS,
    ) as child:
        assert child.stdout is not None
        try:
            for line in child.stdout:
                check()
                match json.loads(line):
                    case {"say": text}:
                        say(text)
                    case {"error": error}:
                        raise LocalModelError(notice_from_json(error))
            if status := child.wait():
                raise LocalModelError(Notice("download_ended", status=status))
        except BaseException:
            child.kill()
            child.wait()
            for source in sources_of(choice):
                store.discard_incomplete(source, folder)
            raise


def main(choice: str, folder: str) -> None:
    report = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # whatever else is printed is no report
    lock = threading.Lock()

    def tell(**news: object) -> None:
        try:
            with lock:
                os.write(report, json.dumps(news).encode() + b"\n")
        except OSError:  # the parent has gone
            os._exit(1)

    def beat() -> None:
        while True:
            tell()
            time.sleep(HEARTBEAT_SECONDS)

    threading.Thread(target=beat, daemon=True).start()
    try:
        obtain(choice, Path(folder), lambda text: tell(say=text))
    except LocalModelError as error:
        tell(error=notice_as_json(str(error)))


if __name__ == "__main__":
    main(*sys.argv[1:])
