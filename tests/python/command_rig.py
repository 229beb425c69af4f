"""The real programs, run as a user would from a folder of their own."""

import os
import subprocess

from programs import PROGRAMS, Programs
from waiting import wait_until

HELPERS = [f"kernelcast-{name}" for name in ("scheduler", "worker", "runner", "compiler")]


class Desk(Programs):
    """Its programs get none of Kernelcast's variables but its own."""

    def __init__(self, folder):
        super().__init__(folder)
        self.environment = {
            name: value for name, value in os.environ.items() if not name.startswith("KERNELCAST_")
        } | {"KERNELCAST_CACHE_DIR": str(folder / "cache")}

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
        return super().start(program, *arguments, cwd=self.folder, env=self.environment, **options)

    def start_scheduler(self, *arguments, **options):
        scheduler = super().start_scheduler(*arguments, **options)
        self.environment["KERNELCAST_CLUSTER"] = str(self.file)
        return scheduler

    def start_worker(self, name, *arguments, **options):
        worker = self.start(
            "kernelcast-worker", "--slots", "1", "--name", name, *arguments, **options
        )
        wait_until(lambda: "No workers" not in self.kernelcast("status").stdout)
        return worker
