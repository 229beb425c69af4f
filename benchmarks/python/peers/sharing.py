"""How well the slots are shared: among tasks of very different lengths, and between two clients."""

import heapq
import itertools
import random
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from comparison import MILLISECONDS, Goal, Unit, at_least, summary

import kernelcast as kc
from peers import report, work
from peers.calibration import steps_per_second
from peers.sides import CPP_IPC, CPP_TCP, KERNELCAST, Rig, Settings, Side, in_turns
from peers.small_tasks import percentile_99

PERCENT = Unit("%", 100)
SHORT_S = 10e-6


def _orders(longest_s: float) -> dict[str, list[float]]:
    """Five lengths, a factor of ten apart, which each make up a fifth of the work."""
    ascending = [longest_s / 10**power for power in range(4, -1, -1) for _ in range(3 * 10**power)]
    short, long = ascending[:-33], ascending[-33:]
    shuffle = random.Random(1).sample
    return {
        "ascending": ascending,
        "descending": ascending[::-1],
        "long ones last": shuffle(short, len(short)) + shuffle(long, len(long)),
        "clumped": short[:15_000] + long[::-1] + short[:14_999:-1],
        "shuffled": shuffle(ascending, len(ascending)),
    }


def _in_order_s(lengths: list[float]) -> float:
    """When two slots would finish if each took the next task as it came free, at no cost."""
    ends = [0.0, 0.0]
    for length in lengths:
        heapq.heapreplace(ends, ends[0] + length)
    return max(ends)


def _two_threads(steps: int, rate: float) -> float:
    """The share of the ideal that this machine gives with nothing to schedule."""
    with ThreadPoolExecutor(2) as threads:
        began = time.perf_counter()
        list(threads.map(work.work, (0, 1), (steps, steps)))
        return steps / rate / (time.perf_counter() - began)


def mixed(settings: Settings) -> None:
    longest_s = settings.size(0.1, 0.001)
    report.heading(f"mixed: 33,333 tasks of up to {1e3 * longest_s:g} ms; ideal time / time taken")
    sides, rate = settings.choose(*KERNELCAST), steps_per_second()
    if not sides:
        return
    bare = [_two_threads(round(2 * longest_s * rate), rate) for _ in range(5)]
    print(f"  Two bare threads reach {summary(bare, PERCENT)}")
    with Rig() as rig:
        in_turns(sides, 1, lambda side: rig.ask(side, "submit", 100, 1000))
        for order, lengths in _orders(longest_s).items():
            steps = [round(length * rate) for length in lengths]
            ideal_s = max(sum(steps) / 2, max(steps)) / rate
            runs = [n for each, run in itertools.groupby(steps) for n in (len([*run]), each)]
            print(f"  {order}: taken in order at no cost, {ideal_s / _in_order_s(lengths):.0%}")
            shares = {way: {side: [] for side in sides} for way in ("submit", "map")}
            for _, side, way in itertools.product(range(settings.size(3, 1)), sides, shares):
                shares[way][side].append(ideal_s / rig.ask(side, way, *runs)[0])
            report.table(shares, PERCENT)
            for way, samples in shares.items():
                worst = min(100 * median(each) for each in samples.values())
                report.verdict(f"{order}, by {way}: the worst side, in %", worst, at_least(90))


def _behind_a_flood(
    settings: Settings, first: Side, sides: list[Side], steps: int
) -> dict[Side, list[list[float]]]:
    """The first client keeps submitting. A round counts if the queue is full before and after."""
    least = settings.size(1_000_000, 10_000)

    def measure(side: Side) -> list[float]:
        deadline = time.monotonic() + 120
        while time.monotonic() < deadline:
            if observer.status()["tasks"]["waiting"] < least:
                time.sleep(0.05)
                continue
            samples = rig.ask(side, "round-trip", settings.size(50, 3), 0, 5000)
            if observer.status()["tasks"]["waiting"] >= least:
                return samples
        raise SystemExit(f"the scheduler didn't keep {least:,} tasks waiting")

    with Rig(sharing=True) as rig, kc.Client(rig.cluster(first)) as observer:
        in_turns(sides, 1, lambda side: rig.ask(side, "round-trip", 100, 0, 0))
        flood, _ = rig.start(first)
        flood.send("flood", least + 100_000, steps)
        rounds = in_turns(sides, settings.size(5, 1), measure)
        flood.ask()  # An empty line ends it, and it answers once it has checked every result.
    return rounds


def lone_task(settings: Settings) -> None:
    report.heading("lone-task: from a second client, while a million tasks of 10 us are waiting")
    steps, rounds = round(SHORT_S * steps_per_second()), {}
    for first in (CPP_IPC, CPP_TCP):
        sides = [side for side in settings.choose(*KERNELCAST) if side.transport == first.transport]
        if sides:
            rounds |= _behind_a_flood(settings, first, sides, steps)
    medians = {side: [*map(median, samples)] for side, samples in rounds.items()}
    tails = {side: [*map(percentile_99, samples)] for side, samples in rounds.items()}
    report.table({"median": medians, "99th percentile": tails}, MILLISECONDS)
    for side, samples in medians.items():
        report.verdict(f"{side.name}, in ms", 1e3 * median(samples), Goal("< 5", lambda ms: ms < 5))
