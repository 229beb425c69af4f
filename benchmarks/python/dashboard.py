"""The task rate while Chromium shows the dashboard, beside the rate while it shows a blank page."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from comparison import MILLIONS_PER_SECOND, at_least, begin_table, compare

# Enough that a measurement spans several of the page's updates.
TASKS = 3_000_000


def dashboard() -> None:
    """Measures in a new process, since only one without threads can leave the network."""
    rigs = Path(__file__).resolve().parents[2] / "tests" / "python"
    path = os.pathsep.join(filter(None, [str(rigs), os.environ.get("PYTHONPATH")]))
    subprocess.run([sys.executable, __file__], env=os.environ | {"PYTHONPATH": path}, check=True)


def _measure() -> None:
    import loopback
    from dashboard_rig import PROGRAMS, Cluster, chromium, open_page, text_of

    def rate() -> float:
        # The browser's work of changing pages is no part of either side.
        time.sleep(1)
        command = [PROGRAMS / "kernelcast-bench", "--task-rate", str(TASKS)]
        return float(subprocess.check_output([*command, "--cluster", cluster.file]))

    def while_open() -> float:
        open_page(browser, cluster.link)
        before = text_of(browser, "#done")
        measured = rate()
        if text_of(browser, "#state") != "Live" or text_of(browser, "#done") == before:
            raise SystemExit("the page didn't follow the run")
        return measured

    def while_closed() -> float:
        browser.get("about:blank")
        return rate()

    loopback.enter_namespace()
    begin_table("Separately submitted tasks, with the dashboard open", "closed")
    with tempfile.TemporaryDirectory() as folder, Cluster(folder) as cluster:
        cluster.start_scheduler("--http", "0")
        cluster.start_worker("bench", 2)
        with chromium(folder) as browser:
            name = "headless Chromium, same cores"
            compare(name, MILLIONS_PER_SECOND, at_least(0.95), while_open, while_closed)


if __name__ == "__main__":
    _measure()
