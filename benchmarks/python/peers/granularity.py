"""METG, the shortest task that still gets half of both cores: independent, and in a stencil."""

import math
from collections import defaultdict
from collections.abc import Callable
from statistics import median

from comparison import MICROSECONDS, at_least, at_most

from peers import report
from peers.calibration import steps_per_second
from peers.plot import Curve, plot
from peers.sides import DASK_AND_RAY, KERNELCAST, POOL, Rig, Settings, Side, in_turns

# The narrowest stencil in which a task has three different inputs and the slots have equal shares.
WIDTH = 4
# Tasks come in whole compiled graphs of Ray's: 8 steps of the stencil.
MULTIPLE = 8 * WIDTH

_panels: dict[str, dict[Side, Curve]] = {}


class Sweep:
    """One side's efficiency with tasks of 2 ** power microseconds, for various powers."""

    def __init__(self, efficiency: Callable[[float], float], powers: range) -> None:
        self._efficiency = efficiency
        self._powers = powers
        self._power = powers[-3]
        self.curve: Curve = defaultdict(list)

    def _measure(self) -> float:
        length_s = 2.0**self._power / 1e6
        self.curve[length_s].append(self._efficiency(length_s))
        return self.curve[length_s][-1]

    def descend(self) -> None:
        """Goes in large strides from long tasks to those that get clearly less than half."""
        self._efficiency(2.0**self._power / 1e7)  # Warms up.
        while (efficiency := self._measure()) > 0.35 and self._power - 2 in self._powers:
            self._power -= 2
        self._power += 1 if efficiency > 0.2 else 2

    def crossing_s(self) -> float:
        """Halves or doubles the length until it passes 50%, and interpolates in its logarithm."""
        last = self._measure()
        stride = -1 if last >= 0.5 else 1
        while self._power + stride in self._powers:
            self._power += stride
            now = self._measure()
            if (now >= 0.5) != (last >= 0.5):
                return 2.0 ** (self._power - stride * (0.5 - now) / (last - now)) / 1e6
            last = now
        return 2.0**self._power / 1e6  # It lies beyond, as the printed efficiencies show.


def _metg(
    settings: Settings, title: str, request: Callable[[int, int], tuple[object, ...]]
) -> dict[Side, list[float]]:
    sides = settings.choose(*KERNELCAST, *DASK_AND_RAY, POOL)
    rate, work_s = steps_per_second(), settings.size(0.4, 0.01)
    powers = settings.size(range(-2, 17), range(6, 11))

    def sweep(side: Side) -> Sweep:
        def efficiency(length_s: float) -> float:
            tasks = MULTIPLE * math.ceil(work_s / length_s / MULTIPLE)
            steps = round(length_s * rate)
            return tasks * steps / rate / (2 * rig.ask(side, *request(tasks, steps))[0])

        return Sweep(efficiency, powers)

    with Rig() as rig:
        sweeps = {side: sweep(side) for side in sides}
        in_turns(sides, 1, lambda side: sweeps[side].descend())
        found = in_turns(sides, settings.size(3, 1), lambda side: sweeps[side].crossing_s())
    report.table({"METG": found}, MICROSECONDS)
    for side in sides:
        points = sorted(sweeps[side].curve.items())
        shown = (f"{1e6 * length:g}: {median(shares):.0%}" for length, shares in points)
        print(f"  {side.name}, by us: {', '.join(shown)}")
        if {2.0 ** powers[0] / 1e6, 2.0 ** powers[-1] / 1e6} & set(found[side]):
            print("    A round ended at the sweep's limit without passing 50%, so this is a bound")
    _panels[title] = {side: sweeps[side].curve for side in sides}
    if settings.plot:
        plot(_panels, settings.plot)
    return found


def _against_the_best(found: dict[Side, list[float]], times: float) -> None:
    """Judges Kernelcast beside Dask, and beside the best of Ray's ways."""
    dask, *rays = DASK_AND_RAY
    ray = min(rays, key=lambda side: median(found.get(side, [math.inf])))
    for side in KERNELCAST:
        for peer in (dask, ray):
            report.ratio(found, peer, side, at_least(times))


def independent(settings: Settings) -> None:
    report.heading("metg: the shortest independent task that gets half of both cores")
    found = _metg(settings, "Independent tasks", lambda tasks, steps: ("submit", tasks, steps))
    _against_the_best(found, 100)
    for side in settings.choose(*KERNELCAST):
        report.verdict(f"{side.name}, in us", 1e6 * median(found[side]), at_most(5))


def stencil(settings: Settings) -> None:
    report.heading(f"stencil: the same for {WIDTH} tasks a step, each needing three of the last")
    found = _metg(
        settings, "Stencil graph", lambda tasks, steps: ("stencil", WIDTH, tasks // WIDTH, steps)
    )
    _against_the_best(found, 20)
