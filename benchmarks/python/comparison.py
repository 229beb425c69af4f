"""Measures Kernelcast beside a baseline, in turns, and prints their ratio against a goal."""

import time
from collections.abc import Callable, Sequence
from statistics import median
from typing import NamedTuple

import numpy as np

ROW = "  {:<34} {:>28} {:>28} {:>8}  {}"


class Unit(NamedTuple):
    name: str
    scale: float  # Measurements are multiplied by this to be shown.


MICROSECONDS = Unit("us", 1e6)
MILLISECONDS = Unit("ms", 1e3)
MILLIONS_PER_SECOND = Unit("M/s", 1e-6)


class Goal(NamedTuple):
    """What the ratio of Kernelcast's figure to the baseline's should be."""

    text: str
    met: Callable[[float], bool]


def at_most(limit: float) -> Goal:
    return Goal(f"<= {limit:.3g}", lambda ratio: ratio <= limit)


def at_least(limit: float) -> Goal:
    return Goal(f">= {limit:.3g}", lambda ratio: ratio >= limit)


def begin_table(title: str, baseline: str) -> None:
    print(f"\n{title}")
    print(ROW.format("median (range)", "Kernelcast", baseline, "ratio", "goal"), flush=True)


def compare(
    name: str,
    unit: Unit,
    goal: Goal | None,
    kernelcast: Callable[[], float],
    baseline: Callable[[], float],
    rounds: int = 9,
) -> None:
    """Runs each side once to warm up, then both in turns, and prints a row of their medians.

    A side gives one measurement, and raises if it got a wrong result.
    """
    kernelcast()
    baseline()
    ours, theirs = [], []
    for _ in range(rounds):
        ours.append(kernelcast())
        theirs.append(baseline())
    ratio = median(ours) / median(theirs)
    verdict = f"{goal.text}: {'met' if goal.met(ratio) else 'MISSED'}" if goal else ""
    columns = summary(ours, unit), summary(theirs, unit), f"{ratio:.3g}", verdict
    print(ROW.format(name, *columns), flush=True)


def timed(call: Callable[[], object], expected: object, calls: int = 1) -> Callable[[], float]:
    """A side that gives the median seconds of so many calls, and checks each off the clock."""

    def once() -> float:
        began = time.perf_counter()
        result = call()
        seconds = time.perf_counter() - began
        verify(result, expected)
        return seconds

    return lambda: median(once() for _ in range(calls))


def verify(result: object, expected: object) -> None:
    # Checking a number with NumPy would take far longer than the call, and cool the CPU's caches.
    right = result == expected if type(expected) is float else np.array_equal(result, expected)
    if not right:
        raise SystemExit(f"a kernel gave {result!r}, not {expected!r}")


def summary(samples: Sequence[float], unit: Unit) -> str:
    def shown(sample: float) -> str:
        value = sample * unit.scale
        return f"{value:.3g}" if value < 100 else f"{value:.0f}"

    return f"{shown(median(samples))} {unit.name} ({shown(min(samples))}-{shown(max(samples))})"
