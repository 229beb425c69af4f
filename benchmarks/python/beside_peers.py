"""Measures Kernelcast beside Dask, Ray, multiprocessing and a bare relay, with two slots each.

Run it while the machine is quiet.
"""

import argparse
import os
import platform
import re
import signal
import sys
import tempfile
import time
from importlib.metadata import version
from pathlib import Path

import psutil
from isolation import loopback_only
from peers import calibration, footprint, granularity, sharing, small_tasks
from peers.sides import Settings

import kernelcast as kc

ROWS = {
    "round-trip": small_tasks.round_trip,
    "task-rate": small_tasks.task_rate,
    "map": small_tasks.map_rows,
    "metg": granularity.independent,
    "stencil": granularity.stencil,
    "mixed": sharing.mixed,
    "lone-task": sharing.lone_task,
    "start": footprint.start,
    "memory": footprint.memory,
}


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench --peers", description=__doc__)
    names = ", ".join(ROWS)
    parser.add_argument("chosen", nargs="*", metavar="NAME", help=f"{names}. Default: all")
    parser.add_argument(
        "--only",
        default="",
        metavar="PATTERN",
        help="only the sides whose names match, such as kernelcast or 'python, ipc|dask'",
    )
    parser.add_argument("--quick", action="store_true", help="only see that it all runs")
    parser.add_argument(
        "--plot", type=Path, metavar="FILE", help="draw metg and stencil in this .svg or .png"
    )
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_intermixed_args()
    for name in arguments.chosen:
        if name not in ROWS:
            parser.error(f"{name} is not one of {names}")
    try:
        re.compile(arguments.only)
    except re.error as error:
        parser.error(f"--only takes a regular expression: {error}")
    plot = arguments.plot
    if plot and not (plot.suffix in (".svg", ".png") and plot.parent.is_dir()):
        parser.error(f"{plot} is not an .svg or .png file in a folder that exists")
    return arguments


def _keep_to_two_cores() -> None:
    """A larger machine would otherwise give schedulers and clients cores of their own."""
    allowed = sorted(os.sched_getaffinity(0))
    if len(allowed) < 2:
        raise SystemExit("the comparison needs two cores")
    topology = Path(f"/sys/devices/system/cpu/cpu{allowed[0]}/topology/thread_siblings_list")
    siblings = re.findall(r"\d+", topology.read_text()) if topology.exists() else []
    others = [cpu for cpu in allowed[1:] if str(cpu) not in siblings]
    os.sched_setaffinity(0, [allowed[0], (others or allowed[1:])[0]])


def _describe() -> None:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(
        f"2 cores of {model[1] if model else platform.machine()}, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, Linux {platform.release()}\n"
        f"Kernelcast {kc.__version__}, Dask {version('distributed')}, Ray {version('ray')}, "
        f"Python {platform.python_version()}. TCP is encrypted.",
        flush=True,
    )


def main() -> None:
    arguments = _arguments()
    if not arguments.isolated:
        command = [*loopback_only(), sys.executable, *sys.argv, "--isolated"]
        os.execvp(command[0], command)
    # So that what is suspended is resumed and ended.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    _keep_to_two_cores()
    _describe()
    settings = Settings(arguments.quick, arguments.only, arguments.plot)
    paths = [str(Path(__file__).resolve().parent), os.environ.get("PYTHONPATH")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    with tempfile.TemporaryDirectory() as folder:
        os.environ["KERNELCAST_CACHE_DIR"] = f"{folder}/cache"
        calibration.build(Path(folder))
        for name, row in ROWS.items():
            if name in (arguments.chosen or ROWS):
                began = time.monotonic()
                row(settings)
                print(f"  ({time.monotonic() - began:.0f} s)", flush=True)


if __name__ == "__main__":
    main()
