"""`kernelcast trace` on a real cluster."""

import json
import os
import pty
import signal
import subprocess
from collections import defaultdict
from itertools import pairwise

import numpy as np
import pytest
from programs import PROGRAMS, Programs
from waiting import wait_until

import kernelcast as kc

ODD_NAME = 'a "b"\\ </script>\t\u00e9\U0001f600'

SOURCE = """
#include <stdlib.h>
#include <unistd.h>

long nap(long us) {
  if (us < 0) abort();
  if (us > 0) usleep(us);
  return us;
}
"""


class Cluster(Programs):
    def __init__(self, folder):
        super().__init__(folder)
        self.output = folder / "trace.json"

    def add_worker(self, name):
        cache = self.folder / "cache"
        flags = ["--cluster", self.file, "--slots", "2", "--name", name, "--cache-dir", cache]
        return self.start("kernelcast-worker", *flags)

    def trace(self, *flags, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        command = [PROGRAMS / "kernelcast", "trace", "--cluster", self.file, *flags]
        return subprocess.run(command, timeout=120, encoding="utf-8", **options)

    def record(self):
        flags = ["--cluster", self.file, "-o", self.output, "--seconds", "600"]
        recorder = self.start("kernelcast", "trace", *flags, stderr=subprocess.PIPE, text=True)
        assert "recording" in recorder.stderr.readline()
        return recorder


@pytest.fixture
def cluster(tmp_path):
    with Cluster(tmp_path) as made:
        made.start_scheduler()
        made.add_worker(ODD_NAME)
        yield made


@pytest.fixture(scope="module")
def nap():
    return kc.compile(SOURCE, language="c")


def events_of(text, **wanted):
    """Checks that every span is on a named thread, and overlaps no other there."""
    events = json.loads(text)["traceEvents"]
    named = {(event["pid"], event["tid"]) for event in events if event["name"] == "thread_name"}
    threads = defaultdict(list)
    for event in events:
        assert event.get("ts", 0) >= 0
        if event["ph"] == "X" and event["cat"] != "cache":
            threads[event["pid"], event["tid"]].append((event["ts"], event["ts"] + event["dur"]))
    assert threads.keys() <= named
    for spans in threads.values():
        assert all(one[1] <= other[0] for one, other in pairwise(sorted(spans)))
    return [event for event in events if wanted.items() <= event.items()]


def total(spans, key):
    return sum(span["args"][key] for span in spans)


def test_a_trace_after_a_run_has_every_task_once(cluster, nap):
    with kc.Client(cluster.file) as client:
        client.gather([client.submit(nap, 2000) for _ in range(20)])
        cluster.add_worker("second")
        wait_until(lambda: sum(each["cache_loads"] for each in client.status()["workers"]) == 1)
        client.gather([client.submit(nap, 0) for _ in range(20_000)])
        client.map(nap, np.zeros(100_000, np.int64)).result()
        with pytest.raises(kc.KernelCrashed):
            client.submit(nap, -1).result()
        done = client.status()["tasks"]["done"]

    traced = cluster.trace()
    assert traced.returncode == 0, traced.stderr
    spans = events_of(traced.stdout, cat="tasks")
    assert total(spans, "tasks") == done + 1
    assert total(spans, "rows") == 20 + 20_000 + 100_000 + 1
    assert total(spans, "failed") == 1
    assert {span["name"] for span in spans} == {"nap", "nap (failed)"}
    assert f"{done + 1} tasks on 2 workers" in traced.stderr
    assert "share spans" in traced.stderr
    naps = sorted(spans, key=lambda span: span["args"]["first_task"])[:20]
    assert all(span["args"]["tasks"] == 1 and span["dur"] > 1000 for span in naps)

    assert len(events_of(traced.stdout, name="compile nap")) == 1
    assert len(events_of(traced.stdout, name="load nap")) == 1
    processes = [event["args"]["name"] for event in events_of(traced.stdout, name="process_name")]
    assert processes == ["scheduler", f"worker {ODD_NAME}", "worker second"]
    assert events_of(traced.stdout, name="tasks")[-1]["args"] == {"waiting": 0, "running": 0}


def test_a_recording_has_only_its_own_time_and_ends_at_ctrl_c(cluster, nap):
    with kc.Client(cluster.file) as client:
        client.submit(nap, 0).result()
        recorder = cluster.record()
        client.gather([client.submit(nap, 1500) for _ in range(7)])
        endless = client.submit(nap, 900_000_000)
        wait_until(lambda: "1 still running" in cluster.trace().stderr)
        recorder.send_signal(signal.SIGINT)
        assert recorder.wait(60) == 0
        endless.cancel()
    spans = events_of(cluster.output.read_text("utf-8"), cat="tasks")
    assert [span["args"].get("unfinished", False) for span in spans] == [False] * 7 + [True]


def test_a_recording_is_kept_if_the_scheduler_dies(cluster):
    recorder = cluster.record()
    cluster.scheduler.kill()
    assert recorder.wait(60) == 3
    said = recorder.stderr.read()
    assert "ends early: lost the scheduler" in said
    assert "RECONNECT_TIMEOUT" not in said
    assert events_of(cluster.output.read_text("utf-8"), name="tasks")


def test_a_recording_of_an_idle_cluster_ends_by_itself(cluster):
    traced = cluster.trace("--seconds", "0.1")
    assert traced.returncode == 0, traced.stderr
    assert events_of(traced.stdout, ph="X") == []


def test_wrong_use_is_refused_before_anything_is_recorded(cluster):
    for flags, complaint in [
        (["--seconds", "soon"], "--seconds is 'soon'"),
        (["--seconds", "600", "-o", cluster.output / "x.json"], "can't write"),
    ]:
        traced = cluster.trace(*flags)
        assert (traced.returncode, complaint in traced.stderr) == (2, True), traced.stderr
    ends = pty.openpty()
    traced = cluster.trace(stdout=ends[1])
    for end in ends:
        os.close(end)
    assert (traced.returncode, "-o trace.json" in traced.stderr) == (2, True)
