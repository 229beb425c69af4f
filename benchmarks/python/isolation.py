"""Runs a benchmark with no network but loopback, since Dask and Ray reach outward by default."""

import subprocess
import sys


def loopback_only() -> list[str]:
    """Words that run a command with only loopback, where this user may make a network namespace."""
    with_loopback = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    for flags in ("--net", "--net --map-root-user"):
        prefix = ["unshare", *flags.split(), *with_loopback]
        if subprocess.run(["env", *prefix, "true"], capture_output=True).returncode == 0:
            return prefix
    print("Without a network namespace, only settings keep the peers local", file=sys.stderr)
    return []


def run_isolated(script: str) -> None:
    if status := subprocess.run([*loopback_only(), sys.executable, script]).returncode:
        raise SystemExit(status)
