"""What a cluster costs before it is used: the time to start, and its memory when idle."""

import functools
import time
from collections import Counter
from contextlib import suppress
from typing import NamedTuple

import psutil
from comparison import MILLISECONDS, Unit, at_least, at_most

from peers import report
from peers.sides import (
    CPP_EMBEDDED,
    DASK,
    POOL,
    PYTHON_EMBEDDED,
    RAY_TASKS,
    Rig,
    Settings,
    Side,
    in_turns,
)

OURS = (CPP_EMBEDDED, PYTHON_EMBEDDED)
MEBIBYTES = Unit("MiB", 2**-20)


class Life(NamedTuple):
    start_s: float
    with_imports_s: float
    pss_bytes: Counter[str]  # By the processes' names.
    with_client_bytes: int


def _live(side: Side) -> Life:
    with Rig() as rig:
        began = time.perf_counter()
        server, start_s = rig.start(side)
        with_imports_s = time.perf_counter() - began
        server.ask("submit", 4, 10_000_000)  # Long enough that both slots get some.
        time.sleep(0.5)
        # The schedulers of Dask and Pool are in the user's process. For the rest it is a client.
        processes = server.processes()[0 if side in (DASK, POOL) else 1 :]
        pss_bytes: Counter[str] = Counter()
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                pss_bytes[process.name()] += process.memory_full_info().pss
        apart = [] if side in (DASK, POOL) else server.processes()[:1]
        client_bytes = sum(process.memory_full_info().pss for process in apart)
    return Life(start_s, with_imports_s, pss_bytes, pss_bytes.total() + client_bytes)


@functools.cache
def _lives(settings: Settings) -> dict[Side, list[Life]]:
    """Both rows come from the same clusters, of which only one exists at a time."""
    in_turns(settings.choose(*OURS), 1, _live)  # Fills the cache.
    return in_turns(settings.choose(*OURS, DASK, RAY_TASKS, POOL), settings.size(5, 1), _live)


def start(settings: Settings) -> None:
    report.heading("start: from starting a local cluster to its first result, with warm caches")
    lives = _lives(settings)
    after = {side: [life.start_s for life in lives[side]] for side in lives}
    whole = {side: [life.with_imports_s for life in lives[side]] for side in lives}
    report.table({"after imports": after, "from the program's start": whole}, MILLISECONDS)
    for side in OURS:
        report.ratio(after, DASK, side, at_least(20))


def memory(settings: Settings) -> None:
    report.heading("memory: the summed PSS of an idle cluster that has run tasks")
    lives = _lives(settings)
    totals = {side: [life.pss_bytes.total() for life in lives[side]] for side in lives}
    whole = {side: [life.with_client_bytes for life in lives[side]] for side in lives}
    report.table({"the cluster": totals, "with the user's process": whole}, MEBIBYTES)
    for side in settings.choose(*OURS):
        parts = (f"{name} {size / 2**20:.1f}" for name, size in lives[side][-1].pss_bytes.items())
        print(f"  {side.name}, in MiB: {', '.join(parts)}")
    for side in OURS:
        report.ratio(totals, side, DASK, at_most(0.1))
