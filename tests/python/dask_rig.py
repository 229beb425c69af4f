"""Dask clusters of separate processes, on loopback."""

import contextlib

import pytest
from cache_watch import entries_written
from distributed import Client, LocalCluster

CLUSTER_SETTINGS = {
    "n_workers": 2,
    "threads_per_worker": 2,
    "processes": True,
    "host": "127.0.0.1",
    "dashboard_address": None,
    "worker_dashboard_address": "127.0.0.1:0",
    "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    "memory_limit": 0,
}


@contextlib.contextmanager
def local_cluster(**settings):
    """Yields a client. It is not the default one, so give `compute` a `scheduler=`."""
    with (
        LocalCluster(**CLUSTER_SETTINGS | settings) as cluster,
        Client(cluster, set_as_default=False, timeout=120) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def dask_client(cache_dir):
    """The default client while its module's tests run. It has no plugin."""
    with (
        LocalCluster(**CLUSTER_SETTINGS) as cluster,
        Client(cluster, timeout=120) as client,
    ):
        yield client


class Stores:
    """Counts the entries that any process puts in a cache, for as long as this object lasts."""

    def __init__(self, cache_dir):
        self._watch = entries_written(cache_dir)
        self._count = self._watch.__enter__()

    def count(self, start, ending):
        return self._count(ending, start)
