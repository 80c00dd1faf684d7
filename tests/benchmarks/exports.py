"""The memory and the write lock that moving one large conversation takes.

`python -m tests.benchmarks.exports [MEGABYTES] [MESSAGES] [KIND...]`
"""

import json
import os
import re
import sqlite3
import subprocess
import sys
import time
import zipfile
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import psutil

from tests.support.site import MANAGE, SERVE, Site, environment

MB = 2**20
CONSTANT_MB = 40
LOCK_SECONDS = 0.5
CHARACTERS = 500_000
NOWHERE = "http://127.0.0.1:9"  # no model is called
SETTINGS = {"AGENT_PROVIDER": "deepseek", "AGENT_API_KEY": "unused", "AGENT_BASE_URL": NOWHERE}
SETTINGS |= {"DATABASE_URL": "", "REDIS_URL": "", "AGENT_PUBLIC_URL": ""}

# The size of each file in MB, and what makes its bytes.
KINDS = {
    "binary": (20, os.urandom),
    "Chinese": (20, lambda size: "茶是叶子🙂".encode() * (size // 16)),
    "controls": (20, lambda size: b"\x01\x02\x1b\x7f" * (size // 4)),
    "pictures": (1, os.urandom),
}


def write_file(path, *, kind="binary", megabytes=0, messages=1):
    """Version 1. A question has ten files, and a request part repeats their text or pictures."""
    size, make = KINDS[kind]
    rows = [
        {"id": n, "parent": n - 1 or None, "role": "user", "content": f"{n} 茶 " * 40, "files": []}
        for n in range(1, messages + 1)
    ]
    head = {"id": str(uuid4()), "thinking": None, "leaf": messages, "messages": rows}
    sent = []
    with path.open("w", encoding="utf-8") as file:
        write = partial(json.dump, fp=file, ensure_ascii=False)
        file.write('{"format": "agentsite", "version": 1, "conversations": [{"attachments": [')
        for number in range(megabytes // size):
            data = make(size * MB)
            encoded = {"base64": b64encode(data).decode()} if make is os.urandom else data.decode()
            text = data[: CHARACTERS * 4].decode(errors="ignore")[:CHARACTERS].replace("\0", " ")
            text = "" if kind == "pictures" else text
            sent.append(text or encoded["base64"])
            file.write("," * bool(number))
            write({"digest": str(number), "text": text, "data": encoded})
        file.write('], "request_parts": [')
        for first in range(0, len(sent), 10):
            file.write("," * bool(first))
            write({"number": first, "data": json.dumps(sent[first:][:10], ensure_ascii=False)})
        file.write("], " + json.dumps(head, ensure_ascii=False)[1:] + "]}")


def peak_of(pid):
    """In MB. Linux keeps the exact figure; elsewhere it is as good as the sampling."""
    with suppress(OSError, TypeError):
        return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024
    with suppress(psutil.Error):
        return psutil.Process(pid).memory_info().rss / MB
    return 0


def watch(pid, home, work):
    """The peak memory, the longest that a writer of ours had to wait, and the time taken."""
    peak, wait, began = 0, 0, time.monotonic()
    database = sqlite3.connect(home / "agentsite.sqlite3", timeout=600, isolation_level=None)
    with closing(database), ThreadPoolExecutor() as pool:
        done = pool.submit(work)
        while not done.done():
            peak, asked = max(peak, peak_of(pid)), time.monotonic()
            database.execute("BEGIN IMMEDIATE")
            wait = max(wait, time.monotonic() - asked)
            database.execute("ROLLBACK")
            time.sleep(0.01)
        done.result()
    return max(peak, peak_of(pid)), wait, time.monotonic() - began


def by_command(home, *arguments):
    env = environment(AGENT_HOME=home, **SETTINGS)
    quiet = {"env": env, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    subprocess.run([*MANAGE, "migrate"], check=True, **quiet)
    with subprocess.Popen([*MANAGE, *arguments], **quiet) as process:
        figures = watch(process.pid, home, process.wait)
        assert process.returncode == 0, process.stderr.read()
    return figures


def by_page(home, work):
    # With a list, the server is not forked from a process that has imported other things.
    site = Site(home.parent, launch=list(SERVE), AGENT_HOME=home, **SETTINGS)
    with site, site.client() as client:
        return watch(site.process.pid, home, partial(work, client))


def upload(path, client):
    with path.open("rb") as file:
        assert client.post("/import", files={"file": file}, timeout=600).status_code == 302
    while "hx-trigger" in client.get("/import/progress").text:
        time.sleep(0.2)


def download(path, client):
    with client.stream("GET", "/export", timeout=600) as response, path.open("wb") as file:
        for number, piece in enumerate(response.iter_bytes()):
            file.write(piece)
            time.sleep(2 * (number == 2))  # a slow client


def stored(home):
    digest = sha256()
    with closing(sqlite3.connect(home / "agentsite.sqlite3")) as database:
        [(whole,)] = database.execute("SELECT COUNT(leaf_id) FROM chat_conversation")
        assert whole == 1
        columns = {"attachment": "text, data", "requestpart": "digest, data", "message": "content"}
        for table, names in columns.items():
            for row in database.execute(f"SELECT {names} FROM chat_{table} ORDER BY id"):
                for value in row:
                    digest.update(value.encode() if isinstance(value, str) else value)
    return digest.hexdigest()


def measure(**shape):
    """The figures of each way in and out."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        old, zipped, new, saved = (folder / n for n in ("1.json", "1.zip", "2.json", "page.json"))
        write_file(old, **shape)
        with zipfile.ZipFile(zipped, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.write(old, old.name)
        a, b, c, d = homes = [folder / name for name in "abcd"]
        figures = {
            "command, import version 1": by_command(a, "import_chats", old),
            "page, import it as a zip": by_page(b, partial(upload, zipped)),
            "command, export": by_command(a, "export_chats", "-o", new),
            "page, export": by_page(b, partial(download, saved)),
            "command, import version 2": by_command(c, "import_chats", saved),
            "page, import version 2": by_page(d, partial(upload, new)),
        }
        assert len({stored(home) for home in homes}) == 1
    return figures


def main(megabytes=120, messages=40_000, *kinds):
    is_missed, least = False, measure()
    for kind in kinds or [*KINDS, "messages"]:
        has_files = kind in KINDS
        allowed = 2 * KINDS[kind][0] + CONSTANT_MB if has_files else float("inf")
        shape = {"kind": kind, "megabytes": int(megabytes)}
        for way, figures in measure(**shape if has_files else {"messages": int(messages)}).items():
            peak, wait, seconds = figures
            more = peak - least[way][0]
            is_missed |= (is_over := more > allowed or wait > LOCK_SECONDS)
            print(
                f"{kind}, {way}: {peak:.0f} MB, {more:.0f} more than for one message; "
                f"{seconds:.1f} s, and a writer waited {wait:.2f} s{' MISSED' * is_over}",
                flush=True,
            )
    return int(is_missed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
