"""FetchContent and pip, on the checkout's last commit and with the default compiler.

All compile with the same flags and relative paths, so that through ccache only the first is slow.
"""

import os
import shutil
import signal
import subprocess
import sys
import time

import pytest
from outside import (
    CHECKOUT,
    CMAKE,
    COMMANDS,
    USER_OUTPUT,
    USER_PROJECT,
    bare,
    files_in,
    outside,
    run,
    user_project,
)

pytestmark = pytest.mark.slow

PYTHON_USER = """
import kernelcast as kc
twice = kc.compile("int twice(int x) { return 2 * x; }")
with kc.Client() as client:
    print(twice(1), client.submit(twice, 21).result())
"""

NUMBA_USER = """
import kernelcast as kc, numpy as np
with kc.Client() as client:
    print(client.submit(lambda n: np.arange(n).sum(), 5).result())
"""


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """A folder for sources and builds, with a git repository of the last commit in `origin`."""
    folder = tmp_path / "scratch"
    run("git", "init", "--bare", "--initial-branch=main", folder / "origin")
    run("git", "-C", folder / "origin", "fetch", "--update-shallow", CHECKOUT, "HEAD:main")
    jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", len(os.sched_getaffinity(0)))
    for name, value in {
        "TMPDIR": folder,
        "CCACHE_BASEDIR": folder,
        "CCACHE_NOHASHDIR": 1,
        "CMAKE_CXX_COMPILER_LAUNCHER": "ccache",
        # pip would call it g++, which ccache takes for another compiler.
        "CXX": os.environ.get("CXX", "c++"),
        # Make compiles in each target's own folder, wherever the top of the build is.
        "CMAKE_GENERATOR": "Unix Makefiles",
        "CMAKE_BUILD_PARALLEL_LEVEL": jobs,
        "SKBUILD_BUILD_DIR": "build",
    }.items():
        monkeypatch.setenv(name, str(value))
    return folder


def new_environment(folder):
    run(sys.executable, "-m", "venv", folder)
    return folder / "bin"


def discard(scratch):
    shutil.rmtree(scratch)
    scratch.mkdir()


def check_environment(programs, folder):
    """With no PATH, so without activating it."""
    user = [*outside(), *bare()]
    assert run(*user, programs / "python", "-c", PYTHON_USER) == "2 42"
    source = shutil.copy(USER_PROJECT / "norm.c", folder)
    norm = [programs / "kernelcast", "run", source, "--shapes=x[n]", "[3,4]"]
    assert float(run(*user, *norm)) == 5
    for command in COMMANDS:
        assert (programs / command).read_bytes().startswith(b"\x7fELF")
        assert (programs.parent / f"share/man/man1/{command}.1").exists()

    cluster = folder / "state/cluster.json"
    scheduler = subprocess.Popen([*user, programs / COMMANDS[1], "--state-dir", cluster.parent])
    started = [scheduler]
    try:
        deadline = time.monotonic() + 120
        while not cluster.exists():
            assert time.monotonic() < deadline
            time.sleep(0.05)
        started.append(subprocess.Popen([*user, programs / COMMANDS[2], "--cluster", cluster]))
        assert float(run(*user, *norm, "--cluster", cluster, timeout=300)) == 5
        scheduler.send_signal(signal.SIGTERM)
        assert [process.wait(120) for process in started] == [0, 0]
    finally:
        for process in started:
            process.kill()
            process.wait()


def test_fetch_content_builds_it_from_a_git_url(scratch, tmp_path):
    project = user_project(
        scratch / "user",
        f"""include(FetchContent)
        FetchContent_Declare(kernelcast GIT_REPOSITORY file://{scratch}/origin GIT_TAG main
                             SOURCE_DIR {scratch}/fetched BINARY_DIR {scratch}/fetched/build
                             PATCH_COMMAND mkdir -p build)
        FetchContent_MakeAvailable(kernelcast)""",
    )
    build = project / "build"
    run(*outside(), CMAKE, "-S", project, "-B", build)
    run(*outside(), CMAKE, "--build", build, "--target", "app")
    assert run(*outside(), *bare(), build / "app") == USER_OUTPUT

    prefix = tmp_path / "prefix"
    run(CMAKE, "--install", build, "--prefix", prefix)
    assert files_in(prefix) == {"bin/app"}

    run(*outside(), CMAKE, build, "-DKERNELCAST_INSTALL=ON")
    run(*outside(), CMAKE, "--build", build)
    run(CMAKE, "--install", build, "--prefix", prefix)
    discard(scratch)
    assert run(*outside(), *bare(), prefix / "bin/app") == USER_OUTPUT


def test_a_wheel_brings_the_programs(scratch, tmp_path):
    programs = new_environment(tmp_path / "venv")
    run("git", "clone", scratch / "origin", scratch / "clone")
    pip = [programs / "python", "-m", "pip"]
    run(*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, scratch / "clone")
    discard(scratch)
    (wheel,) = tmp_path.glob("kernelcast-*.whl")
    run(*pip, "install", f"{wheel}[numba]")
    check_environment(programs, tmp_path)
    assert run(*outside(), *bare(), programs / "python", "-c", NUMBA_USER) == "10"

    run(*pip, "uninstall", "--yes", "kernelcast")
    assert not [name for name in files_in(programs.parent) if "kernelcast" in name]


def test_pip_installs_it_from_a_git_url(scratch, tmp_path):
    programs = new_environment(tmp_path / "venv")
    url = f"git+file://{scratch}/origin"
    run(programs / "python", "-m", "pip", "install", "--no-cache-dir", url)
    discard(scratch)
    check_environment(programs, tmp_path)
