"""Starts Ray so that it stays on this host: by default it probes routes and cloud metadata."""

import atexit
import functools
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

# Ray looks for each of these that isn't given, and for some by asking a metadata server.
ACCELERATORS = ("TPU", "neuron_cores", "HPU", "NPU", "RBLN", "FURIOSA", "MBLT", "MLU", "TTNPU")


@functools.cache
def _private_home() -> tempfile.TemporaryDirectory[str]:
    """Lasts as long as the process, since Ray keeps a token there that a second start needs."""
    if "ray" in sys.modules:
        raise RuntimeError("Ray reads its settings as it is imported, so call local_ray first")
    # Ray's sockets are in this folder, so its path must be short.
    home = tempfile.TemporaryDirectory(dir="/tmp", prefix="ray")
    # Without this file Ray asks which cloud it is in, even with its statistics off.
    Path(home.name, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    os.environ.update(
        HOME=home.name,
        RAY_TMPDIR=home.name,
        RAY_USAGE_STATS_ENABLED="0",
        RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
        # Or else a task that is sent while Ray isn't running starts it with its defaults.
        RAY_ENABLE_AUTO_CONNECT="0",
        # Or else it kills its workers when other programs fill the host's memory.
        RAY_memory_monitor_refresh_ms="0",
    )
    atexit.register(home.cleanup)
    return home


def import_ray() -> ModuleType:
    """Gives the `ray` module, not yet started. It changes this process's HOME for good."""
    _private_home()
    import ray

    return ray


@contextmanager
def local_ray(cpus: int, store_bytes: int) -> Iterator[ModuleType]:
    """Gives the `ray` module, started. It changes this process's HOME for good."""
    ray = import_ray()
    try:
        ray.init(
            address="local",
            _node_ip_address="127.0.0.1",
            include_dashboard=False,
            num_cpus=cpus,
            num_gpus=0,
            resources=dict.fromkeys(ACCELERATORS, 0),
            object_store_memory=store_bytes,
            logging_level="error",
        )
        yield ray
    finally:
        ray.shutdown()
