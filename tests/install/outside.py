"""Runs programs as on a user's host, which has neither the checkout nor its build folder."""

import os
import shutil
import subprocess
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("KERNELCAST_BUILD_DIR", CHECKOUT / "build"))
CMAKE = Path(shutil.which(os.environ.get("KERNELCAST_CMAKE", "cmake")))
USER_PROJECT = Path(__file__).parent / "user"
USER_OUTPUT = "norm 5\nmap 2 4 6\nimap 2 4 6\nreduce 6\nbound 42\ncaught row 1\nworkers 1"
COMMANDS = ["kernelcast", "kernelcast-scheduler", "kernelcast-worker"]


def attempt(*command, env=None, **options):
    """`env` adds to the environment."""
    return subprocess.run(
        list(map(str, command)),
        env=os.environ | {name: str(value) for name, value in (env or {}).items()},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        **options,
    )


def run(*command, **options):
    """What a command that must succeed prints."""
    done = attempt(*command, **options)
    assert done.returncode == 0, f"{command}\n{done.stdout[-6000:]}\n{done.stderr[-6000:]}"
    return done.stdout.strip()


def after_mounts(script, *arguments):
    """The start of a command that runs in a mount namespace, once `script` has shifted its own."""
    as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
    return ["unshare", *as_root, "--mount", "sh", "-ec", f'{script}\nexec "$@"', "sh", *arguments]


def outside():
    """The start of a command that sees the sources' and the build's folders empty."""
    # A hidden folder may hold the conda environment.
    folders = {path for path in [BUILD, *CHECKOUT.glob("[a-z]*")] if path.is_dir()}
    script = 'cd /; while [ "$1" != -- ]; do mount -t tmpfs none "$1"; shift; done; shift'
    return after_mounts(script, *sorted(folders, reverse=True), "--")


def bare():
    """The start of a command that has no PATH, nor any variable but the one for its cache."""
    return ["env", "-i", f"KERNELCAST_CACHE_DIR={os.environ['KERNELCAST_CACHE_DIR']}"]


def user_project(folder, finding):
    """A copy of user/, which gets Kernelcast by the CMake code `finding`."""
    shutil.copytree(USER_PROJECT, folder)
    (folder / "get_kernelcast.cmake").write_text(finding)
    return folder


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}
