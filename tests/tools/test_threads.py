"""Sync tools run in threads of their own."""

import asyncio
import subprocess
import sys
import threading
from pathlib import Path
from queue import SimpleQueue

from chat.agent.messages import ToolUse
from chat.runtime.threads import Threads
from chat.tools.tool import tool
from chat.tools.toolbox import Tools

STUCK_PROGRAM = '''
import asyncio, threading
from chat.agent.messages import ToolUse
from chat.tools.tool import tool
from chat.tools.toolbox import Conditions, Tools
from chat.runtime import runtime

started = threading.Event()

@tool
def hang():
    """Never return."""
    started.set()
    threading.Event().wait()

async def main():
    tools = Tools([hang], Conditions(runtime.tool_threads.run))
    task = asyncio.create_task(tools.run(ToolUse("c1", "hang", "")))
    print(await asyncio.to_thread(started.wait, 30))

asyncio.run(main())
'''


async def test_sync_tools_run_side_by_side():
    everyone = threading.Barrier(4, timeout=30)

    @tool
    def meet():
        """Wait for the others."""
        return everyone.wait()

    results = await asyncio.gather(*(Tools([meet]).run(ToolUse(id, "meet", "")) for id in "abcd"))
    assert sorted(result.content for result in results) == ["0", "1", "2", "3"]


async def test_the_number_of_threads_is_bounded():
    threads = Threads("test", 2)
    used = await asyncio.gather(*(threads.run(threading.get_ident) for _ in range(20)))
    before = threading.active_count()
    await asyncio.gather(*(threads.run(threading.get_ident) for _ in range(20)))
    assert len(set(used)) <= 2
    assert threading.active_count() <= before


async def test_work_cancelled_while_it_waits_never_runs():
    threads, release, ran = Threads("test", 1), threading.Event(), []
    first = asyncio.create_task(threads.run(lambda: release.wait(30)))
    second = asyncio.create_task(threads.run(lambda: ran.append("second")))
    await asyncio.sleep(0)
    second.cancel()
    await asyncio.wait([second])
    release.set()
    await asyncio.gather(first, threads.run(lambda: ran.append("third")))
    assert ran == ["third"]


def test_a_stuck_tool_does_not_keep_the_process_alive():
    root = Path(__file__).parents[2]
    command = [sys.executable, "-c", STUCK_PROGRAM]
    assert subprocess.check_output(command, cwd=root, text=True, timeout=60).strip() == "True"


async def test_a_stuck_thread_is_replaced_and_ends_with_its_work():
    threads, release, stuck = Threads("test", 1), threading.Event(), SimpleQueue()

    def hang():
        stuck.put(threading.current_thread())
        release.wait(60)

    first = asyncio.create_task(threads.run(hang))
    thread = await asyncio.to_thread(stuck.get, timeout=30)
    second = asyncio.create_task(threads.run(lambda: "ran"))
    first.cancel()
    assert await asyncio.wait_for(second, 30) == "ran"
    release.set()
    await asyncio.to_thread(thread.join, 30)
    assert not thread.is_alive()
