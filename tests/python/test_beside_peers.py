"""The comparison with peers runs, and checks results. What it measures is of no account here."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from peers import server, work

SCRIPT = Path(__file__).parents[2] / "benchmarks" / "python" / "beside_peers.py"
# In seconds. Ray's own limits for compiled graphs, of 10 to 30, are within reach of a loaded host.
PATIENCE = {f"RAY_CGRAPH_{step}_timeout": "300" for step in ("submit", "get", "teardown")}


@pytest.mark.slow
def test_every_row_runs_on_every_side(tmp_path):
    plot = tmp_path / "efficiency.svg"
    command = [sys.executable, SCRIPT, "--quick", "--plot", plot]
    environment = os.environ | PATIENCE
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=1800)
    assert done.returncode == 0, done.stdout + done.stderr
    rows = {part.split(":")[0]: part for part in done.stdout.split("\n\n")[1:]}
    assert " ".join(rows) == "round-trip task-rate map metg stencil mixed lone-task start memory"
    assert all(": met" in row or ": MISSED" in row for row in rows.values())
    for side in ("Kernelcast, C++, ipc", "Kernelcast, Python, TCP", "Dask", "Ray, compiled graphs"):
        assert all(side in rows[name] for name in ("round-trip", "task-rate", "metg", "stencil"))
        assert side in plot.read_text()


def test_the_expected_results_are_those_of_taking_every_step():
    def stepped(x, steps):
        for _ in range(steps):
            x = (x * 6364136223846793005 + 1442695040888963407) % 2**64
        return x

    lengths = [0, 1, 2, 7, 1000]
    assert work.expected_work(lengths) == [stepped(*call) for call in enumerate(lengths)]
    assert work.expected_stencil(3, 1, 5) == [stepped(x, 5) for x in (6, 10, 5)]


def test_a_wrong_result_ends_the_measurement():
    class Wrong(server.System):
        def tasks(self, name, seconds):
            return lambda: [1, 2, 4]

    with pytest.raises(SystemExit, match="wrong result"):
        server.answer(Wrong(), "task-rate", [3])
