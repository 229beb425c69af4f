"""A Slurm of one node, run from a folder of its own as the user who runs the tests."""

import getpass
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from waiting import wait_until

CONFIGURATION = """\
ClusterName=private
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={controller_port}
SlurmdPort={node_port}
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
PlugStackConfig={folder}/plugstack.conf
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=1000
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
SlurmdParameters=config_overrides
MessageTimeout=60
ReturnToService=2
NodeName=node NodeHostname={host} NodeAddr=127.0.0.1 CPUs=8 RealMemory=16000
PartitionName=main Nodes=node Default=YES MaxTime=INFINITE State=UP
PartitionName=brief Nodes=node MaxTime=1 State=UP
"""


def _program(name):
    found = shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin")
    assert found, f"{name} is missing: install slurmctld, slurmd, slurm-client and munge"
    return found


def _is_cut_off():
    routes = Path("/proc/net/route").read_text().splitlines()[1:]
    return all(route.startswith("lo\t") for route in routes)


def _ports():
    """Below those that the system hands out, which another test could get before a daemon binds."""
    first = 16_000 + 2 * int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    return first, first + 1


class Slurm:
    def __init__(self, folder):
        self.folder = folder
        outside = ("SLURM_", "SBATCH_", "SQUEUE_", "SCANCEL_")
        self.environment = {
            name: value for name, value in os.environ.items() if not name.startswith(outside)
        } | {"SLURM_CONF": str(folder / "slurm.conf")}

    def run(self, *command):
        done = subprocess.run(
            list(map(str, command)),
            env=self.environment,
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def field(self, job, code):
        """One of squeue's, such as "%T"."""
        return self.run("squeue", "--noheader", "--states=all", "-j", job, "-o", code)

    def jobs(self, *options):
        """Those that haven't ended, unless the options say otherwise."""
        return sorted(map(int, self.run("squeue", "--noheader", "-o", "%A", *options).split()))

    def cancel_all(self):
        if jobs := self.jobs():
            self.run("scancel", "--quiet", *jobs)
        wait_until(lambda: not self.jobs(), 120)

    @contextmanager
    def daemon(self, name, *arguments):
        with (self.folder / f"{name}.log").open("w") as log:
            command = [_program(name), *arguments]
            process = subprocess.Popen(command, env=self.environment, stdout=log, stderr=log)
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(30)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
            print(f"{name}:", (self.folder / f"{name}.log").read_text()[-3000:])


def _configure(folder):
    for name in ("state", "spool"):
        (folder / name).mkdir()
    (folder / "plugstack.conf").touch()
    (folder / "munge.key").touch(0o600)
    (folder / "munge.key").write_bytes(os.urandom(128))
    controller_port, node_port = _ports()
    (folder / "slurm.conf").write_text(
        CONFIGURATION.format(
            host=socket.gethostname().split(".")[0],
            user=getpass.getuser(),
            folder=folder,
            controller_port=controller_port,
            node_port=node_port,
        )
    )


@contextmanager
def private_slurm():
    # The daemons listen on every interface.
    assert _is_cut_off(), "Slurm's tests need a network namespace: run them as root"
    with ExitStack() as stack:
        # Not pytest's folder: munged wants a short path that everyone may pass through.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm-")))
        folder.chmod(0o755)
        _configure(folder)
        slurm = Slurm(folder)
        files = {"socket": "socket", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
        flags = [f"--{flag}={folder}/munge.{ending}" for flag, ending in files.items()]
        stack.enter_context(slurm.daemon("munged", "--foreground", *flags))
        wait_until((folder / "munge.socket").exists)
        stack.enter_context(slurm.daemon("slurmctld", "-D"))
        stack.enter_context(slurm.daemon("slurmd", "-D", "-N", "node"))
        wait_until(lambda: slurm.run("sinfo", "--noheader", "-p", "main", "-o", "%T") == "idle")
        stack.callback(slurm.cancel_all)
        yield slurm
