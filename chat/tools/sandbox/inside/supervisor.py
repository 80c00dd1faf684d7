"""The sandbox's first process: it unpacks the files, runs the code, and packs what has changed.

A message, in either direction, is a line of JSON and then the bytes of the files that it lists.
The server enforces the limits on running code, and trusts nothing that comes from here.
"""

import json
import os
import resource
import signal
import stat
import sys
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path


def main() -> None:
    print(flush=True)  # the mounts are in place
    job = json.loads(sys.stdin.buffer.readline())
    before = {}
    for name, size in job["files"]:
        (path := Path(name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data := sys.stdin.buffer.read(size))
        before[path] = size, sha256(data).digest()
    status = run(job["command"], job["tasks"])
    folder, files, left_out = Path.cwd(), dict[str, int](), dict[str, str]()
    room = job["total_bytes"]
    for path, info in walk(folder, folder.stat().st_dev):
        name, (size, digest) = str(path.relative_to(folder)), before.get(path, (-1, b""))
        if not stat.S_ISREG(info.st_mode) or not os.access(path, os.R_OK):
            left_out[name] = "kind"
        elif info.st_size == size and sha256(path.read_bytes()).digest() == digest:
            continue
        elif info.st_size > min(job["file_bytes"], room):
            left_out[name] = "size"
        elif len(files) == job["count"]:
            left_out[name] = "count"
        else:
            files[name] = info.st_size
            room -= info.st_size
    print(json.dumps({"status": status, "files": files, "left_out": left_out}), flush=True)
    for name in files:
        sys.stdout.buffer.write(Path(name).read_bytes())


def run(command: list[str], tasks: int) -> int:
    """When this returns, no other process is left to change a file."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # process 1 gets only the signals that it handles
    if not (child := os.fork()):
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        os.nice(5)  # at 19, a call on a busy machine took ten times as long
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        lower(resource.RLIMIT_NOFILE, 256)
        lower(resource.RLIMIT_NPROC, tasks * 2)  # between two looks of the server; root is exempt
        os.execv(command[0], command)
    while (ended := os.wait())[0] != child:
        pass  # an orphan
    try:
        while True:
            os.kill(-1, signal.SIGKILL)
            os.wait()
    except (ProcessLookupError, ChildProcessError):
        return os.waitstatus_to_exitcode(ended[1])


def lower(limit: int, most: int) -> None:
    hard = resource.getrlimit(limit)[1]
    resource.setrlimit(limit, (most if hard == resource.RLIM_INFINITY else min(most, hard),) * 2)


def walk(folder: Path, device: int, depth: int = 10) -> Iterator[tuple[Path, os.stat_result]]:
    """All but the folders that it can enter. It follows no link, and enters no other mount."""
    for path in sorted(folder.iterdir()):
        if (info := path.lstat()).st_dev != device:
            continue
        if stat.S_ISDIR(info.st_mode) and depth and os.access(path, os.R_OK | os.X_OK):
            yield from walk(path, device, depth - 1)
        else:
            yield path, info


# Anywhere else, `run` would kill all of the user's processes.
if __name__ == "__main__" and os.getpid() == 1:
    main()
