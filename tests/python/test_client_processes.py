"""Ctrl-C, fork and the interpreter's exit, each in a process of its own."""

import textwrap
from pathlib import Path

import pytest

PRELUDE = """
import contextlib, os, signal, sys, threading, time
from pathlib import Path
import numpy as np
import kernelcast as kc

signal.signal(signal.SIGINT, signal.default_int_handler)
nap = kc.compile("int usleep(unsigned); int nap(int s) { while (s) usleep(1000); return 7; }",
                 language="c")

def children():
    found = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            if int(stat.read_text().rpartition(")")[2].split()[1]) == os.getpid():
                command = (stat.parent / "cmdline").read_text().split("\\0")
                found[Path(command[0]).name] = int(stat.parent.name), command
    return found

@contextlib.contextmanager
def frozen_scheduler():
    pid, command = children()["kernelcast-scheduler"]
    os.kill(pid, signal.SIGSTOP)
    try:
        yield Path(command[command.index("--state-dir") + 1], "cluster.json")
    finally:
        os.kill(pid, signal.SIGCONT)

def interrupt(wait):
    # The signal comes from a Python thread, which can run only if the wait gives up the GIL.
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        wait()
    except KeyboardInterrupt as error:
        assert error.__context__ is None
    else:
        raise AssertionError("the wait ended by itself")
"""


@pytest.fixture
def run(run_python):
    return lambda code, **options: run_python(PRELUDE + textwrap.dedent(code), **options)


def test_ctrl_c_interrupts_waiting_for_futures_and_leaves_them_running(run):
    run("""
        client = kc.Client(slots=3)
        task, rows = client.submit(nap, 1), client.map(nap, [1])
        for wait in [
            task.result, task.exception, rows.partial,
            lambda: task.result(1000), lambda: task.timing, lambda: task.output,
            lambda: client.gather([task]), lambda: next(kc.as_completed([task])),
        ]:
            interrupt(wait)
        assert not task.done() and not rows.done()
        assert client.submit(nap, 0).result() == 7
    """)


def test_ctrl_c_interrupts_waiting_for_a_scheduler_that_does_not_answer(run):
    run("""
        client = kc.Client(slots=1)
        with frozen_scheduler() as cluster_file:
            interrupt(client.status)
            interrupt(lambda: client.submit(nap, 0))
            interrupt(lambda: client.map(nap, [0]))
            interrupt(lambda: client.publish(nap))
            interrupt(lambda: client.kernel("nap"))
            interrupt(lambda: kc.Client(cluster_file))
        assert client.submit(nap, 0).result() == 7
        assert client.status()["tasks"]["done"] == 1
    """)


def test_ctrl_c_interrupts_starting_and_leaves_no_program_behind(run, tmp_path):
    worker = tmp_path / "bin" / "kernelcast-worker"
    worker.parent.mkdir()
    worker.write_text("#!/bin/sh\nexec sleep 100\n")
    worker.chmod(0o755)
    run("""
        os.environ["KERNELCAST_BIN_DIR"] = os.path.abspath("bin")
        interrupt(kc.Client)
        assert children().keys() <= {"kernelcast-compiler"}
        del os.environ["KERNELCAST_BIN_DIR"]
        assert kc.Client().submit(nap, 0).result() == 7
    """)


@pytest.mark.slow
def test_ctrl_c_interrupts_a_submit_that_waits_for_room(run):
    run("""
        size = kc.compile("long size(const double *x, long n) { return n; }", language="c",
                          shapes="x[n]")
        client = kc.Client(slots=1)
        assert client.submit(size, [1.0]).result() == 1
        blocker = client.submit(nap, 1)
        while client.status()["tasks"]["running"] == 0:
            time.sleep(0.01)
        eighth = np.zeros(2**25)
        futures = [client.submit(size, eighth) for _ in range(7)]
        interrupt(lambda: client.submit(size, eighth))
        del futures, blocker
        assert client.submit(size, eighth).result() == 2**25
    """)


def test_the_clients_threads_take_no_signals(run):
    run("""
        before = set(os.listdir("/proc/self/task"))
        client = kc.Client(slots=1)
        started = set(os.listdir("/proc/self/task")) - before
        assert started
        for thread in started:
            status = Path(f"/proc/self/task/{thread}/status").read_text()
            blocked = int(status.split("SigBlk:")[1].split()[0], 16)
            assert all(blocked >> (each - 1) & 1 for each in (signal.SIGINT, signal.SIGTERM))
    """)


def test_a_forked_child_makes_its_own_client_and_leaves_the_parents_alone(run):
    run("""
        import asyncio

        async def awaited(future):
            return await future

        client = kc.Client(slots=2)
        ended, pending = client.submit(nap, 0), client.submit(nap, 1)
        pending.add_done_callback(id)
        assert asyncio.run(awaited(ended)) == 7
        if os.fork() == 0:
            for use in [
                lambda: client.submit(nap, 0), lambda: client.map(nap, [0]), client.status,
                pending.result, lambda: kc.as_completed([pending]),
                lambda: pending.add_done_callback(id),
            ]:
                try:
                    use()
                except kc.ClusterError as error:
                    assert "forked" in str(error)
                else:
                    sys.exit("an inherited client was used")
            assert ended.result() == 7
            own = kc.Client(slots=1)
            assert asyncio.run(awaited(own.submit(nap, 0))) == 7
            client.close()
            del client, pending
            sys.exit(0)
        assert os.wait()[1] == 0
        assert not pending.done()
        assert client.submit(nap, 0).result() == 7
    """)


def test_exit_is_clean_with_work_and_daemon_threads_under_way(run):
    printed = run("""
        client = kc.Client(slots=1)
        pending = client.submit(nap, 1)
        pending.add_done_callback(lambda done: print(type(done.exception()).__name__))

        def keep_trying(wait):
            while True:
                with contextlib.suppress(kc.Error):
                    wait()

        class Slow:
            def __del__(self, sleep=time.sleep):
                sleep(0.2)

        # It gives the threads time to wake while the interpreter is ending.
        sys.modules["slow"] = Slow()

        class NeverReady:
            def __array__(self, *args, sleep=time.sleep, **kwargs):
                while True:
                    sleep(0.001)

        for wait in (pending.result, client.status, lambda: client.submit(nap, 0).result(),
                     lambda: client.submit(nap, NeverReady()), kc._native.Completions().take):
            threading.Thread(target=keep_trying, args=(wait,), daemon=True).start()
        pid, command = children()["kernelcast-scheduler"]
        print(pid, command[command.index("--state-dir") + 1])
    """)
    scheduler, folder, outcome = printed.split()
    assert outcome == "Cancelled"
    assert not Path("/proc", scheduler).exists()
    assert not Path(folder).exists()


def test_a_forked_child_and_the_exit_leave_handles_and_a_blocked_imap_harmless(run):
    run("""
        client = kc.Client(slots=1)
        handle = client.put(np.ones(100_000))
        def source():
            yield 0
            threading.Event().wait()
        results = client.imap(nap, source())
        assert next(results) == 7
        if (child := os.fork()) == 0:
            del handle, results
            sys.exit(0)
        assert os.waitpid(child, 0)[1] == 0
        interrupt(lambda: next(client.imap(nap, [1])))
        assert client.submit(lambda x: x.sum(), handle).result() == 100_000
    """)
