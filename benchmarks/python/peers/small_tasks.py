"""The rows whose tasks do next to nothing: latency, the rate of tasks, and the rate of rows."""

from statistics import median, quantiles

from comparison import MICROSECONDS, MILLISECONDS, Unit, at_least, at_most

from peers import report
from peers.sides import (
    CPP_IPC,
    CPP_TCP,
    DASK,
    DASK_AND_RAY,
    KERNELCAST,
    POOL,
    POOL_NUMPY,
    PYTHON_IPC,
    PYTHON_TCP,
    RAY_ACTORS,
    RAY_TASKS,
    RELAY_IPC,
    RELAY_TCP,
    RELAYS,
    Rig,
    Settings,
    Side,
    in_turns,
)

# Each takes about a second at most. The relay's are whole messages of 256 calls.
TASKS = {"cpp": 10**6, "python": 10**6, "relay": 2**21, "dask": 1500, "ray": 2000, "pool": 20_000}
CHUNKS = (2_000, 10_000, 50_000, 250_000, 1_250_000)


def percentile_99(samples: list[float]) -> float:
    return quantiles(samples, n=100, method="inclusive")[-1]


def round_trip(settings: Settings) -> None:
    report.heading("round-trip: one task at a time")
    sides = settings.choose(*KERNELCAST, *RELAYS, *DASK_AND_RAY, POOL)
    calls, duration_ms = settings.size((100, 300), (10, 10))

    def measure(side: Side) -> list[float]:
        rig.ask(side, "round-trip", 5, 30, 0)
        return rig.ask(side, "round-trip", calls, duration_ms, 0)

    with Rig() as rig:
        in_turns(sides, 1, lambda side: rig.ask(side, "round-trip", 20, duration_ms, 0))
        rounds = in_turns(sides, settings.size(5, 1), measure)
    medians = {side: [*map(median, rounds[side])] for side in sides}
    tails = {side: [*map(percentile_99, rounds[side])] for side in sides}
    report.table({"median": medians, "99th percentile": tails}, MICROSECONDS)
    for side, relay in zip(KERNELCAST, RELAYS * 2, strict=True):
        report.ratio(medians, side, relay, at_most(1.25))
    report.ratio(medians, RAY_ACTORS, PYTHON_IPC, at_least(3))
    for side in settings.choose(*KERNELCAST):
        tail = median(tails[side]) / median(medians[side])
        report.verdict(f"{side.name}: 99th percentile / median", tail, at_most(3))


def task_rate(settings: Settings) -> None:
    report.heading("task-rate: separately submitted tasks; the relay has 256 calls in a message")
    sides = settings.choose(*KERNELCAST, *RELAYS, *DASK_AND_RAY, POOL)

    def measure(side: Side) -> float:
        tasks = TASKS[side.system] if not settings.quick else TASKS[side.system] // 64 * 2
        return tasks / rig.ask(side, "task-rate", tasks)[0]

    with Rig() as rig:
        in_turns(sides, 1, measure)
        rates = in_turns(sides, settings.size(5, 1), measure)
    report.table({"thousands of tasks a second": rates}, Unit("k/s", 1e-3))
    report.ratio(rates, CPP_IPC, RELAY_IPC, at_least(0.25))
    report.ratio(rates, CPP_TCP, RELAY_TCP, at_least(0.25))
    for python, cpp in ((PYTHON_IPC, CPP_IPC), (PYTHON_TCP, CPP_TCP)):
        report.ratio(rates, python, cpp, at_least(0.5))
        for peer in (DASK, RAY_TASKS, RAY_ACTORS):
            report.ratio(rates, python, peer, at_least(100))


def map_rows(settings: Settings) -> None:
    rows = settings.size(10_000_000, 50_000)
    report.heading(f"map: x * x + 1 over {rows:,} rows. Over TCP they go to another host")
    sides = settings.choose(*KERNELCAST, POOL, POOL_NUMPY)
    chunks: dict[Side, list[int]] = {side: [] for side in sides}

    def measure(side: Side, *chunk: int) -> float:
        return rig.ask(side, "map-rows", rows, *(chunk or chunks[side]))[0]

    with Rig() as rig:
        for side in settings.choose(POOL, POOL_NUMPY):
            measure(side, CHUNKS[1])
            tried = {chunk: measure(side, chunk) for chunk in CHUNKS}
            chunks[side] = [min(tried, key=tried.__getitem__)]
            shown = ", ".join(f"{chunk:,}: {1e3 * took:.0f} ms" for chunk, took in tried.items())
            print(f"  {side.name} takes its best chunk size of {shown}", flush=True)
        in_turns(settings.choose(*KERNELCAST), 2, measure)
        seconds = in_turns(sides, settings.size(5, 1), measure)
    report.table({"time": seconds}, MILLISECONDS)
    for side in (CPP_IPC, PYTHON_IPC):
        report.ratio(seconds, POOL, side, at_least(20))
        report.ratio(seconds, POOL_NUMPY, side, at_least(1))
