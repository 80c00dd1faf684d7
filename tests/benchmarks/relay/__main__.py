"""Run it with `make bench`, on Linux with two idle cores. It exits 1 if a target is missed."""

import argparse
import asyncio
import os
import resource
import sys
from contextlib import AsyncExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import aiohttp

from tests.benchmarks.relay.clients import CLIENTS, Broken
from tests.benchmarks.relay.report import Report
from tests.benchmarks.relay.rows import OURS_ALONE, PROXIES, ROWS, TAKE_TURNS, Bench
from tests.benchmarks.relay.servers import INSTALLED, Server, profiled
from tests.support.site import wait_for


def some_of(known):
    def names(text):
        if unknown := set(text.split(",")) - set(known):
            raise argparse.ArgumentTypeError(f"{min(unknown)!r} is not one of {', '.join(known)}")
        return [name for name in known if name in text.split(",")]

    return {"type": names, "default": list(known), "help": f"some of {','.join(known)}"}


def positive(text):
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks.relay", description=__doc__)
    add = parser.add_argument
    add("--only", **some_of(ROWS))
    add("--servers", **some_of(CLIENTS))
    add("--rounds", type=positive, default=3)
    add("--streams", type=positive, default=50, help="paced streams; `held` starts at twice this")
    add("--tokens", type=positive, default=500, help="in a paced answer; others scale with it")
    add("--runs", type=positive, default=10_000, help="for `flat`")
    add("--profile", type=Path, metavar="FILE", help="write py-spy's raw stacks of our server")
    add("--gil", choices=["on", "off"], default="off", help="on: sample only the GIL's holder")
    options = parser.parse_args()
    options.servers = taking_part(options.only, options.servers)
    needs_ours = {"turn", *OURS_ALONE} & set(options.only)
    if needs_ours and "ours" not in options.servers:
        parser.error("turn, longer, history and flat need ours among --servers")
    options.only = [row for row in options.only if taking_part([row], options.servers)]
    if not options.only:
        parser.error("none of --servers takes part in those rows")
    if options.profile and not {"ours", "v1"} & set(options.servers):
        parser.error("--profile needs ours or v1 among --servers")
    if options.profile and len(groups(options.only)) > 1:
        parser.error("flat and v1 have servers of their own, so choose with --only what to profile")
    if not all(INSTALLED[name].exists() for name in options.servers if name in INSTALLED):
        parser.error("the peers are not installed: run `make bench`")
    if sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2:
        parser.error("pinning the server needs Linux and two cores")
    return options


def taking_part(rows, servers):
    compared = set(CLIENTS) - {"released", *PROXIES}
    special = {"turn": TAKE_TURNS, "v1": PROXIES, **dict.fromkeys(OURS_ALONE, ("ours",))}
    return [name for name in servers if any(name in special.get(row, compared) for row in rows)]


def groups(rows):
    """Rows that share their servers. A heap that others have grown would spoil these two."""
    apart = [row for row in rows if row in ("flat", "v1")]
    shared = [row for row in rows if row not in apart]
    return [group for group in (shared, *([row] for row in apart)) if group]


async def measure(rows, names, cores, options, report):
    async with AsyncExitStack() as stack:
        enter = stack.enter_context
        folder = Path(enter(TemporaryDirectory(prefix="agentsite-bench-")))
        provider = enter(Server("provider", folder / "provider", cores[0]))
        servers = [enter(Server(name, folder / name, cores[-1], provider.url)) for name in names]
        for server in (provider, *servers):
            wait_for(server.is_listening, timeout=300)
        clients = {
            server.name: CLIENTS[server.name](server, await stack.enter_async_context(session()))
            for server in servers
        }
        bench = Bench(clients, provider, report, options)
        for name in names:
            await bench.run("warm-up", name, 3, tokens=400)
        if options.profile:
            ours = clients.get("ours") or clients["v1"]
            enter(profiled(ours.server, options.profile, options.gil == "on"))
        for row in rows:
            await ROWS[row](bench)


def session():
    return aiohttp.ClientSession(
        # uvicorn closes a connection that has been idle for 5 seconds.
        connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=2),
        cookie_jar=aiohttp.CookieJar(unsafe=True),  # or it keeps no cookies for an IP address
        raise_for_status=True,
    )


def main():
    options = parse()
    cores, report = sorted(os.sched_getaffinity(0)), Report(options.servers)
    os.sched_setaffinity(0, cores[:1])
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    try:
        for rows in groups(options.only):
            asyncio.run(measure(rows, taking_part(rows, options.servers), cores, options, report))
    except Broken as error:
        sys.exit(str(error))
    print(report)
    sys.exit(report.has_miss)


main()
