"""What travels in a Dask cluster that has the plugins, and what is compiled where."""

import asyncio
import contextlib
import itertools
import pickle
import subprocess
import sys
import threading
import types

import dask
import distributed
import numpy as np
import pytest
from dask_rig import dask_client, local_cluster  # noqa: F401
from distributed.protocol import ToPickle, dumps
from waiting import wait_until

import kernelcast as kc
import kernelcast.dask

_numbers = itertools.count(1000)


@pytest.fixture(scope="module")
def cluster(dask_client):  # noqa: F811
    kernelcast.dask.install(dask_client)
    return dask_client


def looker(entries=1):
    """A kernel that no other test has, and what it gives for 0. `entries` sets its size."""
    number = next(_numbers)
    table = ", ".join(str(number + index * index) for index in range(entries))
    source = (
        f"long look(long i) {{ static const long t[] = {{{table}}}; return t[i % {entries}]; }}"
    )
    return kc.compile(source), number


def entry_of(client, kernel_id):
    (entry,) = [k for k in kernelcast.dask.status(client)["kernels"] if k["id"] == kernel_id]
    return entry


def totals(client, count):
    return sum(worker[count] for worker in kernelcast.dask.status(client)["workers"])


def on_each_worker(client, function, *args, times=1):
    futures = [
        client.submit(function, *args, workers=[address], pure=False)
        for address in client.nthreads()
        for _ in range(times)
    ]
    return client.gather(futures)


@contextlib.contextmanager
def traffic(client):
    """Yields the sizes of the graphs that the client sends, and the other messages' parts."""
    graphs, parts = [], []
    send = client._send_to_scheduler

    def spy(message):
        if message["op"] == "update-graph":
            graphs.append(sum(map(len, message["expr_ser"].frames)))
        parts.extend(message.get("parts", {}).values())
        send(message)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(client, "_send_to_scheduler", spy)
        yield graphs, parts


def task_size(client, key):
    """Of what the scheduler sends a worker."""
    return sum(
        map(len, dumps({"run_spec": ToPickle(client.cluster.scheduler.tasks[key].run_spec)}))
    )


def test_a_kernel_travels_once_and_compiles_once_however_many_threads_want_it(cluster, written):
    kernel, first = looker()
    counts = "definitions_received", "compilations", "cache_loads", "tasks_done"
    before = [totals(cluster, count) for count in counts]
    assert on_each_worker(cluster, kernel, 0, times=4) == [first] * 8
    kernelcast.dask.install(cluster)
    assert on_each_worker(cluster, kernel.options(threads=1), 0) == [first] * 2

    assert written(".native", kernel.id) == 1
    assert [totals(cluster, c) - b for c, b in zip(counts, before, strict=True)] == [2, 1, 1, 10]
    expected = {"id": kernel.id, "name": "look", "uploads": 1, "tasks_done": 10}
    assert entry_of(cluster, kernel.id) == expected
    workers = kernelcast.dask.status(cluster)["workers"]
    assert [(worker["name"], worker["slots"]) for worker in workers] == [("0", 2), ("1", 2)]


def test_graphs_and_tasks_do_not_grow_with_the_kernel_but_a_users_pickle_does(cluster):
    sizes = []
    for entries in (1, 20_000):
        kernel, first = looker(entries)
        with traffic(cluster) as (graphs, _):
            future = cluster.submit(kernel, 0)
        assert future.result() == first
        sizes.append((graphs[0], task_size(cluster, future.key)))
    assert sizes[0] == sizes[1]
    assert max(sizes[0]) < 2000 < 50_000 < len(pickle.dumps(kernel))


def test_delayed_map_and_wrapped_kernels_carry_references(cluster):
    kernel, first = looker(20_000)
    with traffic(cluster) as (graphs, parts):
        assert dask.delayed(kernel)(dask.delayed(abs)(-2)).compute() == first + 4
        assert cluster.gather(cluster.map(kernel, range(3))) == [first, first + 1, first + 4]
        assert cluster.submit(lambda: kernel(i=1) * 2).result() == 2 * first + 2
        assert cluster.submit(lambda k: k.bind(i=3)(), kernel).result() == first + 9
    assert max(graphs) < 5000
    assert sum(len(part) > 50_000 for part in parts) == 1


def test_a_kernel_that_leaves_a_task_is_whole(cluster, run_python, tmp_path):
    kernel, first = looker()
    tuned = kernel.options(retries=2)
    assert repr(cluster.submit(lambda k: k, tuned).result()) == repr(tuned)
    (tmp_path / "kernel.pickle").write_bytes(cluster.submit(pickle.dumps, tuned).result())
    call = "import pickle; print(pickle.load(open('kernel.pickle', 'rb'))(0))"
    assert run_python(call) == str(first)


def test_tasks_submitted_from_workers_carry_references(cluster):
    def parent(kernel):
        with distributed.worker_client() as client, traffic(client) as (graphs, parts):
            return client.submit(kernel, 1).result(), graphs[0], parts

    kernel, first = looker(20_000)
    result, size, parts = cluster.submit(parent, kernel).result()
    assert (result, size < 2000, parts) == (first + 1, True, [])


def test_a_task_on_the_event_loop_can_fetch(cluster):
    async def task(kernel):
        return kernel(0)

    kernel, first = looker()
    assert cluster.submit(task, kernel).result(timeout=120) == first


def test_a_second_client_needs_no_install_and_sends_nothing_again(cluster):
    kernel, first = looker(20_000)
    assert cluster.submit(kernel, 0).result() == first
    address = cluster.scheduler.address
    with distributed.Client(address, set_as_default=False) as second, traffic(second) as sent:
        assert second.submit(kernel, 1).result() == first + 1
    assert (max(sent[0]) < 2000, sent[1]) == (True, [])


def test_a_program_that_never_calls_install_uses_the_plugin(cluster, run_python):
    program = """
        import sys, distributed, kernelcast as kc
        kernel = kc.compile("int answer(void) { return 4217; }")
        with distributed.Client(sys.argv[1]) as client:
            print(client.submit(kernel).result(), kernel.id)
    """
    result, kernel_id = run_python(program, cluster.scheduler.address).split()
    assert (result, entry_of(cluster, kernel_id)["uploads"]) == ("4217", 1)


CACHED_GUFUNC = """
import distributed, numba, numpy as np, kernelcast as kc

def doubled(x, out):
    for i in range(len(x)):
        out[i] = 2 * x[i]

if __name__ == "__main__":
    with distributed.Client(%r) as client:
        workers = client.nthreads()
        for types in (["void(f8[:], f8[:])"], ["void(i8[:], i8[:])", "void(f8[:], f8[:])"]):
            kernel = kc.kernel(numba.guvectorize(types, "(n)->(n)", cache=True)(doubled))
            print(client.submit(kernel, np.arange(2.0)).result())
        assert client.nthreads() == workers
"""


def test_a_cached_gufunc_from_main_needs_no_plugin(tmp_path):
    with local_cluster(n_workers=1) as plain:
        (tmp_path / "program.py").write_text(CACHED_GUFUNC % plain.scheduler.address)
        command = [sys.executable, tmp_path / "program.py"]
        assert subprocess.check_output(command, text=True, timeout=300) == "[0. 2.]\n" * 2


def test_a_kernel_within_what_another_captures_stays_whole(cluster):
    inner, _ = looker()
    holder = types.SimpleNamespace(kernel=inner)
    outer = kc.kernel(lambda x, unused=holder: x)
    assert cluster.submit(callable, outer).result()
    assert b"kernelcast.dask" not in pickle.dumps(outer)


def test_an_asynchronous_client(cluster):
    kernel, first = looker(20_000)

    async def use():
        address = cluster.scheduler.address
        async with distributed.Client(address, asynchronous=True, set_as_default=False) as client:
            await kernelcast.dask.install(client)
            with traffic(client) as (graphs, _):
                result = await client.submit(kernel, 0)
            return result, graphs[0], await kernelcast.dask.status(client)

    result, size, status = asyncio.run(use())
    assert (result, size < 2000) == (first, True)
    assert status["kernels"][-1] == {"id": kernel.id, "name": "look", "uploads": 1, "tasks_done": 1}


def test_each_new_specialization_travels_alone_and_spares_workers_numba(cluster):
    @kc.kernel
    def tripled(x):
        return 3 * x

    had_numba = cluster.run(lambda: "numba" in sys.modules)
    before = totals(cluster, "definitions_received")
    for value in (2, 0.5):
        tripled(value)
        assert on_each_worker(cluster, tripled, value) == [3 * value] * 2
    assert totals(cluster, "definitions_received") == before + 4
    assert [entry_of(cluster, tripled.specialize(x).id)["uploads"] for x in (2, 0.5)] == [1, 1]
    assert cluster.run(lambda: "numba" in sys.modules) == had_numba


def test_a_kernel_that_is_typed_on_the_workers_meets_numba_once(cluster, written):
    @kc.kernel
    def lessened(x):
        return x.sum() - 17

    array = cluster.submit(np.arange, 4)
    assert on_each_worker(cluster, lessened, array, times=2) == [-11] * 4
    # Counted first: this process may have other overloads than the workers, and so its own entry.
    assert written(".python") == 1
    entry = entry_of(cluster, lessened.specialize(np.arange(4)).id)
    assert (entry["uploads"], entry["tasks_done"]) == (1, 4)
    assert written(".native", entry["id"]) == 1


def test_errors_reach_the_client_and_count_as_no_task_done(cluster):
    kernel, _ = looker()
    before = totals(cluster, "tasks_done")
    with pytest.raises(kc.ArgumentError, match="look"):
        cluster.submit(kernel, "text").result()
    assert totals(cluster, "tasks_done") == before


def test_a_running_kernel_leaves_the_gil_to_the_event_loop(cluster, tmp_path):
    wait = kc.compile(
        "#include <stdio.h>\n#include <unistd.h>\n"
        "void wait_for(const char* begun, const char* end) {"
        '  fclose(fopen(begun, "w"));'
        "  for (int i = 0; i < 12000 && access(end, F_OK) != 0; ++i) usleep(10000); }"
    )
    begun, end = tmp_path / "begun", tmp_path / "end"
    future = cluster.submit(wait, str(begun), str(end))
    wait_until(begun.exists)
    assert cluster.run(lambda: 1) == dict.fromkeys(cluster.nthreads(), 1)
    assert not future.done()
    end.touch()
    future.result()


def test_threads_that_submit_at_once_never_overtake_the_kernel(cluster):
    kernel, first = looker(100)
    futures = {}
    threads = [
        threading.Thread(target=lambda i=i: futures.update({i: cluster.submit(kernel, i)}))
        for i in range(8)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert cluster.gather(futures) == {i: first + i * i for i in range(8)}
    assert entry_of(cluster, kernel.id)["uploads"] == 1


def test_another_cluster_gets_whole_kernels_until_it_has_the_plugin_too(cluster, written):
    kernel, first = looker(20_000)
    assert cluster.submit(kernel, 0).result() == first
    with local_cluster(n_workers=1) as other:
        other.run(lambda: sys.modules.update({"kernelcast.dask._worker": None}))
        with pytest.raises(kc.ClusterError, match="the same Kernelcast on every worker"):
            kernelcast.dask.install(other)
        other.run(lambda: sys.modules.pop("kernelcast.dask._worker"))
        with pytest.raises(kc.ClusterError, match="install"):
            kernelcast.dask.status(other)
        with traffic(other) as (graphs, _):
            assert other.gather(other.map(kernel, [1])) == [first + 1]
            kernelcast.dask.install(other)
            assert other.submit(kernel, 2).result() == first + 4
        assert graphs[0] > 50_000 > 2000 > graphs[1]

        other.cluster.scale(2)
        other.wait_for_workers(2)
        assert on_each_worker(other, kernel, 0) == [first] * 2
        other.restart(timeout=120)
        assert on_each_worker(other, kernel, 0) == [first] * 2
        assert (totals(other, "definitions_received"), totals(other, "cache_loads")) == (2, 2)
        entry = entry_of(other, kernel.id)
        assert (entry["uploads"], entry["tasks_done"]) == (1, 5)
    assert written(".native", kernel.id) == 1
    with pytest.raises(kc.ClusterError, match="running Dask client"):
        kernelcast.dask.install(other)


def test_a_worker_without_the_plugin_runs_references_and_is_left_out_of_the_status():
    kernel, first = looker()
    with local_cluster(n_workers=0) as client:
        kernelcast.dask.install(client)
        client.unregister_worker_plugin("kernelcast")
        client.cluster.scale(1)
        assert client.submit(kernel, 0).result() == first
        assert kernelcast.dask.status(client)["workers"] == []


def test_wrong_arguments_are_named(cluster):
    with pytest.raises(kc.ArgumentError, match=r"takes a dask\.distributed\.Client"):
        kernelcast.dask.install(cluster.cluster)
    with pytest.raises(kc.ArgumentError, match="isolate"):
        kernelcast.dask.install(cluster, isolate="yes")
