"""One system in a process of its own, which measures what it is asked to and checks the results.

It first prints the seconds from the system's start to its first result. Then it answers each line
of its input, a name and integers, with a line of numbers. peers_side.cpp does the same in C++.

    round-trip CALLS MS PAUSE_US   The seconds of each call, for at least so many and so long
    task-rate TASKS                The seconds for so many separate tasks of `add`
    map-rows ROWS [CHUNK]          The same for one map of `square`
    submit (TASKS STEPS)...        The same for separate tasks of `work`, in runs of one length
    map (ROWS STEPS)...            The same as one map
    stencil WIDTH ROWS STEPS       The same for a stencil of `blend`
    use WAY                        No number. Later requests use this one of the system's ways
"""

import os
import pkgutil
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any

from peers import work

Job = Callable[[], Any]


class System:
    """Its methods get ready off the clock, and return the job to time, which gives the results.

    It is made with an ExitStack, which ends what it starts.
    """

    def call(self) -> Job:
        """One task, `add(20, 22)`."""
        raise NotImplementedError

    def tasks(self, name: str, seconds: Sequence[int]) -> Job:
        """A task of `add` or `work` for each second argument. Its index is the first."""
        raise NotImplementedError

    def stencil(self, width: int, rows: int, steps: int) -> Job:
        raise NotImplementedError

    def map(self, lengths: Sequence[int]) -> Job:
        raise NotImplementedError

    def map_rows(self, rows: Any, *chunk: int) -> Job:
        raise NotImplementedError

    def use(self, way: int) -> None:
        raise NotImplementedError

    def settle(self) -> None:
        """Lets go of the last job's results, so that the next doesn't pay for that."""


def _timed(job: Job, expected: object) -> float:
    began = time.perf_counter()
    results = job()
    seconds = time.perf_counter() - began
    right = results == expected
    if not (right if isinstance(right, bool) else right.all()):
        raise SystemExit("a task gave a wrong result")
    return seconds


def _round_trips(call: Job, calls: int, duration_ms: int, pause_us: int) -> list[float]:
    samples, end = [], time.monotonic() + duration_ms / 1e3
    while len(samples) < calls or time.monotonic() < end:
        if pause_us:
            time.sleep(pause_us / 1e6)
        samples.append(_timed(call, 42))
    return samples


def answer(system: System, name: str, numbers: list[int]) -> list[float]:
    match name:
        case "round-trip":
            return _round_trips(system.call(), *numbers)
        case "task-rate":
            return [_timed(system.tasks("add", [1] * numbers[0]), [*range(1, numbers[0] + 1)])]
        case "map-rows":
            import numpy as np  # Not above, where it would count as every system's memory.

            rows = np.arange(float(numbers[0]))
            return [_timed(system.map_rows(rows, *numbers[1:]), work.square(rows))]
        case "submit" | "map":
            runs = zip(numbers[::2], numbers[1::2], strict=True)
            lengths = [steps for count, steps in runs for _ in range(count)]
            job = system.map(lengths) if name == "map" else system.tasks("work", lengths)
            return [_timed(job, work.expected_work(lengths))]
        case "stencil":
            return [_timed(system.stencil(*numbers), work.expected_stencil(*numbers))]
        case "use":
            system.use(*numbers)
            return []
    raise SystemExit(f"{name} is not a request")


def serve(place: str, *arguments: str) -> None:
    # What the system and its processes print must not be taken for answers.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    start = pkgutil.resolve_name(place)
    with ExitStack() as stack:
        began = time.perf_counter()
        system = start(stack, *arguments)
        _timed(system.call(), 42)
        print(time.perf_counter() - began, file=answers, flush=True)
        for line in sys.stdin:
            name, *words = line.split()
            numbers = answer(system, name, [*map(int, words)])
            system.settle()
            print(*numbers, file=answers, flush=True)


if __name__ == "__main__":
    serve(*sys.argv[1:])
