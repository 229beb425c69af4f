"""What every test of the Python package shares."""

import os
import signal
import subprocess
import sys
import textwrap

import loopback
import pytest
from cache_watch import entries_written
from command_rig import Desk
from programs import Programs


def pytest_configure(config):
    # A shell ignores it for what it runs in the background, and children would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    is_xdist_worker = hasattr(config, "workerinput")
    if not is_xdist_worker and not loopback.enter_namespace():
        print("Without a network namespace, only settings keep the tests local", file=sys.stderr)


@pytest.fixture(scope="session", autouse=True)
def cache_dir(tmp_path_factory):
    """Keeps the run away from the user's own caches and cluster."""
    folder = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KERNELCAST_CACHE_DIR", str(folder / "kernelcast"))
        patch.delenv("KERNELCAST_CLUSTER", raising=False)
        patch.delenv("KERNELCAST_RECONNECT_TIMEOUT", raising=False)
        yield folder / "kernelcast"


@pytest.fixture
def written(cache_dir):
    """Counts the entries that any process puts in the cache during the test."""
    with entries_written(cache_dir) as count:
        yield count


@pytest.fixture(scope="session")
def client(cache_dir):
    import kernelcast as kc

    with kc.Client(workers=1, slots=2) as shared:
        yield shared


@pytest.fixture
def cluster_file(tmp_path):
    """Of a scheduler and a worker that are no client's."""
    with Programs(tmp_path) as cluster:
        cluster.start_scheduler()
        cluster.start("kernelcast-worker", "--cluster", cluster.file, "--slots", "1", "--name", "a")
        yield cluster.file


@pytest.fixture
def desk(tmp_path):
    with Desk(tmp_path) as made:
        yield made


@pytest.fixture
def run_python(tmp_path):
    """Runs code as `__main__` of a new process, and returns what it printed."""

    def run(code, *arguments, timeout=300, **environment):
        done = subprocess.run(
            [sys.executable, "-c", textwrap.dedent(code), *map(str, arguments)],
            cwd=tmp_path,
            env=os.environ | {name: str(value) for name, value in environment.items()},
            capture_output=True,
            text=True,
            timeout=timeout,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run
