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
from tests.benchmarks.relay.rows import OURS_ALONE, ROWS, TAKE_TURNS, Bench
from tests.benchmarks.relay.servers import PEERS_PYTHON, Server, profiled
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
    if set(options.only) <= OURS_ALONE:
        options.servers = ["ours"]
    elif "turn" not in options.only:
        options.servers = [name for name in options.servers if name != "released"]
    elif set(options.only) <= {"turn", *OURS_ALONE}:
        options.servers = [name for name in options.servers if name in TAKE_TURNS]
    needs_ours = options.profile or {"turn", *OURS_ALONE} & set(options.only)
    if needs_ours and "ours" not in options.servers:
        parser.error("--profile, turn, longer, history and flat need ours among --servers")
    if options.profile and "flat" in options.only and len(options.only) > 1:
        parser.error("flat has a server of its own, so choose with --only what to profile")
    if {"plain", "chainlit"} & set(options.servers) and not PEERS_PYTHON.exists():
        parser.error("the peers are not installed: run `make bench`")
    if sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2:
        parser.error("pinning the server needs Linux and two cores")
    return options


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
            enter(profiled(clients["ours"].server, options.profile, options.gil == "on"))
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
        if shared := [row for row in options.only if row != "flat"]:
            asyncio.run(measure(shared, options.servers, cores, options, report))
        if "flat" in options.only:  # a heap that other rows have grown would hide a leak
            asyncio.run(measure(["flat"], ["ours"], cores, options, report))
    except Broken as error:
        sys.exit(str(error))
    print(report)
    sys.exit(report.has_miss)


main()
