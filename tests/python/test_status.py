"""`kernelcast status`, once and with --watch, on a terminal and in a pipe."""

import fcntl
import json
import os
import pty
import re
import select
import signal
import struct
import subprocess
import termios

import pytest
from waiting import wait_until

RESTORED = "\x1b[?7h\x1b[?25h\x1b[?1049l"


class Terminal:
    """Has a watch draw on it."""

    def __init__(self, desk, lines, columns):
        self.end, far_end = pty.openpty()
        self.received = b""
        self.resize(lines, columns)
        desk.environment["TERM"] = "xterm"
        # In a group of its own, which is no orphan, so that it can be suspended.
        self.watch = desk.start(
            "kernelcast", "status", "--watch", stdout=far_end, stderr=far_end, preexec_fn=os.setpgrp
        )
        self.far_end = far_end

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self.end)
        os.close(self.far_end)

    def resize(self, lines, columns):
        fcntl.ioctl(self.end, termios.TIOCSWINSZ, struct.pack("4H", lines, columns, 0, 0))

    def text(self):
        while select.select([self.end], [], [], 0)[0]:
            self.received += os.read(self.end, 1 << 16)
        return self.received.decode(errors="replace")

    def lines(self):
        """Of the last whole drawing."""
        drawings = ["", *self.text().split("\x1b[H")[:-1]]
        return re.split(r"\x1b\[\d+;1H\x1b\[2K", drawings[-1])[1:]

    def wait_for(self, words):
        wait_until(lambda: words in "\n".join(self.lines()))


def test_status_shows_work_and_failures_with_their_cause(desk):
    desk.start_scheduler()
    desk.start_worker("node1")
    source = desk.write("peek.c", "int peek(long at) { return at ? *(int *)at : 7; }")
    assert desk.kernelcast("run", source, "0").stdout == "7\n"
    assert desk.kernelcast("run", source, "8").returncode == 1
    wait_until(lambda: re.search(r"\nnode1 +0/1 +\d+% +1 +1 +1 ", desk.kernelcast("status").stdout))
    text = desk.kernelcast("status").stdout
    assert text.startswith("Tasks: 0 waiting, 0 running, 1 done, 1 failed\n")
    assert re.search(r"\npeek +[0-9a-f]{8} +0 +0 +1 +1 ", text)
    assert re.search(r" ago +1 +peek +node1 +crash: .*SIGSEGV", text)
    activity = json.loads(desk.kernelcast("status", "--json").stdout)["activity"]
    assert [each["cause"] for each in activity["failures"]] == ["crash"]
    assert [(each["name"], each["done"]) for each in activity["workers"]] == [("node1", 1)]


def test_status_marks_a_worker_that_retires(desk):
    desk.start_scheduler()
    worker = desk.start_worker("node1")
    source = "#include <fcntl.h>\n#include <unistd.h>\n"
    source += 'int stay(void) { creat("began", 0600); return pause(); }'
    desk.start("kernelcast", "run", desk.write("stay.c", source))
    wait_until((desk.folder / "began").exists)
    worker.send_signal(signal.SIGUSR1)
    wait_until(lambda: "\nnode1 (retiring) " in desk.kernelcast("status").stdout)
    [shown] = json.loads(desk.kernelcast("status", "--json").stdout)["activity"]["workers"]
    assert (shown["retiring"], shown["busy_slots"]) == (True, 1)


def test_a_watch_fits_the_terminal_and_outlasts_a_restart(desk):
    scheduler = desk.start_scheduler()
    with Terminal(desk, 24, 80) as terminal:
        terminal.wait_for("No workers")
        desk.start_worker("n" * 40)
        terminal.wait_for("n" * 40)
        assert (len(terminal.lines()), max(map(len, terminal.lines()))) == (24, 80)

        terminal.resize(6, 30)
        terminal.watch.send_signal(signal.SIGWINCH)
        wait_until(lambda: (len(terminal.lines()), max(map(len, terminal.lines()))) == (6, 30))

        terminal.resize(24, 80)
        scheduler.kill()
        scheduler.wait()
        terminal.wait_for("lost the scheduler")
        desk.start_scheduler()
        terminal.wait_for("n" * 40)
        assert "\n" not in terminal.text()


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 0), (signal.SIGTERM, -15)])
def test_a_watch_gives_the_terminal_back_when_it_is_suspended_or_ended(desk, number, status):
    desk.start_scheduler()
    with Terminal(desk, 24, 80) as terminal:
        terminal.wait_for("No workers")
        terminal.watch.send_signal(signal.SIGTSTP)
        assert os.WIFSTOPPED(os.waitpid(terminal.watch.pid, os.WUNTRACED)[1])
        wait_until(lambda: terminal.text().endswith(RESTORED))
        terminal.watch.send_signal(signal.SIGCONT)
        wait_until(lambda: terminal.text().count("\x1b[?1049h") == 2)
        terminal.watch.send_signal(number)
        assert terminal.watch.wait(60) == status
        wait_until(lambda: terminal.text().endswith(RESTORED))


def test_a_watch_gives_up_on_a_scheduler_that_stays_away(desk):
    desk.environment["KERNELCAST_RECONNECT_TIMEOUT"] = "0.1"
    scheduler = desk.start_scheduler()
    with Terminal(desk, 24, 80) as terminal:
        terminal.wait_for("No workers")
        scheduler.kill()
        assert terminal.watch.wait(60) == 3
        wait_until(lambda: RESTORED + "kernelcast: lost the scheduler" in terminal.text())
    failed = desk.kernelcast("status", "--watch")
    assert (failed.returncode, failed.stdout) == (3, "")


@pytest.mark.parametrize("as_json", [False, True])
def test_a_watch_in_a_pipe_appends_until_its_reader_leaves(desk, as_json):
    desk.start_scheduler()
    flags = ["--watch", "--json"] if as_json else ["--watch"]
    watch = desk.start("kernelcast", "status", *flags, stdout=subprocess.PIPE, text=True)
    lines = [watch.stdout.readline() for _ in range(2 if as_json else 10)]
    if as_json:
        first, second = (json.loads(line)["activity"]["uptime_s"] for line in lines)
        assert first < second
    else:
        assert "".join(lines).count("Tasks: 0 waiting") == 2
        assert "\x1b" not in "".join(lines)
    watch.stdout.close()
    assert watch.wait(60) == 0
