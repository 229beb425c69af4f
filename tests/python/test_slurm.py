"""`kernelcast slurm`, against real Slurm."""

import json
import os
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from private_slurm import private_slurm
from programs import has_ended
from slurm_rig import LARGE, Gate, site_in
from waiting import wait_until

import kernelcast as kc

slow = pytest.mark.slow


@pytest.fixture(scope="module")
def slurm():
    with private_slurm() as started:
        yield started


@pytest.fixture
def site(slurm, tmp_path):
    with site_in(slurm, tmp_path / 'it\'s 100%j "odd" $HOME') as started:
        yield started


def test_workers_are_started_with_the_users_options_listed_and_stopped(slurm, site):
    refused = site.kernelcast("slurm", "start", "--", "--partition=none")
    assert (refused.returncode, "invalid partition" in refused.stderr) == (2, True)
    foreign = int(slurm.run("sbatch", "--parsable", "-H", "-J", "kernelcast", "--wrap", "true"))

    options = ["-c", "1", "--mem=600M", "--job-name", "my own", "--time=30"]
    started = site.ask("start", "--workers", "2", "--", *options)
    jobs = started["submitted"]
    assert [slurm.field(job, "%j %l") for job in jobs] == ["my own 30:00"] * 2
    wait_until(lambda: site.workers() == {f"slurm-{job}": 1 for job in jobs})
    wait_until(lambda: "300 MiB for large values" in site.log_of(jobs[0]))
    site.write("twice.c", "long twice(long x) { return 2 * x; }")
    assert site.kernelcast("run", "twice.c", "21").stdout == "42\n"

    listed = site.ask("list", SQUEUE_STATES="PENDING", SQUEUE_PARTITION="brief")
    assert [(job["id"], job["state"]) for job in listed["jobs"]] == [(j, "RUNNING") for j in jobs]
    assert (listed["keeper"]["state"], listed["keeper"]["pid"]) == ("running", started["pid"])
    assert f"slurm-{jobs[1]}" in site.kernelcast("slurm", "list").stdout
    again = site.kernelcast("slurm", "start")
    assert (again.returncode, "a keeper already" in again.stderr) == (2, True)

    key = json.loads(site.file.read_text())["member_secret_key"]
    assert key not in slurm.run("scontrol", "write", "batch_script", jobs[0], "-")
    assert key not in slurm.run("scontrol", "show", "job", jobs[0])

    assert site.ask("stop") == {"cancelled": jobs}
    wait_until(lambda: slurm.jobs() == [foreign] and has_ended(started["pid"]))
    wait_until(lambda: not site.workers())
    assert site.ask("list")["keeper"]["state"] == "stopped"


def test_a_script_or_an_option_without_its_value_submits_nothing(slurm, site):
    site.write("mine.sh", "#!/bin/sh\n")
    before = set(slurm.jobs("--states=all"))
    for flag in ("--workers=1", "--max-workers=1"):
        for options in (["-J"], ["-c1", "mine.sh"], ["--hold", "mine.sh"]):
            done = site.kernelcast("slurm", "start", flag, "--", *options)
            assert (done.returncode, "give only sbatch's options" in done.stderr) == (2, True)
    assert set(slurm.jobs("--states=all")) <= before


def test_an_interrupt_among_the_first_submissions_leaves_no_job(slurm, site):
    flags = ["--workers", "1000", "--foreground", "--", "--hold"]
    keeper = site.start("kernelcast", "slurm", "start", *flags)
    wait_until(slurm.jobs)
    keeper.send_signal(signal.SIGINT)
    assert keeper.wait(120) == 0
    assert slurm.jobs() == []


@slow
def test_the_keeper_submits_what_start_leaves(slurm, site):
    assert len(site.ask("start", "--workers", "12", "--", "--hold")["submitted"]) == 10
    wait_until(lambda: len(slurm.jobs()) == 12)


@slow
def test_no_finished_work_is_lost_at_a_time_limit_and_the_worker_is_replaced(slurm, site):
    with kc.Client(site.file) as client:
        [first] = site.ask("start", "--", "--time=1")["submitted"]
        made, endless = Gate(client, site.folder / "made"), Gate(client, site.folder / "endless")
        made.open()
        results = [made.submit(LARGE) for _ in range(4)]
        wait_until(lambda: all(result.done() for result in results))
        waiting = endless.submit()

        wait_until(lambda: endless.runs() == 2, 240)
        assert slurm.field(first, "%T") == "COMPLETED"
        assert "retiring" in site.log_of(first)
        endless.open()
        assert waiting.result(60).tolist() == [0]
        assert all(np.array_equal(result.result(60), np.arange(LARGE)) for result in results)
        assert made.runs() == 4
        assert site.ask("list")["failures"] == []


@slow
def test_a_task_that_is_cut_off_by_the_time_limit_runs_again(slurm, site):
    with kc.Client(site.file) as client:
        gate = Gate(client, site.folder / "gate")
        waiting = gate.submit()
        [first] = site.ask("start", "--", "--time=1")["submitted"]
        wait_until(lambda: gate.runs() == 2, 240)
        assert slurm.field(first, "%T") == "TIMEOUT"
        gate.open()
        assert waiting.result(60).tolist() == [0]
        assert site.ask("list")["failures"] == []


@slow
def test_the_warning_is_fitted_to_a_partitions_short_limit(slurm, site):
    [first] = site.ask("start", "--", "-p", "brief")["submitted"]
    wait_until(lambda: site.workers() or slurm.jobs() != [first])
    slurm.run("scancel", "--quiet", first)
    wait_until(lambda: first + 1 in slurm.jobs(), 120)
    assert "USR1@15\n" in slurm.run("scontrol", "write", "batch_script", first + 1, "-")


@slow
def test_a_cancelled_worker_hands_over_its_large_results_and_is_replaced(slurm, site):
    with kc.Client(site.file) as client:
        [first] = site.ask("start")["submitted"]
        made = Gate(client, site.folder / "made")
        made.open()
        results = [made.submit(40 * LARGE) for _ in range(4)]
        wait_until(lambda: all(result.done() for result in results))
        slurm.run("scancel", first)
        wait_until(lambda: list(site.workers()) == [f"slurm-{first + 1}"])
        assert [result.result(60)[-1] for result in results] == [40 * LARGE - 1] * 4
        assert made.runs() == 4


@slow
def test_workers_grow_with_the_queue_up_to_the_limit_and_leave_when_idle(slurm, site):
    assert site.kernelcast("slurm", "start", "--max-workers", "3", "--", "--wrong").returncode == 2
    started = site.ask("start", "--max-workers", "3", "--idle-timeout", "5", "--", "-c", "1")
    assert started["submitted"] == []
    before = len(slurm.jobs("--states=all"))
    with kc.Client(site.file) as client:
        for name, tasks, workers in (("one", 1, 1), ("many", 20, 3)):
            gate = Gate(client, site.folder / name)
            futures = [gate.submit() for _ in range(tasks)]
            wait_until(lambda gate=gate, workers=workers: gate.runs() == workers, 120)
            assert len(slurm.jobs()) == workers
            gate.open()
            assert len(client.gather(futures)) == tasks
            wait_until(lambda: not slurm.jobs(), 120)
    assert len(slurm.jobs("--states=all")) <= before + 4
    listed = site.ask("list")
    assert (listed["keeper"]["state"], listed["failures"]) == ("running", [])


@slow
def test_workers_grow_for_a_map(slurm, site):
    site.ask("start", "--max-workers", "3", "--", "-c", "1")
    nap = kc.compile("#include <unistd.h>\nint nap(int x) { return usleep(x); }", language="c")
    with kc.Client(site.file) as client:
        rows = client.map(nap, [500] * 1_000_000)
        wait_until(lambda: len(site.workers()) == 3, 120)
        assert rows.cancel()


@slow
def test_pending_jobs_count_and_are_cancelled_when_no_task_waits(slurm, site):
    site.ask("start", "--max-workers", "9", "--idle-timeout", "2", "--", "--hold", "-c", "2")
    with kc.Client(site.file) as client:
        gate = Gate(client, site.folder / "gate")
        futures = [gate.submit() for _ in range(5)]
        wait_until(lambda: len(slurm.jobs()) >= 3)
        first = slurm.jobs()[0]
        assert [future.cancel() for future in futures] == [True] * 5
        wait_until(lambda: not slurm.jobs())
    assert [job for job in slurm.jobs("--states=all") if job >= first] == [*range(first, first + 3)]


@slow
@pytest.mark.parametrize(
    ("folder", "options"), [("a\\b", []), ("a", ["-o", "out-%j", "-e", "err-%j"])]
)
def test_failing_workers_are_given_up_on_and_their_logs_shown(slurm, tmp_path, folder, options):
    with site_in(slurm, tmp_path / folder) as site:
        flags = ["--workers", "3", "--foreground", "--json", "--worker-option=--memory=lots\x1b"]
        done = site.kernelcast("slurm", "start", *flags, "--", *options)
        assert done.returncode == 1
        assert "lots" in done.stderr
        assert "no more jobs are submitted" in done.stderr
        first = json.loads(done.stdout)["submitted"][0]
        assert len([job for job in slurm.jobs("--states=all") if job >= first]) <= 5
        assert (site.folder / f"err-{first}").exists() == ("-e" in options)

        listed = site.ask("list")
        assert listed["keeper"]["state"] == "failed"
        assert "lots" in listed["failures"][-1]["log_end"]
        text = site.kernelcast("slurm", "list").stdout
        assert "before its worker joined" in text
        assert "lots" in text
        assert "\x1b" not in text


@slow
def test_one_worker_has_the_cpus_and_memory_of_all_its_jobs_tasks(site):
    [job] = site.ask("start", "--", "-n", "2", "-c", "1", "--mem-per-cpu=400")["submitted"]
    wait_until(site.workers)
    assert site.workers() == {f"slurm-{job}": min(2, len(os.sched_getaffinity(0)))}
    wait_until(lambda: "400 MiB for large values" in site.log_of(job))


@slow
def test_a_dead_keepers_jobs_are_taken_over_or_cancelled_and_no_other_clusters(
    slurm, site, tmp_path
):
    with site_in(slurm, tmp_path / "other") as other:
        others = other.ask("start", "--", "--hold")["submitted"]
        jobs = []
        for workers in ("2", "3"):
            started = site.ask("start", "--workers", workers, "--", "--hold")
            jobs += started["submitted"]
            os.kill(started["pid"], signal.SIGKILL)
            site.await_keeper("lost")
        assert len(jobs) == 3
        assert site.ask("stop") == {"cancelled": jobs}
        assert slurm.jobs() == others


@slow
def test_the_keeper_outlasts_a_restart_and_ends_with_the_cluster(slurm, site):
    started = site.ask("start", "--", "--hold")
    site.scheduler.kill()
    site.scheduler.wait()
    site.start_scheduler("--listen", "127.0.0.1:0")
    slurm.run("scancel", *started["submitted"])
    wait_until(slurm.jobs, 120)
    assert site.kernelcast("stop").returncode == 0
    wait_until(lambda: has_ended(started["pid"]))
    assert slurm.jobs() == []
    assert site.ask("list")["keeper"]["state"] == "stopped"


@slow
@pytest.mark.parametrize("by_signal", [True, False])
def test_a_keeper_in_the_foreground_stops_even_while_the_scheduler_is_away(slurm, site, by_signal):
    flags = ["--foreground", "--", "--hold"]
    keeper = site.start("kernelcast", "slurm", "start", *flags, stderr=subprocess.PIPE, text=True)
    with keeper.stderr as lines:
        assert any("keeps 1 worker" in line for line in lines)
        site.scheduler.kill()
        if by_signal:
            keeper.send_signal(signal.SIGINT)
        else:
            site.ask("stop")
        assert keeper.wait(30) == 0
    assert slurm.jobs() == []


def test_a_record_of_format_1_is_read_and_one_of_a_later_format_refused(site):
    record = site.file.with_suffix(".slurm") / "keeper.json"
    record.parent.mkdir()
    sample = (Path(__file__).parent / "samples" / "slurm-keeper-v1.json").read_text()
    record.write_text(sample)
    listed = site.ask("list")
    assert listed["keeper"] == {
        "state": "failed",
        "message": "workers failed 3 times in a row",
        "host": "login",
        "pid": 4711,
        "max_workers": 8,
    }
    assert [(job["id"], job["state"]) for job in listed["failures"]] == [(17, "FAILED")]
    record.write_text(sample.replace('"version": 1', '"version": 2'))
    assert "version 2" in site.kernelcast("slurm", "list").stderr
