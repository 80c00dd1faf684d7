"""Users who send, stop and reload for a long time, against two processes behind nginx.

It needs nginx, PostgreSQL and Redis, and starts its own. See docs/performance.md.
"""

import argparse
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from random import Random
from statistics import median, quantiles

import httpx
import psutil

from tests.deploy.deployment import Cluster
from tests.deploy.visitor import Visitor, losses, words
from tests.support.provider import Reply

WORDS = words(80)
WORDS_A_SECOND = 20
TURNS_A_CONVERSATION = 10
SAMPLES = 20
MAX_GROWTH = 1.02  # of a process's memory, from the run's second quarter to its last
SETTLING_SECONDS = 30


class Person:
    """Of ten answers, stops two, reloads during two and reads six to their end."""

    def __init__(self, visitor, name, pause, leaving):
        self.actions, self.failures, self.first_words = Counter(), [], []
        self._visitor, self._name, self._pause, self._leaving = visitor, name, pause, leaving
        self._random = Random(name)

    def chat(self):
        pause = self._random.uniform(0, self._pause)
        for turn in count():
            if self._leaving.wait(pause):
                return
            if turn % TURNS_A_CONVERSATION == 0:
                self._visitor.page = None
            try:
                self._take_turn(f"Question {turn} of {self._name}")
            except (httpx.HTTPError, AssertionError) as error:
                self.failures.append(f"{self._name}, turn {turn}: {error!r}")
            pause = self._pause * self._random.uniform(0.5, 1.5)

    def _take_turn(self, question):
        visitor, began = self._visitor, time.monotonic()
        is_new = visitor.page is None
        visitor.send(question)
        if is_new:
            visitor.reload()  # as the browser follows the redirect
        [action] = self._random.choices(["read", "stop", "reload"], [6, 2, 2])
        self.actions[action] += 1
        with visitor.watching() as lines:
            assert any(WORDS[0].strip() in line for line in lines), "No word came."
            self.first_words.append(time.monotonic() - began)
            if action != "read":
                any("w20" in line for line in lines)
            if action == "stop":
                visitor.stop()
            if action != "reload":
                assert "event: close" in list(lines), "The stream broke."
                return
        assert question in visitor.reload(), "The page lacks the question."
        assert visitor.watch(), "The stream broke."


def observe(cluster, visitors, seconds):
    """Prints a row now and then. Returns the rows' connections and each process's megabytes."""
    processes = [psutil.Process(site.process.pid) for site in cluster.sites.values()]
    print("seconds  requests  running  connections  MB of each   % of a core")
    began, rows = time.monotonic(), []
    for process in processes:
        process.cpu_percent()
    for sample in range(1, SAMPLES + 1):
        time.sleep(max(began + seconds * sample / SAMPLES - time.monotonic(), 0))
        memory = [process.memory_info().rss / 2**20 for process in processes]
        rows.append((connections := cluster.connections(), *memory))
        print(
            f"{time.monotonic() - began:7.0f}  {statuses(visitors).total():8}  "
            f"{cluster.running():7}  {connections:11}  {memory[0]:5.1f} {memory[1]:5.1f}  "
            + " ".join(f"{process.cpu_percent():5.0f}" for process in processes),
            flush=True,
        )
        for kept in (cluster.provider.requests, cluster.provider.bodies, cluster.provider.headers):
            kept.clear()
    return rows


def statuses(visitors):
    return sum((Counter(dict(visitor.statuses)) for visitor in visitors), Counter())


def stuck_runs(cluster):
    deadline = time.monotonic() + SETTLING_SECONDS
    while (running := cluster.running()) and time.monotonic() < deadline:
        time.sleep(0.5)
    return running


def report(cluster, visitors, people, rows):
    """Whether every target was met."""
    stuck, answered = stuck_runs(cluster), statuses(visitors)
    errors = sum(times for status, times in answered.items() if status >= 500)
    failures = [failure for person in people for failure in person.failures]
    lost = losses(cluster, visitors, "".join(WORDS))
    states = Counter(state for _, state, _ in cluster.exchanges())
    broken = states["failed"] + states["interrupted"]
    connections, *memories = zip(*rows, strict=True)
    quarter = SAMPLES // 4
    growth = [median(each[-quarter:]) / median(each[quarter : 2 * quarter]) for each in memories]
    waits = [wait for person in people for wait in person.first_words]

    print(*(failures + lost)[:20], sep="\n")
    print(f"requests: {answered.total()}, by status {dict(answered)}")
    print(f"turns: {dict(sum((person.actions for person in people), Counter()))}")
    print(f"runs: {dict(states)}")
    print(f"database connections: {min(connections)} to {max(connections)}")
    if len(waits) > 1:
        slow = quantiles(waits, n=100, method="inclusive")[-1]
        print(f"Send to first word: median {median(waits):.2f} s, 99th percentile {slow:.2f} s")
    targets = {
        f"answers: {states['done']}": states["done"] > 0,
        f"5xx: {errors}": errors == 0,
        f"turns that went wrong: {len(failures)}": not failures,
        f"failed or interrupted runs: {broken}": broken == 0,
        f"stuck runs: {stuck}": stuck == 0,
        f"lost messages: {len(lost)}": not lost,
        f"memory, last quarter over second: {growth[0]:.3f} and {growth[1]:.3f} "
        f"(at most {MAX_GROWTH})": max(growth) <= MAX_GROWTH,
    }
    for figure, is_met in targets.items():
        print("ok  " if is_met else "MISS", figure)
    return all(targets.values())


def soak(folder, users, minutes, pause):
    leaving = threading.Event()
    with Cluster(folder) as cluster, ExitStack() as stack:
        cluster.provider.respond = lambda body: Reply(*WORDS, pace=1 / WORDS_A_SECOND)
        links = cluster.add_users(*(f"user{number}" for number in range(users)))
        visitors = [stack.enter_context(Visitor(cluster, link)) for link in links.values()]
        people = [Person(*pair, pause, leaving) for pair in zip(visitors, links, strict=True)]
        with ThreadPoolExecutor(users) as threads:
            chats = [threads.submit(person.chat) for person in people]
            try:
                rows = observe(cluster, visitors, minutes * 60)
            finally:
                leaving.set()
        for chat in chats:
            chat.result()
        if not (is_met := report(cluster, visitors, people, rows)):
            for site in cluster.sites.values():
                print(site.log[-4000:])
        return is_met


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--users", type=int, default=100)
    parser.add_argument("--pause", type=float, default=25, help="mean seconds between turns")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(0 if soak(Path(folder), options.users, options.minutes, options.pause) else 1)


if __name__ == "__main__":
    main()
