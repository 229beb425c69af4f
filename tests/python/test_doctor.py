"""`kernelcast doctor`, on a sound host and with each thing broken in turn."""

import contextlib
import json
import os
import re
import shlex
import shutil
import socket
import threading
from pathlib import Path

import pytest
from programs import PROGRAMS


class Visit:
    def __init__(self, desk, *arguments, **options):
        done = desk.kernelcast("doctor", "--json", *arguments, **options)
        report = json.loads(done.stdout)
        self.status, self.checks, self.output = done.returncode, report["checks"], done.stdout
        assert done.stderr == ""
        assert report["ok"] == (self.status == 0)
        assert {"programs", "compiler", "local run", "cache"} <= {c["check"] for c in self.checks}
        for check in self.checks:
            assert (check["remedy"] is not None) == (check["status"] in ("warning", "failed"))

    def found(self, status):
        """Each as "check: detail => remedy"."""
        return [
            f"{each['check']}: {each['detail']} => {each['remedy']}"
            for each in self.checks
            if each["status"] == status
        ]

    def expect(self, exit_status, status, pattern):
        """Exactly one finding has this status, and nothing else failed."""
        assert self.status == exit_status, self.output
        [finding] = self.found(status)
        assert re.match(pattern, finding, re.DOTALL), finding


def with_mounts(*mounts):
    """A launcher with a view of its own, in which each (folder, options) is an empty tmpfs."""
    steps = [shlex.join(["mount", "-t", "tmpfs", "-o", how, "x", str(at)]) for at, how in mounts]
    return ["unshare", "-rm", "sh", "-c", " && ".join([*steps, 'exec "$@"']), "sh"]


def replace_program(desk, name, content):
    folder = desk.folder / "bin"
    folder.mkdir()
    (folder / name).write_bytes(content)
    (folder / name).chmod(0o755)
    desk.environment["KERNELCAST_BIN_DIR"] = str(folder)


def edit_cluster_file(desk, **changes):
    desk.file.write_text(json.dumps(json.loads(desk.file.read_text()) | changes))


def test_a_sound_host_with_no_cluster_passes_and_is_left_as_it_was(desk):
    (desk.folder / "tmp").mkdir()
    done = desk.kernelcast("doctor", TMPDIR=desk.folder / "tmp")
    assert (done.returncode, done.stderr) == (0, "")
    for line in ("ok +compiler .* C and a C\\+\\+", "ok +headers", "ok +local run", "skipped +clu"):
        assert re.search(f"^{line}", done.stdout, re.MULTILINE), done.stdout
    assert ": 0 failures" in done.stdout
    assert [*(desk.folder / "cache").iterdir(), *(desk.folder / "tmp").iterdir()] == []


def visit_with_only(desk, *names):
    copies = desk.folder / "copies"
    copies.mkdir()
    for name in ("kernelcast", *(f"kernelcast-{name}" for name in names)):
        shutil.copy(PROGRAMS / name, copies)
    # This runs the copy, in place of the program that the desk names.
    launcher = [*with_mounts((PROGRAMS, "ro")), "sh", "-c", 'shift; PATH= exec "$0" "$@"']
    return Visit(desk, launcher=[*launcher, copies / "kernelcast"])


def test_a_missing_program_is_named(desk):
    visit = visit_with_only(desk, "scheduler", "worker", "compiler")
    visit.expect(1, "failed", "programs: can't find kernelcast-runner.* => install")
    assert any(finding.startswith("compiler: ") for finding in visit.found("ok"))


@pytest.mark.parametrize(
    ("names", "status", "verdict", "count"),
    [
        (["worker", "runner", "compiler"], 0, "warning", 1),
        (["scheduler"], 0, "warning", 3),
        ([], 1, "failed", 4),
    ],
)
def test_a_host_may_have_only_the_programs_of_its_role(desk, names, status, verdict, count):
    visit = visit_with_only(desk, *names)
    assert visit.status == status
    assert sum(each.startswith("programs: ") for each in visit.found(verdict)) == count


def test_a_program_of_another_version_is_named(desk):
    replace_program(desk, "kernelcast-worker", b"#!/bin/sh\necho kernelcast-worker 0.0.0\n")
    Visit(desk).expect(1, "failed", 'programs: .*"kernelcast-worker 0.0.0".* => remove')


def test_missing_llvm_libraries_are_named(desk):
    program = (PROGRAMS / "kernelcast-compiler").read_bytes()
    replace_program(desk, "kernelcast-compiler", program.replace(b"libLLVM.so.2", b"libLLVM.so.0"))
    visit = Visit(desk)
    visit.expect(1, "failed", "programs: .*libLLVM.so.0.* => install LLVM 22")
    assert visit.found("skipped")[0].startswith("compiler: ")


def test_a_compiler_that_starts_but_does_not_compile_fails(desk):
    real = shlex.quote(str(PROGRAMS / "kernelcast-compiler"))
    script = f'#!/bin/sh\n[ "$1" = --version ] && exec {real} "$1"\necho damaged >&2; exit 9\n'
    replace_program(desk, "kernelcast-compiler", script.encode())
    Visit(desk).expect(1, "failed", "compiler: .*damaged.* => .*install")


@pytest.mark.parametrize(("header", "whose"), [("stdlib.h", "C"), ("span", "C\\+\\+")])
def test_a_host_without_headers_is_fit_for_a_worker(desk, header, whose):
    name = "uses.c" if header.endswith(".h") else "uses.cpp"
    source = desk.write(name, f"#include <{header}>\nint uses() {{ return 0; }}")
    desk.kernelcast("compile", source, "-o", "uses.kernel", "--depfile", "uses.d")
    used = [Path(word) for word in (desk.folder / "uses.d").read_text().split()]
    folders = {path.resolve().parent for path in used if path.name == header}
    visit = Visit(desk, launcher=with_mounts(*((folder, "ro") for folder in folders)))
    assert visit.status == 0
    assert re.match(
        f"headers: the {whose} library's .*worker needs none", visit.found("warning")[0]
    )


def test_a_host_that_cannot_start_an_embedded_cluster_fails(desk):
    (desk.folder / "tmp").mkdir()
    visit = Visit(desk, launcher=with_mounts(("tmp", "ro")), TMPDIR=desk.folder / "tmp")
    visit.expect(1, "failed", "local run: .*Read-only.* => .*TMPDIR")


@pytest.mark.parametrize(
    ("options", "exit_status", "status", "pattern"),
    [
        ("ro", 1, "failed", "Read-only.* => set KERNELCAST_CACHE_DIR"),
        ("size=4k", 1, "failed", "No space.* => set KERNELCAST_CACHE_DIR"),
        ("size=1m", 0, "warning", "has only .* free.* => make room"),
        ("noexec,size=1g", 0, "ok", "noexec, which does no harm; it is in memory"),
    ],
)
def test_the_caches_file_system_is_judged(desk, options, exit_status, status, pattern):
    (desk.folder / "cache").mkdir()
    visit = Visit(desk, launcher=with_mounts(("cache", options + ",mode=700")))
    assert visit.status == exit_status
    assert any(re.match(f"cache: .*{pattern}", finding) for finding in visit.found(status))


def test_a_cache_that_others_can_write_to_and_a_bad_size_are_named(desk):
    shared = desk.folder / "our cache"
    shared.mkdir()
    shared.chmod(0o777)
    visit = Visit(desk, "--cache-dir", shared, KERNELCAST_CACHE_SIZE="big")
    visit.expect(1, "failed", "cache: other users can write.*chmod 700 '.*our cache'")
    visit.expect(1, "warning", "cache: KERNELCAST_CACHE_SIZE.* => correct")


@pytest.mark.parametrize(
    ("content", "pattern"),
    [
        (None, "No such file.* => start kernelcast-scheduler"),
        ('{"member_secret_key": "SECRET', "not a JSON object => copy"),
        ('{"version": 99, "member_secret_key": "SECRET"}', "version 99.* => install"),
    ],
)
def test_a_cluster_file_that_cannot_be_used_exits_3(desk, content, pattern):
    if content is not None:
        desk.write("given.json", content)
    visit = Visit(desk, "--cluster", "given.json")
    visit.expect(3, "failed", f"cluster file: .*{pattern}")
    assert "SECRET" not in visit.output


def test_workers_and_the_files_mode_and_each_address_are_told(desk):
    desk.start_scheduler("--listen", "127.0.0.1:0")
    Visit(desk).expect(0, "warning", "workers: .*no workers.* => run `kernelcast-worker")
    desk.start_worker("w")
    desk.file.chmod(0o644)
    Visit(desk).expect(1, "failed", "cluster file: .*0644.* => chmod 600")
    desk.file.chmod(0o640)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        dead = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        [live] = json.loads(desk.file.read_text())["addresses"]
        edit_cluster_file(desk, addresses=[dead, live])
        visit = Visit(desk)
    assert visit.status == 0
    mode, address = visit.found("warning")
    assert "its group" in mode
    assert address.startswith(f"connection: {dead}: nothing listens")
    assert visit.found("ok")[-2:] == [
        f"connection: {live} answers => None",
        "workers: 1 worker with 1 slot => None",
    ]


def test_a_scheduler_that_is_gone_exits_3(desk):
    scheduler = desk.start_scheduler()
    scheduler.kill()
    scheduler.wait()
    Visit(desk).expect(3, "failed", "connection: ipc://.* => start the scheduler")


@pytest.mark.parametrize("key", ["member_secret_key", "scheduler_public_key"])
def test_wrong_keys_are_named_and_never_shown(desk, key):
    desk.start_scheduler("--listen", "127.0.0.1:0")
    good = json.loads(desk.file.read_text())
    edit_cluster_file(desk, **{key: "1" * 40})
    visit = Visit(desk)
    visit.expect(3, "failed", "connection: .*cluster file's key.* => copy cluster.json anew")
    shown = " ".join(visit.found("failed") + visit.found("ok"))
    for secret in (good["member_secret_key"], good["scheduler_public_key"], "1" * 40):
        assert secret not in shown


def relay_as_another_version(listener, scheduler_path):
    """Changes the version in the first frame of the one client that comes."""

    def pump(source, sink, change):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                sink.sendall(change(data))
            sink.shutdown(socket.SHUT_RDWR)

    def change_version(data):
        # A ZeroMQ frame of 16 bytes: the version, and nothing else yet.
        return re.sub(rb"(?s)\x00\x10.\x00{15}", b"\x00\x10\xc8" + bytes(15), data)

    with listener.accept()[0] as client, socket.socket(socket.AF_UNIX) as scheduler:
        scheduler.connect(scheduler_path)
        threading.Thread(target=pump, args=(scheduler, client, bytes), daemon=True).start()
        pump(client, scheduler, change_version)


def test_a_scheduler_of_another_version_is_named(desk):
    desk.start_scheduler()
    [address] = json.loads(desk.file.read_text())["addresses"]
    name = f"kernelcast-relay-{os.getpid()}"
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("\0" + name)
        listener.listen()
        arguments = (listener, address.removeprefix("ipc://"))
        threading.Thread(target=relay_as_another_version, args=arguments, daemon=True).start()
        edit_cluster_file(desk, addresses=[f"ipc://@{name}"])
        visit = Visit(desk)
    visit.expect(3, "failed", "connection: .*protocol version.* => install the same version")


@pytest.mark.slow
def test_an_address_that_never_answers_is_given_up(desk):
    desk.start_scheduler()
    with socket.create_server(("127.0.0.1", 0)) as silent:
        edit_cluster_file(desk, addresses=[f"tcp://127.0.0.1:{silent.getsockname()[1]}"])
        Visit(desk).expect(3, "failed", "connection: .*no answer.* => .*firewall")


@pytest.mark.slow
def test_a_program_and_a_file_that_hang_are_given_up(desk):
    replace_program(desk, "kernelcast-runner", b"#!/bin/sh\nexec sleep 100\n")
    os.mkfifo(desk.folder / "stuck.json")
    visit = Visit(desk, "--cluster", "stuck.json")
    assert visit.status == 1
    assert [re.sub(": .*didn't end.*", "", each) for each in visit.found("failed")] == [
        "programs",
        "connection",
    ]
