"""The program that `read.py` starts: a file's bytes in, and its reading out, as JSON."""

import faulthandler
import json
import os
import sys
import threading
import time
from base64 import b64encode
from dataclasses import asdict

import psutil

from chat.agent.notices import notice_as_json
from chat.files.file import OUT_OF_MEMORY, Unusable
from chat.files.kinds import read_any


def main(seconds: int, memory: int) -> None:
    # The parent keeps the time. This is for when the parent itself has been killed.
    faulthandler.dump_traceback_later(seconds + 5, exit=True)
    threading.Thread(target=_watch_memory, args=[memory], daemon=True).start()
    try:
        reading = read_any(sys.stdin.buffer.read())
        answer = asdict(reading) | {"notes": list(map(notice_as_json, reading.notes))}
    except Unusable as error:
        answer = {"refusal": notice_as_json(str(error))}
    except MemoryError:
        sys.exit(OUT_OF_MEMORY)
    print(json.dumps(answer, default=lambda data: b64encode(data).decode()))


def _watch_memory(limit: int) -> None:
    """Windows has no `setrlimit`, and macOS does not enforce it for memory."""
    process = psutil.Process()
    while process.memory_info().rss <= limit:
        time.sleep(0.01)
    os._exit(OUT_OF_MEMORY)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
