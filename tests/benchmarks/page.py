"""A first visit's bytes, the longest task while a long answer streams, and a large sidebar's time.

Run it with `python -m tests.benchmarks.page`. It exits 1 if a target is missed.
"""

import json
import os
import sys
import tempfile
from pathlib import Path
from statistics import quantiles

from playwright.sync_api import sync_playwright

from tests.benchmarks import sidebar
from tests.browser.weight import FIRST_VISIT_BYTES, first_visit
from tests.support.chromium import find_chromium
from tests.support.provider import Reply, ScriptedProvider
from tests.support.site import Site
from tests.support.weather import WeatherServer

TOKENS = 20_000
TOKEN_LENGTH = 4
TARGET_MS = 50
SECTION = """## Step {n}: measure the queue

A request waits **while the pool is full**, so the mean delay is $W = L / \\lambda$ and a call to
`acquire()` costs about $5 a day. See [the guide](https://example.com/{n}).
**注意：**先测量，再优化。

1. Record each arrival, and keep *both* clocks.
2. Compare the figures:
   - the median, which hides the tail
   - the slowest call in a hundred

```python
async def measure(pool: Pool, rounds: int = {n}) -> list[float]:
    delays = []
    for _ in range(rounds):  # one at a time
        started = time.monotonic()
        async with pool.acquire(name="probe"):
            delays.append(time.monotonic() - started)
    return sorted(delays)
```

| Pool | Median | Slowest |
|---|--:|--:|
| small | 12 ms | 340 ms |
| large | 9 ms | 41 ms |

$$P_n = \\frac{{\\rho^n}}{{\\sum_{{k=0}}^{{N}} \\rho^k}}$$

> A longer queue only moves the wait elsewhere.

"""


def answer():
    text = "".join(SECTION.format(n=n) for n in range(TOKENS * TOKEN_LENGTH // len(SECTION) + 9))
    return [text[n * TOKEN_LENGTH : (n + 1) * TOKEN_LENGTH] for n in range(TOKENS)]


def trace_answer(browser, page):
    """The tasks of the page's main thread, from the send until the answer has been announced."""
    page.get_by_role("textbox", name="Message").fill("Explain")
    browser.start_tracing(page=page, categories=["disabled-by-default-devtools.timeline"])
    page.keyboard.press("Enter")
    # A locator would search the page on the thread that is being measured.
    page.wait_for_function("() => window.spoken?.firstChild", polling=500, timeout=600_000)
    page.wait_for_timeout(2000)  # a long answer is announced in stretches
    events = json.loads(browser.stop_tracing())["traceEvents"]
    assert page.locator(".markdown h2").count() >= TOKENS * TOKEN_LENGTH // len(SECTION)
    threads = {(e["pid"], e["tid"]) for e in events if e["args"].get("name") == "CrRendererMain"}
    tasks = [e for e in events if e["name"] == "RunTask" and (e["pid"], e["tid"]) in threads]
    return [task for task in tasks if "tdur" in task]


def measure(folder, provider, weather):
    provider.script(Reply(*answer(), pace=0.002))
    env = {name: "" for name in os.environ if name.startswith("AGENT_")} | {
        "AGENT_HOME": folder,
        "AGENT_PROVIDER": "deepseek",
        "AGENT_BASE_URL": provider.url,
        "AGENT_API_KEY": provider.key,
        "AGENT_GEOCODING_URL": weather.geocoding_url,
        "AGENT_FORECAST_URL": weather.forecast_url,
        "AGENT_TITLES": "off",
        "DATABASE_URL": "",
    }
    with Site(Path(folder), **env) as site, sync_playwright() as playwright:
        path = find_chromium()
        browser = playwright.chromium.launch(executable_path=path)
        page = browser.new_page(viewport={"width": 1100, "height": 760})
        page.goto(site.link)
        return first_visit(page), trace_answer(browser, page)


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        ScriptedProvider() as provider,
        WeatherServer() as weather,
    ):
        sizes, tasks = measure(folder, provider, weather)
    weight = sum(size for _, size in sizes)
    times = [task["tdur"] / 1000 for task in tasks]
    print(f"first visit   {weight} bytes in {len(sizes)} requests (target: {FIRST_VISIT_BYTES})")
    print(f"longest task  {max(times):.1f} ms of thread CPU time (target: {TARGET_MS})")
    print(f"over target   {sum(time > TARGET_MS for time in times)} of {len(times)} tasks")
    print(f"99 in 100     under {quantiles(times, n=100)[-1]:.1f} ms")
    print(f"by the clock  {max(task['dur'] for task in tasks) / 1000:.0f} ms at most")
    sidebars = sidebar.measure_sidebars()
    ratios = [seconds / next(iter(sidebars.values())) for seconds in sidebars.values()]
    for (name, seconds), ratio in zip(sidebars.items(), ratios, strict=True):
        print(f"sidebar       {seconds * 1000:.1f} ms, {ratio:.2f} times, with {name}")
    is_quick = max(times) <= TARGET_MS and max(ratios) <= sidebar.TARGET
    return 0 if weight < FIRST_VISIT_BYTES and is_quick else 1


if __name__ == "__main__":
    sys.exit(main())
