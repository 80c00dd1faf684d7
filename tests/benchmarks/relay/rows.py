"""The work behind each row of the targets."""

import sys
from dataclasses import dataclass

from tests.benchmarks.relay.load import load
from tests.benchmarks.relay.report import ratios
from tests.benchmarks.relay.servers import RELEASED

RATE = 50
HELD_P99_MS = 250
MOST_STREAMS = 1600
TURN_CHATS, TURNS_EACH = 20, 5


@dataclass
class Bench:
    clients: dict
    provider: object
    report: object
    options: object

    @property
    def compared(self):
        """The released version takes part in `turn` alone."""
        return [name for name in self.clients if name != "released"]

    async def run(self, row, name, streams, chats=None, **work):
        client = self.clients[name]
        chats = chats or await client.chats(streams)
        result = await load(client, self.provider, chats, **work)
        await client.leave(chats)
        print(
            f"{row}, {name}, {streams} × {work['tokens']} tokens: {result.cpu_ms:.1f} ms of CPU "
            f"each, p99 {result.p99_ms:.0f} ms, {result.megabytes:.0f} MB",
            file=sys.stderr,
        )
        if result.limit and work.get("rate"):  # without a pace, it is meant to run flat out
            self.report.notes.append(
                f"The load generator was the limit ({row}, {name}, {streams} streams): "
                f"{result.limit}."
            )
        return result

    async def interleave(self, row, streams, **work):
        """Each round starts with another server."""
        names = self.compared
        results = {name: [] for name in names}
        for _ in range(self.options.rounds):
            for name in names:
                results[name].append(await self.run(row, name, streams, **work))
            names.append(names.pop(0))
        return results


def pick(results, field):
    return {name: [getattr(each, field) for each in rounds] for name, rounds in results.items()}


async def turn(bench):
    """One turn at a time, so that none shares a write or a wake-up with another.

    The servers alternate within a round, as a machine's speed can change within seconds.
    """
    names = [name for name in bench.clients if name in TAKE_TURNS]
    costs, work = {name: [] for name in names}, {"tokens": 3, "at_once": 1, "after": 0.6}
    turns = TURN_CHATS * TURNS_EACH
    without_stream = dict.fromkeys(names, 0)
    for _ in range(bench.options.rounds):
        chats = {name: await bench.clients[name].chats(TURN_CHATS) for name in names}
        for name in names:
            await bench.run("first turn", name, TURN_CHATS, chats[name], **work)
            costs[name].append(0)
        for _ in range(TURNS_EACH):
            for name in names:
                before = bench.clients[name].without_stream
                result = await bench.run("turn", name, TURN_CHATS, chats[name], **work)
                costs[name][-1] += result.cpu_ms / TURNS_EACH
                without_stream[name] += bench.clients[name].without_stream - before
            names.reverse()
    bench.report.figure("A three-token turn: CPU, ms", costs)
    shares = {name: [100 * n / turns / bench.options.rounds] for name, n in without_stream.items()}
    bench.report.figure("The same: over before a stream was needed, %", shares)
    bench.report.against(f"A three-token turn: CPU, against {RELEASED}", costs, released=0.4)


async def paced_figures(bench, row, heading):
    """Report each server's figures under the paced load. Return its description and the results."""
    streams, tokens = bench.options.streams, bench.options.tokens
    results = await bench.interleave(row, streams, tokens=tokens, rate=RATE, ramp=tokens / RATE / 3)
    work = f"{streams} streams of {tokens} tokens at {RATE}/s"
    for field, label in [
        ("token_us", "CPU per token, µs"),
        ("p50_ms", "delay p50, ms"),
        ("p99_ms", "delay p99, ms"),
        ("first_ms", "first token, ms"),
        ("megabytes", "memory, MB"),
    ]:
        bench.report.figure(f"{streams} {heading}: {label}", pick(results, field))
    return work, results


async def paced(bench):
    report = bench.report
    work, results = await paced_figures(bench, "paced", "streams")
    report.against(f"{work}: CPU per token", pick(results, "token_us"), plain=0.8, chainlit=0.5)
    if "ours" in results:
        report.target("The same: added delay, p99", pick(results, "p99_ms")["ours"], 100, "ms")
    report.against("The same: time to first token", pick(results, "first_ms"), chainlit=1.5)
    report.against("The same: memory", pick(results, "megabytes"), chainlit=0.8)


async def v1(bench):
    work, results = await paced_figures(bench, "v1", "streams on /v1/")
    for field, label, bound in [
        ("token_us", f"/v1/, {work}: CPU per token", 0.5),
        ("first_ms", "The same: time to first token", 1),
        ("megabytes", "The same: memory", 0.5),
    ]:
        bench.report.against(label, pick(results, field), ours="v1", litellm=bound)


async def unpaced(bench):
    tokens = bench.options.tokens * 15
    costs = pick(await bench.interleave("unpaced", 1, tokens=tokens), "token_us")
    bench.report.figure("Unpaced: CPU per token, µs", costs)
    bench.report.against(
        f"One unpaced stream of {tokens:,} tokens: CPU per token", costs, plain=0.33
    )


async def longer(bench):
    """Paced, since an unpaced answer comes in a few frames and hides the cost of redrawing."""
    short = bench.options.tokens // 2
    for shape in ("prose", "code", "list", "table"):
        results = {short: [], short * 10: []}
        for _ in range(bench.options.rounds):
            for tokens, rounds in results.items():
                rounds.append(
                    await bench.run(shape, "ours", 3, tokens=tokens, rate=1000, shape=shape)
                )
        for field, label in [("cpu_ms", "the CPU"), ("bytes", "the bytes")]:
            small, large = pick(results, field).values()
            work = f"{short * 10:,} tokens against {short}: {shape}"
            bench.report.target(work, ratios(large, small), 12, f"× {label}")


async def history(bench):
    chats = {length: await bench.clients["ours"].chats(1, length) for length in (100, 1000)}
    costs = {length: [] for length in chats}
    for _ in range(bench.options.rounds):
        for length, chat in chats.items():
            result = await bench.run(
                f"history of {length}", "ours", 4, chat * 4, tokens=1, at_once=1
            )
            costs[length].append(result.cpu_ms)
    for length, values in costs.items():
        bench.report.figure(f"A turn after {length:,} messages: CPU, ms", {"ours": values})
    work = "Starting a turn with 1,000 messages against 100"
    bench.report.target(work, ratios(costs[1000], costs[100]), 12, "× the CPU")


async def held(bench):
    """Streams that are already open: the gate leaves out what it costs to start and end a run."""
    searches = [await search(bench) for _ in range(bench.options.rounds)]
    most = {name: [each[name][0] for each in searches] for name in searches[0]}
    failed = {name: [each[name][1] for each in searches] for name in searches[0]}
    bench.report.figure("Streams held", most)
    bench.report.figure("Streams not held", {name: n for name, n in failed.items() if all(n)})
    work = f"Open streams held with p99 under {HELD_P99_MS} ms"
    if all(map(all, most.values())):
        bench.report.against(work, most, at_least=True, plain=1.5, chainlit=2)
    else:
        bench.report.has_miss = True
        bench.report.targets.append([work, "", "A server held none", "**no result**"])


async def search(bench):
    """For each server, taking turns, the most streams that it held and the fewest that it did not.

    Answers are of full length, as a short one ends before an overloaded server has fallen behind.
    The floor would outlast the load generator.
    """
    work = {"tokens": bench.options.tokens, "rate": RATE, "gated": True, "at_once": 32}
    bounds = {name: [0, None] for name in bench.compared if name != "floor"}
    while steps := {
        name: streams
        for name, known in bounds.items()
        if (streams := next_step(*known, first=bench.options.streams * 2))
    }:
        for name, streams in steps.items():
            result = await bench.run("held", name, streams, **work)
            bounds[name][result.p99_ms >= HELD_P99_MS] = streams
    return bounds


def next_step(low, high, first):
    """Double until it fails, then halve the gap until it is a fifth of the failing number."""
    if high is None:
        return (low * 2 or first) if low < MOST_STREAMS else None
    return (low + high) // 2 if high - low > max(high / 5, first / 8, 1) else None


async def flat(bench):
    """The first fifth of the runs fills caches and pools, and the rest should add nothing."""
    batch, results = max(bench.options.runs // 10, 1), []
    for _ in range(10):
        results.append(await bench.run("flat", "ours", batch, tokens=3, at_once=8))
    early, late = results[1].megabytes, results[-1].megabytes
    bench.report.figure(f"Memory after {batch * 2:,} runs, MB", {"ours": [early]})
    bench.report.figure(f"Memory after {batch * 10:,} runs, MB", {"ours": [late]})
    bench.report.figure("A tiny run: CPU, ms", pick({"ours": results}, "cpu_ms"))
    work = f"Memory after {batch * 10:,} runs"
    bench.report.target(work, [late / early], 1.05, f"× that after {batch * 2:,}")


ROWS = {row.__name__: row for row in (turn, paced, unpaced, longer, history, held, flat, v1)}
TAKE_TURNS = ("ours", "released")
PROXIES = ("v1", "litellm")  # they take part in the row `v1` alone
OURS_ALONE = {"longer", "history", "flat"}
