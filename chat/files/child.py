"""The program that `read.py` starts: a request and a file's bytes in, and a line of JSON out.

A request is a line of JSON: the file's size, and its name if only a table's outline is wanted.
"""

import faulthandler
import json
import os
import signal
import sys
import threading
import time
from base64 import b64encode
from dataclasses import asdict

import psutil

from chat.agent.notices import notice_as_json
from chat.files.file import OUT_OF_MEMORY, Bounds, Unusable
from chat.files.kinds import outline_any, read_any


def main(bounds: Bounds) -> None:
    threading.Thread(target=_watch_memory, args=[bounds.memory], daemon=True).start()
    while request := sys.stdin.buffer.readline():
        size, table_name = json.loads(request)
        # The parent keeps the time. This is for when the parent itself has been killed.
        faulthandler.dump_traceback_later(bounds.seconds + 5, exit=True)
        try:
            print(_answer(sys.stdin.buffer.read(size), table_name, bounds), flush=True)
        except MemoryError:
            sys.exit(OUT_OF_MEMORY)
        except BrokenPipeError:
            os._exit(1)
        faulthandler.cancel_dump_traceback_later()


def _answer(data: bytes, table_name: str | None, bounds: Bounds) -> str:
    try:
        found = read_any(data, bounds) if table_name is None else outline_any(data, table_name)
        answer = asdict(found) | {"notes": list(map(notice_as_json, found.notes))} if found else {}
    except Unusable as error:
        answer = {"refusal": notice_as_json(str(error))}
    return json.dumps(answer, default=lambda data: b64encode(data).decode())


def _watch_memory(limit: int) -> None:
    """Windows has no `setrlimit`, and macOS does not enforce it for memory."""
    process = psutil.Process()
    while process.memory_info().rss <= limit:
        time.sleep(0.01)
    os._exit(OUT_OF_MEMORY)


if __name__ == "__main__":
    # Ctrl-C and a service manager signal both processes. The parent would blame the file.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    main(Bounds(*json.loads(sys.argv[1])))
