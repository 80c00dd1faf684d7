"""How long `agentsite eval` takes against a slow model, beside promptfoo, and how its CPU grows.

Run it with `python -m tests.benchmarks.evaluation`, on Linux or macOS. It exits 1 if a target is
missed. Each program is timed from its start to its exit, and asks the same model on loopback the
same questions, with one check of each answer's text.
"""

import json
import math
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from argparse import ArgumentParser
from pathlib import Path
from statistics import median
from typing import NamedTuple

from tests.support.provider import Reply, Response, ScriptedProvider
from tests.support.site import MANAGE

TIME_TARGET, CPU_TARGET = 1.3, 12
INSTRUCTIONS, MODEL = "You answer questions about orders.", "deepseek-flash"


class Taken(NamedTuple):
    seconds: float
    cpu: float


def questions(count):
    """Each with a text that only its own answer has."""
    return [(f"Where is order A-{number}?", f"A-{number} is") for number in range(count)]


def answer_after(seconds):
    def respond(body):
        time.sleep(seconds)
        order = body["messages"][-1]["content"].split()[-1].rstrip("?")
        text = f"Order {order} is on its way."
        if body.get("stream"):
            return Reply(text)
        choice = {"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
        usage = {"prompt_tokens": 20, "completion_tokens": 8, "total_tokens": 28}
        return Response(200, {"choices": [choice], "usage": usage})

    return respond


def timed(line, env, folder, provider, count):
    """Both programs exit with 0 only if every case passed."""
    asked, before = len(provider.requests), resource.getrusage(resource.RUSAGE_CHILDREN)
    started = time.perf_counter()
    done = subprocess.run(line, env=env, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True)
    seconds, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    assert done.returncode == 0, (done.stdout + done.stderr).decode()[-3000:]
    assert len(provider.requests) - asked == count, "Each case must be asked once."
    return Taken(seconds, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def ours(folder, provider, count, jobs):
    (folder / "desk.toml").write_text(f'name = "desk"\ninstructions = "{INSTRUCTIONS}"\ntools = []')
    cases = (
        f'[[case]]\nname = "{ask}"\nask = "{ask}"\ncontains = ["{text}"]\n'
        for ask, text in questions(count)
    )
    (folder / "suite.toml").write_text('agent = "desk.toml"\n' + "".join(cases))
    unset = (name for name in os.environ if name.startswith("AGENT_") or name.endswith("_API_KEY"))
    env = os.environ | dict.fromkeys([*unset, "DATABASE_URL", "PYTHONDONTWRITEBYTECODE"], "")
    env |= {
        "AGENT_HOME": str(folder / "home"),
        "AGENT_PROVIDER": "deepseek",
        "AGENT_MODEL": MODEL,
        "AGENT_BASE_URL": provider.url,
        "AGENT_API_KEY": provider.key,
    }
    return timed([*MANAGE, "eval", "suite.toml", "--jobs", str(jobs)], env, folder, provider, count)


def promptfoo_at(program):
    def theirs(folder, provider, count, jobs):
        messages = [
            {"role": "system", "content": INSTRUCTIONS},
            {"role": "user", "content": "{{ask}}"},
        ]
        access = {"apiBaseUrl": provider.url, "apiKey": provider.key}
        config = {
            "prompts": [json.dumps(messages)],
            "providers": [{"id": f"openai:chat:{MODEL}", "config": access}],
            "tests": [
                {"vars": {"ask": ask}, "assert": [{"type": "icontains", "value": text}]}
                for ask, text in questions(count)
            ],
        }
        (folder / "promptfoo.json").write_text(json.dumps(config))
        switches = ("TELEMETRY", "UPDATE", "SHARING", "REMOTE_GENERATION")
        env = {f"PROMPTFOO_DISABLE_{each}": "1" for each in switches} | {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "PROMPTFOO_CONFIG_DIR": str(folder / "home"),
            "PROMPTFOO_CACHE_ENABLED": "false",
            # With telemetry off it still reports that it is off. Our server is no proxy.
            "HTTPS_PROXY": provider.url,
            "HTTP_PROXY": provider.url,
            "NO_PROXY": "127.0.0.1",
        }
        flags = ["-j", str(jobs), "--no-cache", "--no-share", "--no-table"]
        return timed(
            [program, "eval", "-c", "promptfoo.json", *flags], env, folder, provider, count
        )

    return theirs


def first_and_second(program, *arguments):
    """In an empty home folder, where it must make its database, and then in that one again."""
    with tempfile.TemporaryDirectory() as folder:
        return [program(Path(folder), *arguments) for _ in range(2)]


def compare_times(programs, provider, options):
    provider.respond = answer_after(options.delay)
    ideal = math.ceil(options.cases / options.jobs) * options.delay
    rounds = {name: [] for name in programs}
    for _ in range(options.rounds):  # in turns, so that a busy machine slows both alike
        for name, program in programs.items():
            rounds[name].append(first_and_second(program, provider, options.cases, options.jobs))
    print(f"{options.cases} cases, {options.jobs} at once; ideal {ideal:g} s")
    ratios = {}
    for name, pairs in rounds.items():
        for home, takes in zip(("empty", "used"), zip(*pairs, strict=True), strict=True):
            seconds, cpu = map(median, zip(*takes, strict=True))
            ratios[name, home] = seconds / ideal
            print(f"{name:10} {home:5} home {seconds:6.2f} s {seconds / ideal:5.2f} x", end="")
            print(f"  CPU {cpu:5.2f} s (median of {options.rounds})")
    print(f"target for agentsite, in either: at most {TIME_TARGET} x")
    return max(ratios["agentsite", "empty"], ratios["agentsite", "used"]) <= TIME_TARGET


def compare_cpu(provider, options):
    """Starting costs the same at any size, so the growth is also given without it."""
    provider.respond = answer_after(0)
    cpu = []
    for count in (1, options.cases, 10 * options.cases):
        with tempfile.TemporaryDirectory() as folder:
            cpu.append(ours(Path(folder), provider, count, options.jobs).cpu)
        print(f"agentsite, {count:5} cases: CPU {cpu[-1]:6.2f} s")
    start, few, many = cpu
    print(f"ten times the cases: {many / few:.1f} x the CPU (target: at most {CPU_TARGET})")
    if few > start:
        print(f"less the CPU of one case: {(many - start) / (few - start):.1f} x")
    return many / few <= CPU_TARGET


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=200)
    parser.add_argument("--jobs", type=int, default=20)
    parser.add_argument("--delay", type=float, default=1, help="the model's seconds")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--promptfoo", default=shutil.which("promptfoo"), help="default: on PATH")
    options = parser.parse_args()
    programs = {"agentsite": ours}
    if options.promptfoo:
        programs["promptfoo"] = promptfoo_at(Path(options.promptfoo).absolute())
    else:
        print("promptfoo is left out. Put it on PATH, or name it with --promptfoo.")
    with ScriptedProvider() as provider:
        met = [compare_times(programs, provider, options), compare_cpu(provider, options)]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
