"""Watches a running sandbox from outside.

bubblewrap limits neither memory nor processes. Resource limits hold for one process at a time, and
that on processes does not bind root. Control groups would need the machine's administrator.
"""

import os
import re
from contextlib import suppress
from pathlib import Path

from chat.tools.sandbox.layout import WRITABLE
from chat.tools.sandbox.limits import Limits, too_many_entries, too_many_tasks, too_much_memory

ENDED = FileNotFoundError, ProcessLookupError, PermissionError  # from /proc, as a process goes
MEMORY = re.compile(rb"^(?:RssAnon|RssShmem|VmSwap|VmPTE):\s+(\d+) kB", re.M)


def check_usage(root: Path, limits: Limits) -> None:
    """Raise `Stopped` if it is over a limit. `root` leads to the sandbox's own file system."""
    with suppress(*ENDED):
        processes = [each for each in (root / "proc").iterdir() if each.name.isdigit()]
        tasks, memory = len(processes), 0
        for process in processes:
            if tasks > limits.tasks:
                break
            with suppress(*ENDED):
                # The first thread may have ended, and then shows no memory.
                if threads := list((process / "task").iterdir()):
                    tasks += len(threads) - 1
                    status = (threads[-1] / "status").read_bytes()
                    memory += 1024 * sum(map(int, MEMORY.findall(status)))
        if tasks > limits.tasks:
            raise too_many_tasks(limits)
        if memory > limits.memory:
            raise too_much_memory(limits)
        disks = [os.statvfs(f"{root}{place}") for place in WRITABLE]
        if sum(disk.f_files - disk.f_ffree for disk in disks) > limits.entries:
            raise too_many_entries(limits)
