"""What the code cannot reach. Every target is a file, server or process of the test's own."""

import asyncio
import errno
import os
import socket
import sys
from pathlib import Path

import psutil
import pytest

from chat import conf
from chat.tools.sandbox import layout
from chat.tools.sandbox.limits import Limits
from chat.tools.sandbox.sandbox import Sandbox
from tests.support.site import ROOT

MB = 2**20
ERROR_OF = """
def error_of(function, *arguments):
    try:
        function(*arguments)
    except OSError as error:
        return error.errno
"""


async def test_it_reaches_no_server(python):
    with socket.create_server(("127.0.0.1", 0)) as server:
        result = await python(f"import socket; socket.create_connection({server.getsockname()})")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert "ConnectionRefusedError" in result.content


async def test_it_sees_none_of_our_environment_files_or_processes(python, monkeypatch, tmp_path):
    monkeypatch.setenv("MADE_UP_KEY", "made-up")
    (tmp_path / "mine.txt").touch()
    paths = list(map(str, [tmp_path / "mine.txt", conf.home(), ROOT / "manage.py"]))
    code = f"""
import os
print("MADE_UP_KEY" in os.environ, list(filter(os.path.exists, {paths})))
print(sorted(filter(str.isdigit, os.listdir("/proc"))))
"""
    assert (await python(code)).content == "False []\n['1', '2']"


def test_a_private_folder_inside_a_visible_one_is_covered(sandbox, monkeypatch, tmp_path):
    (home := tmp_path / "home").mkdir()
    (home / ".env").touch()
    (tmp_path / "open.txt").touch()
    monkeypatch.setattr(layout, "SYSTEM", (*layout.SYSTEM, str(tmp_path)))
    code = f"""{ERROR_OF}
import os
os.chdir({str(tmp_path)!r})
print(sorted(os.listdir()), os.listdir("home"))
print(*(error_of(open, name, "w") for name in ("open.txt", "new.txt", "home/new.txt")))
"""
    outcome = Sandbox([home], conf.home() / "sandbox").run(code, {}, Limits())
    assert outcome.output == f"['home', 'open.txt'] []\n{' '.join([str(errno.EROFS)] * 3)}\n"


async def test_only_its_own_folders_can_be_written(python):
    code = """
for line in open("/proc/mounts"):
    _, place, _, options, *_ = line.split()
    if options.startswith("rw") and not place.startswith("/dev/") or place == "/dev/shm":
        print(place)
"""
    assert (await python(code)).content.split() == list(layout.WRITABLE)


async def test_system_calls_that_would_get_round_the_limits_are_refused(python):
    code = f"""{ERROR_OF}
import ctypes, os, socket
open("/tmp/mine", "w")
mode = os.stat("/tmp/mine").st_mode
os.chmod("/tmp/mine", 0)
ctypes.CDLL(None, use_errno=True).memfd_create(b"mine", 0)  # not every Python has it in `os`
print(os.stat("/tmp/mine").st_mode == mode, ctypes.get_errno())
print(error_of(socket.socket, socket.AF_NETLINK, socket.SOCK_RAW))
"""
    assert (await python(code)).content == f"True {errno.ENOSYS}\n{errno.EAFNOSUPPORT}"


async def test_one_call_leaves_nothing_for_the_next(python):
    look = """
import os, pathlib
(fonts,) = pathlib.Path(os.environ["MPLCONFIGDIR"]).glob("fontlist*")
print("DejaVu" in fonts.read_text(), os.listdir("/tmp"), os.nice(0))
"""
    first = await python(look + "fonts.write_text('{}'); open('/tmp/left', 'w')")
    assert first.content == (await python(look)).content == f"True [] {min(os.nice(0) + 5, 19)}"


@pytest.mark.parametrize(
    ("code", "limits", "words"),
    [
        ("time.sleep(60)", {"seconds": 1.5}, "timed out after 1.5 s"),
        ("a = b'x' * 80 * 2**20; time.sleep(60)", {"memory": 50 * MB}, "more than 50 MB of memory"),
        (
            "os.fork(); os.fork(); a = b'x' * 20 * 2**20; time.sleep(60)",
            {"memory": 70 * MB},
            "more than 70 MB of memory",
        ),
        ("[os.fork() for _ in range(3)]; time.sleep(60)", {"tasks": 6}, "more than 6 processes"),
        (
            "[threading.Timer(60, print).start() for _ in range(7)]",
            {"tasks": 6},
            "more than 6 processes and threads",
        ),
        (
            "[open(f'/tmp/{n}', 'w') for n in range(200)]; time.sleep(60)",
            {"entries": 100},
            "more than 100 files",
        ),
        ("while True: print('x' * 1000)", {"output": MB}, "more than 1 MB of output"),
        ("open('a', 'wb').write(bytes(3 * 2**20))", {"disk": 2 * MB}, "can write 2 MB"),
        ("open('/tmp/a', 'wb').write(bytes(3 * 2**20))", {"disk": 2 * MB}, "can write 2 MB"),
        ("os.abort()", {}, "Ended by a signal: Aborted"),
    ],
)
async def test_each_limit_is_named_after_what_was_printed(python, code, limits, words):
    result = await python(f"import os, threading, time\nprint('so far')\n{code}", **limits)
    assert result.is_error
    assert result.content.startswith("so far\n")
    assert words in result.content[-300:]


def sleepers(mark):
    return [
        each for each in psutil.process_iter(["cmdline"]) if mark in (each.info["cmdline"] or ())
    ]


def starts_sleeper(mark):
    return (
        f"import subprocess, time; subprocess.Popen(['sleep', '{mark}'], start_new_session=True)\n"
    )


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.02)


@pytest.fixture
def mark():
    """Seconds to sleep, by which the process can be told from all others."""
    return f"120.{os.getpid()}"


@pytest.mark.parametrize("then", ["", "time.sleep(60)"])
async def test_no_process_outlasts_the_end_or_a_timeout(python, mark, then):
    result = await python(starts_sleeper(mark) + f"print('started')\n{then}", seconds=2)
    assert result.content.startswith("started")
    assert sleepers(mark) == []


async def test_no_process_outlasts_a_stop(python, mark):
    call = asyncio.create_task(python(starts_sleeper(mark) + "time.sleep(120)", seconds=120))
    await until(lambda: sleepers(mark))
    call.cancel()
    await until(lambda: not sleepers(mark))


async def test_no_process_or_folder_outlasts_a_killed_server(sandbox, mark, tmp_path):
    program = f"""
from pathlib import Path
from chat.tools.sandbox.sandbox import Limits, Sandbox
sandbox = Sandbox([], Path({str(conf.home() / "sandbox")!r}))
sandbox.run({starts_sleeper(mark) + "time.sleep(120)"!r}, {{"a": b"a"}}, Limits())
"""
    env = os.environ | {"TMPDIR": str(tmp_path)}
    server = await asyncio.create_subprocess_exec(sys.executable, "-c", program, cwd=ROOT, env=env)
    try:
        await until(lambda: sleepers(mark))
    finally:
        server.kill()
        await server.wait()
    await until(lambda: not sleepers(mark))
    assert list(Path.iterdir(tmp_path)) == []
