"""/metrics: well formed whatever users name things, and true to work that is known."""

import re
import signal
import subprocess
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from dashboard_rig import Cluster, kernel_named, program
from waiting import wait_until

import kernelcast as kc

MANUAL = Path(__file__).parents[2] / "docs" / "monitoring.md"
HOSTILE = 'a"b\\n\n} 1\nkernelcast_workers 99 # é'
LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')


@pytest.fixture
def cluster(tmp_path):
    with Cluster(tmp_path) as made:
        made.start_scheduler("--http", "0")
        yield made


class Scrape:
    def __init__(self, cluster):
        response, self.body = cluster.ask("/metrics")
        assert response.getheader("Content-Type") == "text/plain; version=0.0.4; charset=utf-8"
        self.series = defaultdict(list)
        for line in self.body.decode().split("\n")[:-1]:
            if line.startswith("#"):
                continue
            name, text, value = re.fullmatch(r"kernelcast_(\w+)(\{.*\})? (\S+)", line).groups()
            labels = {key: unescaped(quoted) for key, quoted in LABEL.findall(text or "")}
            assert all(labels != other for other, _ in self.series[name]), f"twice: {line}"
            self.series[name].append((labels, float(value)))

    def all(self, name, **wanted):
        return [value for labels, value in self.series[name] if wanted.items() <= labels.items()]

    def one(self, name, **wanted):
        (value,) = self.all(name, **wanted)
        return value

    def check(self):
        command = [program("promtool"), "check", "metrics"]
        done = subprocess.run(command, input=self.body, capture_output=True, timeout=120)
        assert (done.returncode, done.stdout + done.stderr) == (0, b"")


def unescaped(text):
    return re.sub(r"\\(.)", lambda match: "\n" if match[1] == "n" else match[1], text)


def test_an_empty_cluster_has_zeros(cluster):
    scrape = Scrape(cluster)
    assert scrape.one("workers") == scrape.one("tasks_done_total") == 0
    assert scrape.one("build_info", version=kc.__version__) == 1


def scrape_with_hostile_names(cluster):
    for name in (HOSTILE, HOSTILE, b"stray \xff\r"):
        cluster.start_worker(name)
    kernels = [kernel_named(HOSTILE, result) for result in (1, 2)]
    with kc.Client(cluster.file) as client:
        assert [client.submit(kernel).result(60) for kernel in kernels] == [1, 2]
        wait_until(lambda: Scrape(cluster).one("workers") == 3)
        return Scrape(cluster), kernels


@pytest.mark.slow
def test_promtool_finds_no_fault(cluster):
    Scrape(cluster).check()
    scrape_with_hostile_names(cluster)[0].check()


def test_hostile_and_repeated_names_give_distinct_series(cluster):
    scrape, kernels = scrape_with_hostile_names(cluster)
    assert scrape.all("worker_slots", worker=HOSTILE) == [1, 1]
    assert scrape.one("worker_slots", worker="stray \ufffd\ufffd") == 1
    for kernel in kernels:
        assert scrape.one("kernel_tasks_done_total", kernel=HOSTILE, kernel_id=kernel.id) == 1


def test_the_values_are_those_of_the_work_that_was_done(cluster):
    nap = kc.compile("""
        #include <stdlib.h>
        #include <unistd.h>
        int nap(int us) { if (us < 0) abort(); return usleep(us); }""")
    with kc.Client(cluster.file) as client:
        futures = [client.submit(nap, 20_000) for _ in range(5)]
        wait_until(lambda: Scrape(cluster).one("tasks_waiting") == 5)
        assert Scrape(cluster).one("kernel_tasks_waiting", kernel="nap") == 5

        first = cluster.start_worker("first", slots=2)
        assert client.gather(futures) == [0] * 5
        assert isinstance(client.submit(nap, -1).exception(60), kc.KernelCrashed)
        wait_until(lambda: Scrape(cluster).one("kernel_run_seconds_sum") >= 0.1)
        wait_until(lambda: Scrape(cluster).one("worker_busy_seconds_total") >= 0.099)
        scrape = Scrape(cluster)
        expected = {"clients": 1, "workers": 1, "slots": 2, "slots_busy": 0, "tasks_waiting": 0}
        for scope in ("", "worker_", "kernel_"):
            expected |= {
                f"{scope}tasks_done_total": 5,
                f"{scope}tasks_failed_total": 1,
                f"{scope}compilations_total": 1,
                f"{scope}cache_hits_total": 0,
            }
        assert {name: scrape.one(name) for name in expected} == expected
        assert scrape.one("failures_total", cause="crash") >= 1
        assert scrape.one("failures_total", cause="timeout") == 0
        buckets = scrape.all("kernel_run_seconds_bucket")
        assert buckets == sorted(buckets)
        assert buckets[-1] == scrape.one("kernel_run_seconds_count")
        assert buckets[-1] - scrape.one("kernel_run_seconds_bucket", le="0.01") >= 5

        first.send_signal(signal.SIGKILL)
        wait_until(lambda: Scrape(cluster).one("workers") == 0)
        cluster.start_worker("second")
        client.map(nap, np.zeros(100, np.int32)).result(60)
        scrape = Scrape(cluster)
    expected = {"rows_done_total": 105, "compilations_total": 1, "cache_hits_total": 1}
    assert {name: scrape.one(name) for name in expected} == expected
    assert (
        scrape.one("workers_lost_total") == scrape.one("failures_total", cause="lost_worker") == 1
    )

    manual = MANUAL.read_text("utf-8")
    names = re.findall(r"^# TYPE kernelcast_(\w+)", scrape.body.decode(), re.MULTILINE)
    assert [name for name in names if f"`{name}`" not in manual] == []


@pytest.mark.slow
def test_promtool_accepts_the_manuals_configuration(cluster):
    example = re.search(r"```yaml\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)[1]
    file = cluster.folder / "prometheus.yml"
    token_file = str(cluster.state / "dashboard.token")
    file.write_text(re.sub(r"(?<=credentials_file: )\S+", token_file, example))
    subprocess.run([program("promtool"), "check", "config", file], check=True, timeout=120)
