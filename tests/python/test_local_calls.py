"""Kernels that run in the caller's own process."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import kernelcast as kc

# Each call marks its place in the caller's memory, and waits a bounded time for all the others.
MEET = """
#include <unistd.h>
static long mine;
long meet(unsigned long marks, long me, long count) {
  volatile long *arrived = (volatile long *)marks;
  *(volatile long *)&mine = me;
  arrived[me] = 1;
  for (long other = 0, tries = 0; other < count; ++tries) {
    if (tries > 30000) return -1;
    if (arrived[other]) ++other; else usleep(1000);
  }
  return *(volatile long *)&mine;
}
"""


def test_calls_from_threads_run_at_once_with_globals_of_their_own():
    meet = kc.compile(MEET)
    marks = np.zeros(6, np.int64)
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(lambda me: meet(marks.ctypes.data, me, 6), range(6))) == [*range(6)]


def test_kernels_with_one_id_share_what_is_loaded_but_not_their_names():
    first = kc.compile("int first(int x) { static int calls = 1000; return x + ++calls; }")
    second = kc.compile("int second(int y) { static int calls = 1000; return y + ++calls; }")
    assert first.id == second.id
    assert [first(0), second(y=0), first(0)] == [1001, 1002, 1003]
    with pytest.raises(kc.ArgumentError, match=r"^second: argument y"):
        second("")


def test_loaded_kernels_hold_no_descriptors():
    add = kc.compile("int add(int a, int b) { return a + b + 77; }")
    assert add.bind(a=-1)(0) == 76
    before = len(os.listdir("/proc/self/fd"))
    assert [add.bind(a=a)(-77) for a in range(12)] == [*range(12)]
    assert len(os.listdir("/proc/self/fd")) < before + 6


@pytest.mark.slow
def test_results_may_be_larger_than_a_tasks():
    last = kc.compile("void last(long n, double *y) { y[n - 1] = 1; }", shapes="out y[n]")
    result = last(2**27 + 1)
    assert (result.nbytes > 2**30, result[-1]) == (True, 1)


def test_a_result_that_cannot_exist_is_a_limit_error():
    last = kc.compile("void last(long n, double *y) { y[n - 1] = 1; }", shapes="out y[n]")
    with pytest.raises(kc.LimitError, match=r"^last: "):
        last(2**60)


def test_what_a_kernel_prints_appears_when_it_returns(run_python):
    code = r"""
        import kernelcast as kc
        kc.compile('#include <stdio.h>\nvoid say(void) { printf("first "); }')()
        print("second", flush=True)
    """
    assert run_python(code) == "first second"


def test_a_failed_assertion_shows_its_text():
    code = r"""
import resource, kernelcast as kc
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
kc.compile("#include <assert.h>\nint positive(int n) { assert(n > 0); return n; }")(0)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=120)
    assert done.returncode == -signal.SIGABRT
    assert done.stderr.startswith("positive: ")
    assert "n > 0" in done.stderr


def test_thread_counts_change_only_during_a_call_with_threads(run_python):
    code = r"""
        import kernelcast as kc
        count = kc.compile(
            "#include <omp.h>\nint count(void) { return omp_get_max_threads(); }", openmp=True
        )
        print(count(), count.options(threads=2)(), count())
    """
    assert run_python(code, OMP_NUM_THREADS=3) == "3 2 3"


# It takes minutes to optimise, and a moment to define.
SLOW = r"""
import os, signal, threading, time, kernelcast as kc

def slow_kernel():
    return kc.compile('''
        #define STEP x = x * 1.5 + __builtin_sin(x) * y[i % 64]; if (x > i) y[(int)x & 63] = x;
        double slow(double x, double *y) {
          #pragma clang loop unroll_count(16000)
          for (int i = 0; i < 16000; ++i) { STEP STEP STEP STEP }
          return x;
        }''', shapes="inout y[64]")

def wait_until_compiling():
    deadline = time.monotonic() + 60
    while not any(
        ".lock" in name
        for _, _, names in os.walk(os.environ["KERNELCAST_CACHE_DIR"]) for name in names
    ):
        assert time.monotonic() < deadline
        time.sleep(0.01)
"""


def test_ctrl_c_ends_the_wait_for_a_compilation(run_python, tmp_path):
    code = """
slow = slow_kernel()
def interrupt():
    wait_until_compiling()
    os.kill(os.getpid(), signal.SIGINT)
threading.Thread(target=interrupt).start()
try:
    slow(1.0, [0] * 64)
except KeyboardInterrupt:
    print("interrupted", kc.compile("int one(void) { return 1; }")())
"""
    output = run_python(SLOW + code, timeout=60, KERNELCAST_CACHE_DIR=tmp_path / "cache")
    assert output == "interrupted 1"


def test_a_child_forked_during_a_compilation_can_call_and_compile(run_python, tmp_path):
    code = """
one = kc.compile("int one(void) { return 1; }")
one()
threading.Thread(target=slow_kernel(), args=(1.0, [0] * 64), daemon=True).start()
wait_until_compiling()
if (child := os.fork()) == 0:
    signal.alarm(50)
    os._exit(one() + kc.compile("int two(void) { return 2; }")())
print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
"""
    assert run_python(SLOW + code, timeout=60, KERNELCAST_CACHE_DIR=tmp_path / "cache") == "3"


def test_a_program_may_end_while_a_daemon_thread_calls_kernels(run_python):
    code = """
        import threading, kernelcast as kc
        one, started = kc.compile("int one(void) { return 1; }"), threading.Event()
        def call():
            while one():
                started.set()
        threading.Thread(target=call, daemon=True).start()
        print(started.wait(60))
    """
    assert run_python(code) == "True"
