"""Dask clusters of separate processes, on loopback."""

import contextlib

import dask
import pytest
from distributed import Client
from local_dask import local_dask

# Dask's own limits, of 15 to 30 s, are within reach of a loaded host.
PATIENCE = {
    "distributed.comm.timeouts.connect": "120s",
    "distributed.comm.timeouts.tcp": "120s",
    "distributed.deploy.lost-worker-timeout": "300s",
}


@contextlib.contextmanager
def local_cluster(default=False, **settings):
    """Yields a client. Unless it is the default one, give `compute` a `scheduler=`."""
    with (
        dask.config.set(PATIENCE),
        local_dask(**{"threads_per_worker": 2, "memory_limit": 0} | settings) as cluster,
        Client(cluster, set_as_default=default, timeout=120) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def dask_client(cache_dir):
    """The default client while its module's tests run. It has no plugin."""
    with local_cluster(default=True) as client:
        yield client
