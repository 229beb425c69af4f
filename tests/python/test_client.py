"""Clients and their tasks, on real clusters."""

import gc
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from programs import has_ended
from waiting import wait_until

import kernelcast as kc


def c(code, **options):
    return kc.compile("#include <stddef.h>\n#include <unistd.h>\n" + code, language="c", **options)


@pytest.fixture(scope="module")
def subtract():
    return c("double subtract(double a, double b) { return a - b; }")


@pytest.fixture(scope="module")
def dot():
    return c(
        """double dot(const double *x, const double *y, size_t n) {
               double sum = 0;
               while (n--) sum += x[n] * y[n];
               return sum;
           }""",
        shapes="x[n] y[n]",
    )


def test_submit_takes_keywords(client, subtract):
    assert client.submit(subtract, 5, 3).result() == 2
    assert client.submit(subtract, b=5, a=3).result() == -2


def test_a_bare_function_is_a_kernel_and_its_keywords_are_its_own(client):
    def scale(x, kernel=2, self=1):
        return x * kernel + self

    assert client.submit(scale, 4).result() == 9
    assert client.submit(scale, 4, kernel=3, self=0).result() == 12


def test_wrong_arguments_are_refused_at_submit(client, subtract, dot):
    with pytest.raises(TypeError, match="needs a kernel"):
        client.submit()
    with pytest.raises(kc.ArgumentError, match="subtract"):
        client.submit(subtract, 1)
    with pytest.raises(kc.ArgumentError, match="dot"):
        client.submit(dot, np.ones(3), np.ones(4))
    with pytest.raises(kc.ArgumentError, match="dot"):
        client.submit(dot, np.ones((2, 3)), np.ones((2, 4)))
    with pytest.raises(kc.ArgumentError, match=r"dot.*broadcast"):
        client.submit(dot, np.ones((2, 3)), np.ones((4, 3)))


def test_arguments_that_broadcast_make_one_task(client, dot):
    x, y = np.arange(24.0).reshape(4, 1, 6), np.arange(18.0).reshape(3, 6)
    before = client.status()["tasks"]["done"]
    np.testing.assert_array_equal(client.submit(dot, x, y).result(), (x * y).sum(-1), strict=True)
    assert client.status()["tasks"]["done"] == before + 1
    assert client.submit(dot, np.ones((0, 6)), y[0]).result().shape == (0,)


def test_changing_an_argument_later_leaves_the_task_alone(client, dot):
    x = np.ones(100_000)
    future = client.submit(dot, x, x)
    x[:] = 0
    assert future.result() == 100_000


def test_results_are_writable_and_outlive_their_client():
    fill = c("void fill(int n, double *y) { while (n--) y[n] = n; }", shapes="out y[n]")
    with kc.Client(slots=1) as client:
        futures = [client.submit(fill, n) for n in (3, 1_000_000)]
        futures.append(client.map(fill, [100_000] * 3))
        for future in futures:
            assert future.exception() is None
    assert repr(client) == "<Client of an embedded cluster of 1 worker: closed>"
    with pytest.raises(kc.ClusterError, match="closed"):
        client.submit(fill, 1)
    results = [future.result() for future in futures]
    del client, futures, future
    gc.collect()
    for result in results:
        result += 1
        assert (result == np.arange(result.shape[-1]) + 1).all()


def test_a_dropped_client_lasts_for_its_future_and_then_ends_its_cluster():
    future = kc.Client(slots=1).submit(c("int runner(void) { return getpid(); }"))
    runner = future.result()
    wait_until(lambda: has_ended(runner))


def test_clients_share_a_cluster_and_its_published_kernels(cluster_file, subtract, monkeypatch):
    with kc.Client(cluster_file) as first:
        assert first.publish(subtract, "minus") == subtract.id
        assert str(cluster_file) in repr(first)
        with pytest.raises(kc.ArgumentError, match="specialize"):
            first.publish(lambda x: x)
    monkeypatch.setenv("KERNELCAST_CLUSTER", str(cluster_file))
    with kc.Client() as second:
        assert second.submit(second.kernel("minus"), b=1, a=3).result() == 2
        assert second.kernel(subtract.id[:8]).id == subtract.id
        with pytest.raises(kc.ArgumentError, match="nothing-here"):
            second.kernel("nothing-here")
        status = second.status()
    assert status["kernels"] == [
        {"id": subtract.id, "name": "subtract", "uploads": 1, "tasks_done": 1}
    ]
    assert status["tasks"] == {"waiting": 0, "running": 0, "done": 1, "failed": 0}
    assert (status["workers"][0]["name"], status["workers"][0]["slots"]) == ("a", 1)
    with kc.Client(workers=2, slots=1) as embedded:
        assert len(embedded.status()["workers"]) == 2


def test_one_definition_keeps_each_of_its_names(client, subtract):
    renamed = c("double minus(double b, double a) { return b - a; }")
    assert renamed.id == subtract.id
    assert "subtract" in repr(client.submit(subtract, 1, 2))
    assert "minus" in repr(client.submit(renamed, 1, 2))
    with pytest.raises(kc.ArgumentError, match="subtract"):
        client.submit(client.kernel(subtract.id), a=1, b=2)
    assert client.submit(client.kernel(subtract.id), 1, 2).result() == -1


def test_a_client_that_cannot_be_made_says_why(tmp_path):
    with pytest.raises(kc.ClusterError, match=r"absent\.json"):
        kc.Client(tmp_path / "absent.json")
    with pytest.raises(kc.ArgumentError, match="embedded"):
        kc.Client("cluster.json", workers=2)
    for workers in (0, 2**40):
        with pytest.raises(kc.ArgumentError, match="workers"):
            kc.Client(workers=workers)


def test_clients_and_futures_refuse_to_be_pickled(client, subtract):
    for thing in (client, client.submit(subtract, 1, 2)):
        with pytest.raises(TypeError, match="can't be pickled"):
            pickle.dumps(thing)


def test_many_threads_share_a_client(client, subtract):
    def work(thread):
        futures = [client.submit(subtract, index, thread) for index in range(2000)]
        client.submit(subtract, 0, 0).cancel()
        return client.gather(futures) == [index - thread for index in range(2000)]

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(work, range(16)))


@pytest.mark.slow
def test_a_kernel_still_works_after_many_others_have_displaced_it(subtract):
    with kc.Client(slots=1) as client:
        assert client.submit(subtract, 2, 1).result() == 1
        for value in range(300):
            client.submit(subtract.bind(b=value), 0).cancel()
        assert client.submit(subtract, 3, 1).result() == 2


@pytest.mark.parametrize("path", [3, "cluster.json\0.old"])
def test_what_is_no_path_is_refused_as_one(path):
    with pytest.raises(kc.ArgumentError, match="the cluster file must be a path"):
        kc.Client(path)
    with pytest.raises(kc.ArgumentError, match="cache_dir must be a path"):
        kc.Client(cache_dir=path)


@pytest.mark.parametrize("name", [3, b"one", "\udc80"])
def test_what_is_no_text_is_refused_as_a_name(client, name):
    with pytest.raises(kc.ArgumentError, match="must be printable text"):
        client.kernel(name)
    with pytest.raises(kc.ArgumentError, match="must be printable text"):
        client.publish(kc.compile("int one(void) { return 1; }"), name)
