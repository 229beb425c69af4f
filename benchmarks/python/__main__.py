"""Measures the Python package beside baselines. Run it while the machine is quiet."""

import argparse
import os
import pkgutil
import platform
import tempfile
from importlib.metadata import version

BENCHMARKS = {
    "python-unpickle": "calling_again:unpickle",
    "python-gufunc": "calling_again:unpickle_gufunc",
    "python-lambda": "calling_again:new_lambda",
    "python-new-process": "new_process:new_process",
    "python-kernel-speed": "kernel_speed:kernel_speed",
    "python-task-rate": "task_rate:task_rate",
    "python-large-array": "large_array:large_array",
    "python-memoized-records": "memoized:records",
    "python-memoized-array": "memoized:array",
    "python-dask": "on_dask:on_dask",
    "dashboard": "dashboard:dashboard",
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python benchmarks/python", description=__doc__)
    names = ", ".join(BENCHMARKS)
    parser.add_argument("chosen", nargs="*", metavar="NAME", help=f"{names}. Default: all")
    chosen = parser.parse_args().chosen
    for name in chosen:
        if name not in BENCHMARKS:
            parser.error(f"{name} is not one of {names}")

    # Numba reads its variables on import, so the benchmarks are imported after they are set.
    with tempfile.TemporaryDirectory() as cache:
        os.environ["KERNELCAST_CACHE_DIR"] = f"{cache}/kernelcast"
        os.environ["NUMBA_CACHE_DIR"] = f"{cache}/numba"
        import kernelcast

        print(
            f"Kernelcast {kernelcast.__version__}, Python {platform.python_version()} and "
            f"Numba {version('numba')} on {len(os.sched_getaffinity(0))} cores"
        )
        for name, place in BENCHMARKS.items():
            if not chosen or name in chosen:
                pkgutil.resolve_name(place)()


if __name__ == "__main__":
    main()
