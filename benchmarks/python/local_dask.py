"""Starts Dask so that it stays on loopback."""

from typing import Any

from distributed import LocalCluster


def local_dask(n_workers: int = 2, **settings: Any) -> LocalCluster:
    """A started cluster, by default of processes. The settings are those of `LocalCluster`.

    With `processes=False`, give `protocol="tcp://"`: `inproc` looks up a route to a public address.
    """
    return LocalCluster(
        n_workers=n_workers,
        host="127.0.0.1",
        # Even with no dashboard, the scheduler and the workers each serve HTTP.
        dashboard_address=None,
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        **settings,
    )
