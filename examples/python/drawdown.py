"""Finds how far simulated share prices fall from their peaks, on a Dask cluster."""

import time

import dask.array as da
import numba
from dask.distributed import Client

import kernelcast as kc
import kernelcast.dask


@kc.kernel
@numba.guvectorize(["(float64[:], float64[:])"], "(n)->()")
def drawdown(returns, worst):
    price = peak = 1.0
    worst[0] = 0.0
    for change in returns:
        price *= 1 + change
        peak = max(peak, price)
        worst[0] = max(worst[0], 1 - price / peak)


if __name__ == "__main__":
    local = {"dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", **local) as client:
        kernelcast.dask.install(client)
        random = da.random.default_rng(1)
        for volatility in (0.005, 0.01, 0.02):
            years = random.normal(0, volatility, size=(20_000, 250), chunks=(5000, -1))
            worst = drawdown(years)  # A Dask array: nothing has run yet.
            began = time.perf_counter()
            mean = worst.mean().compute()
            seconds = time.perf_counter() - began
            print(f"daily volatility {volatility:.1%}: mean fall {mean:.1%}, in {seconds:.2f} s")
