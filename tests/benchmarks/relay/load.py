"""Puts one load on one server, then checks every answer and works out the delays."""

import asyncio
import gc
import json
import time
from bisect import bisect_left
from dataclasses import dataclass, field
from itertools import accumulate
from statistics import median
from uuid import uuid4

from tests.benchmarks.relay import answers
from tests.benchmarks.relay.clients import Broken

BUSY = 0.85  # of the generator's core
LATE_SECONDS = 0.02


@dataclass
class Turn:
    id: str = field(default_factory=lambda: uuid4().hex)
    asked: float = 0
    times: list = field(default_factory=list)
    received: list = field(default_factory=list)
    has_begun: asyncio.Event = field(default_factory=asyncio.Event)

    def arrivals(self):
        """When each marker was first seen, by its number."""
        ends, first = list(accumulate(map(len, self.received))), {}
        for match in answers.MARKER.finditer(b"".join(self.received).decode("latin-1")):
            first.setdefault(int(match[1]), self.times[bisect_left(ends, match.end())])
        return first


@dataclass
class Result:
    cpu_ms: float  # per answer
    token_us: float
    bytes: float  # per answer
    first_ms: float
    p50_ms: float
    p99_ms: float
    megabytes: float
    limit: str  # how the load generator fell short, if it did


def percentile(values, share):
    return sorted(values)[int(len(values) * share)] if values else 0


async def load(
    client,
    provider,
    chats,
    *,
    tokens,
    rate=0,
    shape="mixed",
    ramp=0,
    at_once=0,
    gated=False,
    after=0.05,
):
    """Ask once in each chat, starting evenly over `ramp` seconds, or `at_once` at a time.

    Gated answers wait after their first token until all have begun. CPU is counted for `after`
    seconds more, for the work that follows an answer's last byte.
    """
    server, turns, sizes = client.server, [Turn() for _ in chats], []
    order = {"shape": shape, "tokens": tokens, "rate": rate, "gated": gated}
    slots = asyncio.Semaphore(at_once or len(chats))

    async def ask(position, chat, turn):
        await asyncio.sleep(ramp * position / len(chats))
        await slots.acquire()
        turn.asked = time.monotonic()
        async for data in client.ask(chat, json.dumps(order | {"id": turn.id})):
            turn.times.append(time.monotonic())
            turn.received.append(data)
            if gated and not turn.has_begun.is_set() and answers.FIRST.encode() in data:
                turn.has_begun.set()
                slots.release()
        if not turn.has_begun.is_set():
            turn.has_begun.set()
            slots.release()

    async def watch():
        """Samples the server's memory and the generator's busiest half second."""
        while True:
            sizes.append(server.megabytes())
            began, used = time.monotonic(), time.process_time() + provider.cpu()
            await asyncio.sleep(0.5)
            busy.append((time.process_time() + provider.cpu() - used) / (time.monotonic() - began))

    busy, cpu = [0], server.cpu()
    gc.disable()  # a pause here would count as the server's delay
    async with asyncio.timeout(600), asyncio.TaskGroup() as tasks:
        watcher = tasks.create_task(watch())
        asking = [tasks.create_task(ask(n, chats[n], turn)) for n, turn in enumerate(turns)]
        if gated:
            await asyncio.gather(*(turn.has_begun.wait() for turn in turns))
            (await client.http.post(f"{provider.url}/gate")).release()
        await asyncio.wait(asking)
        watcher.cancel()
    gc.enable()
    await asyncio.sleep(after)
    cpu = (server.cpu() - cpu) / len(turns)
    async with client.http.post(f"{provider.url}/collect") as response:
        sent = await response.json()
    check(client, turns, "".join(answers.tokens(shape, tokens)))
    firsts, delays = timings(turns, sent)
    return Result(
        cpu_ms=cpu * 1e3,
        token_us=cpu / tokens * 1e6,
        bytes=sum(len(data) for turn in turns for data in turn.received) / len(turns),
        first_ms=median(firsts) * 1e3,
        p50_ms=percentile(delays, 0.5) * 1e3,
        p99_ms=percentile(delays, 0.99) * 1e3,
        megabytes=max(*sizes, server.megabytes()),
        limit=shortfall(max(busy), [late for _, lateness in sent.values() for late in lateness]),
    )


def check(client, turns, text):
    for turn in turns:
        if not client.is_whole(turn.received, text):
            raise Broken(
                f"{client.server.name} lost, repeated or reordered tokens. Its stream ended:\n"
                f"{b''.join(turn.received)[-1500:]}\nIts log ended:\n{client.server.log()[-1500:]}"
            )


def timings(turns, sent):
    """The first token counts from the question, and each later one from when it left."""
    firsts, delays = [], []
    for turn in turns:
        arrivals, (left, _) = turn.arrivals(), sent[turn.id]
        firsts.append(arrivals[0] - turn.asked)
        delays += [arrivals[number] - left[number] for number in range(1, len(left))]
    return firsts, delays


def shortfall(busy, lateness):
    if busy > BUSY:
        return f"its core was {busy:.0%} busy"
    if (late := percentile(lateness, 0.99)) > LATE_SECONDS:
        return f"the provider sent {late * 1e3:.0f} ms late at p99"
    return ""
