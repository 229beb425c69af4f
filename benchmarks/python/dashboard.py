"""The task rate while Chromium shows the dashboard, beside the rate while it shows a blank page."""

import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from statistics import fmean, stdev
from typing import NamedTuple

import psutil
from comparison import MILLIONS_PER_SECOND, at_least, summary

# The rate drifts by more than the goal allows, so many short turns are compared with their
# neighbours. Each spans the longest pause between the page's updates.
PAIRS, TURN_S = 24, 3.0
UNREAD_TASKS = 100_000


class Turn(NamedTuple):
    tasks_per_s: float
    browser_cores: float


def dashboard() -> None:
    """Measures in a new process, since only one without threads can leave the network."""
    rigs = Path(__file__).resolve().parents[2] / "tests" / "python"
    path = os.pathsep.join(filter(None, [str(rigs), os.environ.get("PYTHONPATH")]))
    subprocess.run([sys.executable, __file__], env=os.environ | {"PYTHONPATH": path}, check=True)


def _cpu_seconds(driver: psutil.Process) -> dict[int, float]:
    seconds = {}
    for process in driver.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            seconds[process.pid] = sum(process.cpu_times()[:2])
    return seconds


def _turn(tasks_done: Callable[[], int], driver: psutil.Process) -> Turn:
    time.sleep(0.5)  # The browser's work of changing pages is no part of either side.
    cpu, done, began = _cpu_seconds(driver), tasks_done(), time.perf_counter()
    time.sleep(TURN_S)
    done, took_s = tasks_done() - done, time.perf_counter() - began
    used_s = sum(now - cpu.get(pid, 0) for pid, now in _cpu_seconds(driver).items())
    return Turn(done / took_s, used_s / took_s)


def _report(opened: list[Turn], closed: list[Turn]) -> None:
    print("\nSeparately submitted tasks, with headless Chromium on the same cores")
    for name, turns in (("dashboard", opened), ("blank page", closed)):
        rate = summary([turn.tasks_per_s for turn in turns], MILLIONS_PER_SECOND)
        cores = fmean(turn.browser_cores for turn in turns)
        print(f"  {name:<12}{rate:>28}; the browser takes {cores:.1%} of a core")
    logs = [math.log(a.tasks_per_s / b.tasks_per_s) for a, b in zip(opened, closed, strict=True)]
    ratio, margin, goal = math.exp(fmean(logs)), 2 * stdev(logs) / math.sqrt(PAIRS), at_least(0.95)
    verdict = "met" if goal.met(ratio) else "MISSED"
    print(f"  ratio {ratio:.3f}, give or take {margin:.3f}; {goal.text}: {verdict}", flush=True)


def _measure() -> None:
    import loopback

    loopback.enter_namespace()
    from dashboard_rig import Cluster, chromium, open_page, text_of
    from programs import PROGRAMS
    from waiting import wait_until

    import kernelcast as kc

    def turn() -> Turn:
        driver = psutil.Process(browser.service.process.pid)
        return _turn(lambda: observer.status()["tasks"]["done"], driver)

    def while_open() -> None:
        open_page(browser, cluster.link)
        before = text_of(browser, "#done")
        opened.append(turn())
        wait_until(lambda: text_of(browser, "#done") != before)  # It follows the run.

    def while_closed() -> None:
        browser.get("about:blank")
        closed.append(turn())

    opened: list[Turn] = []
    closed: list[Turn] = []
    with tempfile.TemporaryDirectory() as folder, Cluster(folder) as cluster:
        cluster.start_scheduler("--http", "0")
        cluster.start_worker("bench", 2)
        command = [PROGRAMS / "kernelcast-bench", "--serve", cluster.file]
        with (
            chromium(folder) as browser,
            kc.Client(cluster.file) as observer,
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as flood,
        ):
            # It submits, and checks every result, until its input ends.
            os.write(flood.stdin.fileno(), f"flood {UNREAD_TASKS} 0\n".encode())
            for pair in range(PAIRS):
                for side in (while_open, while_closed)[:: -1 if pair % 2 else 1]:
                    side()
    if flood.returncode != 0:
        raise SystemExit("the client failed")
    _report(opened, closed)


if __name__ == "__main__":
    _measure()
