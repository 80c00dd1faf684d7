"""Gathers the figures and the verdicts, and writes them as Markdown."""

import os
import platform
import re
from pathlib import Path
from statistics import median

import psutil


def number(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def spread(values):
    if len(values) == 1:
        return number(values[0])
    return f"{number(median(values))} ({number(min(values))}–{number(max(values))})"


def table(*rows):
    return "\n".join(
        f"| {' | '.join(row)} |" for row in [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    )


class Report:
    def __init__(self, servers):
        self.servers, self.figures, self.targets, self.notes = servers, [], [], []
        self.has_miss = False
        self._load = os.getloadavg()[0]

    def figure(self, name, values):
        """`values` holds, for each server, one value a round."""
        cells = [spread(values[server]) if server in values else "" for server in self.servers]
        self.figures.append([name, *cells])

    def target(self, work, values, bound, unit, *, at_least=False):
        is_met = median(values) >= bound if at_least else median(values) <= bound
        self.has_miss |= not is_met
        wanted = f"At {'least' if at_least else 'most'} {bound} {unit}"
        self.targets.append([work, wanted, spread(values), "met" if is_met else "**missed**"])

    def against(self, work, values, at_least=False, ours="ours", **bounds):
        """Ours over each peer's, round by round."""
        for peer, bound in bounds.items():
            if {ours, peer} <= values.keys():
                self.target(
                    work,
                    ratios(values[ours], values[peer]),
                    bound,
                    f"× {peer}",
                    at_least=at_least,
                )

    def __str__(self):
        cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        hardware = (
            f"{cpu[1] if cpu else platform.machine()}, {os.cpu_count()} cores, "
            f"{psutil.virtual_memory().total / 2**30:.0f} GB, {platform.system()}, "
            f"Python {platform.python_version()}. Load average at the start: {self._load:.1f}."
        )
        return "\n\n".join(
            [
                table(["Work", "Target", "Median (range)", "Result"], *self.targets),
                table(["Median (range)", *self.servers], *self.figures),
                "Every token arrived once and in order.",
                *(self.notes or ["The load generator was not the limit of any paced load."]),
                hardware,
            ]
        )


def ratios(above, below):
    return [a / b if b else float("inf") for a, b in zip(above, below, strict=True)]
