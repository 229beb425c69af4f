"""The real programs, run as a user would from a folder of their own."""

import os
import subprocess
from pathlib import Path

from waiting import wait_until

PROGRAMS = Path(__file__).parents[2] / "build" / "bin"
HELPERS = [f"kernelcast-{name}" for name in ("scheduler", "worker", "runner", "compiler")]


class Desk:
    """Ends every program that it started when its `with` block does."""

    def __init__(self, folder):
        self.folder = folder
        self.file = folder / "state" / "cluster.json"
        self.environment = {
            name: value for name, value in os.environ.items() if not name.startswith("KERNELCAST_")
        } | {"KERNELCAST_CACHE_DIR": str(folder / "cache")}
        self.started = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for program in reversed(self.started):
            program.kill()
            program.wait()

    def write(self, name, text):
        (self.folder / name).write_text(text)
        return self.folder / name

    def run(self, program, *arguments, launcher=(), **variables):
        return subprocess.run(
            [*launcher, PROGRAMS / program, *arguments],
            cwd=self.folder,
            env=self.environment | {name: str(value) for name, value in variables.items()},
            capture_output=True,
            text=True,
            timeout=300,
        )

    def kernelcast(self, *arguments, **options):
        return self.run("kernelcast", *arguments, **options)

    def start(self, program, *arguments, **options):
        command = [PROGRAMS / program, *arguments]
        self.started.append(
            subprocess.Popen(command, cwd=self.folder, env=self.environment, **options)
        )
        return self.started[-1]

    def start_scheduler(self, *arguments, **options):
        self.file.unlink(missing_ok=True)
        scheduler = self.start(
            "kernelcast-scheduler", "--state-dir", self.file.parent, *arguments, **options
        )
        wait_until(self.file.exists)
        self.environment["KERNELCAST_CLUSTER"] = str(self.file)
        return scheduler

    def start_worker(self, name, *arguments, **options):
        worker = self.start(
            "kernelcast-worker", "--slots", "1", "--name", name, *arguments, **options
        )
        wait_until(lambda: "No workers" not in self.kernelcast("status").stdout)
        return worker
