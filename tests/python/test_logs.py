"""The levels and the two forms of what the programs log."""

import json
import re
from datetime import datetime, timedelta, timezone

import pytest
from waiting import wait_until

SERVERS = ["kernelcast-scheduler", "kernelcast-worker"]
ODD_NAME = b'a"\\%v{}\n2026-01-01 00:00:00.000 scheduler error: x\r\x1b[2J\xff\xe2\x80\xa8'


def records_of(text):
    records = [json.loads(line) for line in text.splitlines()]
    for record in records:
        assert list(record) == ["time", "level", "program", "pid", "message"]
    return records


def log_of_a_cluster(desk, *flags):
    """Of a scheduler and a worker with an odd name, from start to end."""
    path = desk.folder / "log"
    with path.open("ab") as log:
        scheduler = desk.start_scheduler(*flags, stderr=log)
        worker = desk.start_worker(ODD_NAME, *flags, stderr=log)
    assert desk.kernelcast("stop").returncode == 0
    assert (scheduler.wait(60), worker.wait(60)) == (0, 0)
    return path.read_bytes().decode()


def test_each_line_is_one_json_object_whatever_a_name_holds(desk):
    desk.environment["TZ"] = "EAST-9"
    records = records_of(log_of_a_cluster(desk, "--log-format", "json"))
    name = ODD_NAME.decode(errors="replace")
    assert {each["program"] for each in records if name in each["message"]} == {
        "scheduler",
        "worker",
    }
    assert records[0]["level"] == "info"
    assert records[0]["pid"] == desk.started[0].pid
    logged = datetime.strptime(records[0]["time"], "%Y-%m-%dT%H:%M:%S.%f%z")
    assert abs(datetime.now(timezone.utc) - logged) < timedelta(hours=1)


def test_a_name_forges_no_line_of_text_and_steers_no_terminal(desk):
    text = log_of_a_cluster(desk)
    assert "x\\x0d\\x1b[2J\\xff" in text
    for line in text.splitlines():
        assert re.match(r"\S+ \S+ (scheduler|worker) (info|warning): ", line)
        assert line.isprintable()
        assert not line.startswith("2026-01-01 00:00:00.000")


def test_flags_override_the_variables(desk):
    desk.environment |= {"KERNELCAST_LOG": "debug", "KERNELCAST_LOG_FORMAT": "json"}
    assert log_of_a_cluster(desk, "--log-level", "error") == ""
    failed = desk.run("kernelcast-worker", "--log-format", "text", "--cluster", "absent.json")
    assert " worker error: can't use absent.json" in failed.stderr


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        (["kernelcast-scheduler"], 2, "--state-dir"),
        (["kernelcast-scheduler", "--state-dir", "s", "--memory", "x\ny"], 2, "--memory"),
        (["kernelcast-worker", "--slots", "many"], 2, "--slots"),
        (["kernelcast-worker", "--unknown"], 2, "--unknown"),
        (["kernelcast-worker", "--log-level", "loud"], 2, "debug, info, warning, error or off"),
        (["kernelcast-worker", "--cluster", "absent.json"], 3, "absent.json"),
    ],
)
def test_a_failure_to_start_is_json_too(desk, words, status, cause):
    for failed in (
        desk.run(*words, "--log-format", "json"),
        desk.run(*words, KERNELCAST_LOG_FORMAT="json"),
    ):
        [record] = records_of(failed.stderr)
        assert (failed.returncode, failed.stdout, record["level"]) == (status, "", "error")
        assert f"kernelcast-{record['program']}" == words[0]
        assert cause in record["message"]


@pytest.mark.parametrize("program", SERVERS)
def test_an_unknown_format_is_wrong_use(desk, program):
    failed = desk.run(program, "--log-format", "xml")
    assert failed.returncode == 2
    assert '--log-format: it is "xml", but must be text or json' in failed.stderr


def test_a_variable_that_means_nothing_is_ignored_with_a_warning(desk):
    lines = desk.run(
        "kernelcast-worker", KERNELCAST_LOG="loud", KERNELCAST_LOG_FORMAT="xml"
    ).stderr.splitlines()
    assert 'warning: ignoring KERNELCAST_LOG="loud": it must be debug, info' in lines[0]
    assert 'warning: ignoring KERNELCAST_LOG_FORMAT="xml"' in lines[1]
    assert "error: no cluster is named" in lines[2]
    assert desk.run("kernelcast-worker", KERNELCAST_LOG="off").stderr == ""


def test_a_runner_inherits_the_settings_and_what_it_prints_between_tasks_is_json(desk):
    source = desk.write(
        "later.c",
        r"""
        #include <pthread.h>
        #include <stdio.h>
        #include <stdlib.h>
        #include <unistd.h>
        static void *speak(void *unused) {
          while (access("go", F_OK) != 0) usleep(1000);
          printf("\xff\"\n%s %s\n", getenv("KERNELCAST_LOG"), getenv("KERNELCAST_LOG_FORMAT"));
          fflush(stdout);
          return unused;
        }
        int later(void) { pthread_t thread; return pthread_create(&thread, 0, speak, 0); }
        """,
    )
    path = desk.folder / "log"
    desk.start_scheduler()
    with path.open("ab") as log:
        desk.start_worker("w", "--log-format", "json", "--log-level", "warning", stderr=log)
    assert desk.kernelcast("publish", source).returncode == 0
    assert desk.kernelcast("run", "later").stdout == "0\n"
    desk.write("go", "")
    wait_until(lambda: "warning json" in path.read_text())
    assert records_of(path.read_text())[0]["message"].startswith('a runner printed: \ufffd"')


def test_a_compilers_warning_keeps_its_lines_in_a_client(desk):
    source = desk.write("odd.c", "int odd(void) { return 1 / 0; }")
    first, *others = desk.kernelcast("compile", source).stderr.splitlines()
    assert first.startswith("kernelcast: warning: ")
    assert others
    assert all(line.startswith("  ") for line in others)
