"""Starts the sides of a comparison, each system in its own processes, and puts requests to them."""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeVar

import psutil

PROGRAMS = Path(__file__).resolve().parents[3] / "build" / "bin"
_T = TypeVar("_T")


class Side(NamedTuple):
    name: str
    system: str  # Sides with one system and one transport share its processes.
    transport: str = ""
    way: int | None = None


CPP_IPC = Side("Kernelcast, C++, ipc", "cpp", "ipc")
CPP_TCP = Side("Kernelcast, C++, TCP", "cpp", "tcp")
PYTHON_IPC = Side("Kernelcast, Python, ipc", "python", "ipc")
PYTHON_TCP = Side("Kernelcast, Python, TCP", "python", "tcp")
CPP_EMBEDDED = Side("Kernelcast, C++", "cpp", "embedded")
PYTHON_EMBEDDED = Side("Kernelcast, Python", "python", "embedded")
RELAY_IPC = Side("Bare relay, ipc", "relay", "ipc")
RELAY_TCP = Side("Bare relay, TCP", "relay", "tcp")
DASK = Side("Dask", "dask")
RAY_TASKS = Side("Ray, tasks", "ray", way=0)
RAY_ACTORS = Side("Ray, actors", "ray", way=1)
RAY_GRAPHS = Side("Ray, compiled graphs", "ray", way=2)
POOL = Side("multiprocessing.Pool", "pool", way=0)
POOL_NUMPY = Side("Pool, NumPy blocks", "pool", way=1)

KERNELCAST = (CPP_IPC, CPP_TCP, PYTHON_IPC, PYTHON_TCP)
RELAYS = (RELAY_IPC, RELAY_TCP)
DASK_AND_RAY = (DASK, RAY_TASKS, RAY_ACTORS, RAY_GRAPHS)


@dataclass(frozen=True)
class Settings:
    quick: bool
    only: str
    plot: Path | None

    def choose(self, *sides: Side) -> list[Side]:
        return [side for side in sides if re.search(self.only, side.name, re.IGNORECASE)]

    def size(self, usual: _T, quick: _T) -> _T:
        return quick if self.quick else usual


def _on_host(transport: str, host: str) -> dict[str, str]:
    """Over TCP each process has a host of its own, so that nothing goes by shared memory."""
    return os.environ | ({"KERNELCAST_HOST_ID": host} if transport == "tcp" else {})


class Server:
    """A process that takes the requests of server.py, and all that it starts."""

    def __init__(self, side: Side, cluster: str) -> None:
        bench, python = PROGRAMS / "kernelcast-bench", [sys.executable, "-m", "peers.server"]
        command = {
            "cpp": [bench, "--serve", cluster],
            "relay": [bench, "--serve-relay", side.transport],
            "python": [*python, "peers.with_kernelcast:Kernelcast", cluster],
            "dask": [*python, "peers.with_dask:Dask"],
            "ray": [*python, "peers.with_ray:Ray"],
            "pool": [*python, "peers.with_pool:Pool"],
        }[side.system]
        self._name = f"{side.system} {side.transport}".strip()
        self._suspended: list[psutil.Process] = []
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=_on_host(side.transport, "client"),
        )

    def send(self, *words: object) -> None:
        print(*words, file=self._process.stdin, flush=True)

    def receive(self) -> list[float]:
        if not (line := self._process.stdout.readline()):
            raise SystemExit(f"the side '{self._name}' ended without an answer")
        return [float(word) for word in line.split()]

    def ask(self, *words: object) -> list[float]:
        self.send(*words)
        return self.receive()

    def processes(self) -> list[psutil.Process]:
        """Its own comes first."""
        if self._process.poll() is not None:
            return []
        own = psutil.Process(self._process.pid)
        return [own, *own.children(recursive=True)]

    def suspend(self) -> None:
        self._suspended = self.processes()
        _to_each(self._suspended, psutil.Process.suspend)

    def resume(self) -> None:
        if self._suspended:
            _to_each(self._suspended, psutil.Process.resume)
            self._suspended = []
            time.sleep(0.1)  # Its overdue timers fire.

    def close(self) -> None:
        self.resume()
        processes = self.processes()
        with suppress(subprocess.TimeoutExpired):
            self._process.communicate(timeout=30)
        _to_each(processes, psutil.Process.kill)
        self._process.wait()


def _to_each(processes: Sequence[psutil.Process], action: Callable[..., None]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            action(process)


@contextmanager
def _running(program: str, transport: str, *arguments: object) -> Iterator[None]:
    command = [PROGRAMS / program, "--log-level", "error", *map(str, arguments)]
    with subprocess.Popen(command, env=_on_host(transport, program)) as process:
        try:
            yield
        finally:
            process.terminate()


class Rig(ExitStack):
    """Starts each side when it is first asked, and ends them all.

    Dask and Ray use the CPU while they are idle, so they are suspended until it is their turn.
    Like theirs, each Kernelcast client has a cluster to itself, unless `sharing`.
    """

    def __init__(self, *, sharing: bool = False) -> None:
        super().__init__()
        self._sharing = sharing
        self._clusters: dict[tuple[str, str], str] = {}
        self._servers: dict[tuple[str, str], Server] = {}
        self._awake: Server | None = None

    def cluster(self, side: Side) -> str:
        """The file of a cluster that has one worker with two slots."""
        transport = side.transport
        if transport == "embedded":
            return transport
        key = transport, "" if self._sharing else side.system
        if key not in self._clusters:
            folder = self.enter_context(tempfile.TemporaryDirectory())
            listen = ["--listen", "127.0.0.1:0"] if transport == "tcp" else []
            flags = ["--state-dir", folder, *listen]
            self.enter_context(_running("kernelcast-scheduler", transport, *flags))
            file, deadline = Path(folder, "cluster.json"), time.monotonic() + 60
            while not file.exists():
                if time.monotonic() > deadline:
                    raise SystemExit("kernelcast-scheduler didn't start")
                time.sleep(0.01)
            flags = ["--cluster", file, "--slots", 2]
            self.enter_context(_running("kernelcast-worker", transport, *flags))
            self._clusters[key] = str(file)
        return self._clusters[key]

    def start(self, side: Side) -> tuple[Server, float]:
        """A new server, and the seconds from its system's start to the first result."""
        ours = side.system in ("cpp", "python")
        server = Server(side, self.cluster(side) if ours else "")
        self.callback(server.close)
        return server, server.receive()[0]

    def ask(self, side: Side, *words: object) -> list[float]:
        key = side.system, side.transport
        if self._awake and self._awake is not self._servers.get(key):
            self._awake.suspend()
        if key not in self._servers:
            self._servers[key], _ = self.start(side)
        server = self._servers[key]
        self._awake = server if side in DASK_AND_RAY else None
        server.resume()
        if side.way is not None:
            server.ask("use", side.way)
        return server.ask(*words)


def in_turns(
    sides: Sequence[Side], rounds: int, measure: Callable[[Side], _T]
) -> dict[Side, list[_T]]:
    samples: dict[Side, list[_T]] = {side: [] for side in sides}
    for _ in range(rounds):
        for side in sides:
            samples[side].append(measure(side))
    return samples
