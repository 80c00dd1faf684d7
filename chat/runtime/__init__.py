"""The one owner of this process's threads, event loops, connections and child processes.

`runtime` is made once. Each of its parts starts when it is first needed, and `stop` ends them all.
"""

import atexit
import os

from chat.runtime.process import Runtime
from chat.runtime.worker import Worker

__all__ = ["Runtime", "Worker", "runtime"]

runtime = Runtime()
atexit.register(runtime.stop)
if hasattr(os, "register_at_fork"):
    # A forked child, such as a task queue's worker, has none of the parent's threads.
    os.register_at_fork(after_in_child=runtime.start)
