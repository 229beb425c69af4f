"""The packages on a Debian that has nothing else. It takes root, and apt's configured mirror."""

import os
import platform
import re
import shutil
import subprocess
import time
from contextlib import ExitStack

import pytest
from outside import BUILD, USER_OUTPUT, after_mounts, attempt, run, user_project

pytestmark = pytest.mark.slow

CLUSTER_FILE = "/var/lib/kernelcast/cluster.json"

# It needs each library that the compile helper may link a kernel against.
KERNEL = """
#include <cmath>
#include <stdexcept>
#include <vector>
double total(int n) {
  if (n < 0) throw std::domain_error("negative");
  std::vector<double> x(n, 0.0);
  double sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (int i = 0; i < n; ++i) sum += std::exp(x[i]);
  return sum;
}
"""


class Host:
    def __init__(self, root):
        self.root = root
        mounts = 'mount --rbind /proc "$1/proc"; mount --rbind /dev "$1/dev"; shift'
        self.inside = [*after_mounts(mounts, root), "chroot", root]
        self.alone = [*self.inside, "env", "-i", "PATH=/usr/bin:/usr/sbin", "HOME=/root"]

    def apt(self, *arguments):
        quiet = {"DEBIAN_FRONTEND": "noninteractive", "LC_ALL": "C", "TMPDIR": "/tmp"}
        run(*self.inside, "apt-get", "--yes", "--no-install-recommends", *arguments, env=quiet)

    def install(self, *files):
        for file in files:
            shutil.copyfile(file, self.root / "tmp" / file.name)
        self.apt("install", *(f"/tmp/{file.name}" for file in files))

    def start(self, service):
        """As its unit says, since no systemd runs here."""
        unit = (self.root / f"usr/lib/systemd/system/{service}.service").read_text()

        def values(key):
            return re.findall(f"^{key}=(.*)", unit, re.MULTILINE)

        (user,) = values("User")
        run(*self.alone, "install", "-d", "-o", user, f"/var/cache/{values('CacheDirectory')[0]}")
        script = f"set -a; . {values('EnvironmentFile')[0][1:]}; exec {values('ExecStart')[0]}"
        as_user = ["setpriv", f"--reuid={user}", f"--regid={user}", "--init-groups"]
        return subprocess.Popen([*self.alone, *values("Environment"), *as_user, "sh", "-c", script])


@pytest.fixture
def host(tmp_path):
    assert os.geteuid() == 0, "debootstrap and chroot take root"
    fields = "deb $(REPO_URI) $(RELEASE) $(COMPONENT)"
    listed = run(
        "apt-get", "indextargets", "--format", fields, "Origin: Debian", "Created-By: Packages"
    )
    sources = sorted(set(listed.splitlines()))
    suite = platform.freedesktop_os_release()["VERSION_CODENAME"]
    mirrors = [line.split()[1] for line in sources if line.split()[2] == suite]
    assert mirrors, f"apt has no list of {suite}; run apt-get update"

    root = tmp_path / "debian"
    # What it mounts ends with its namespace, even if it is killed.
    run(*after_mounts(""), "debootstrap", "--variant=minbase", suite, root, mirrors[0])
    (root / "etc/apt/sources.list").write_text("\n".join(sources) + "\n")
    (root / "etc/apt/apt.conf.d/proxy").write_text(
        run("apt-config", "dump", "Acquire::http") + "\n"
    )
    shutil.copyfile("/etc/hosts", root / "etc/hosts")
    made = Host(root)
    made.apt("update")
    yield made
    shutil.rmtree(root)


def run_on_services(host, *arguments):
    with ExitStack() as stack:
        scheduler = stack.enter_context(host.start("kernelcast-scheduler"))
        stack.callback(scheduler.kill)
        deadline = time.monotonic() + 120
        while not (host.root / CLUSTER_FILE[1:]).exists():
            assert scheduler.poll() is None
            assert time.monotonic() < deadline
            time.sleep(0.05)
        worker = stack.enter_context(host.start("kernelcast-worker"))
        stack.callback(worker.kill)

        (host.root / "tmp/cluster.json").write_bytes((host.root / CLUSTER_FILE[1:]).read_bytes())
        (host.root / "tmp/cluster.json").chmod(0o600)
        command = [*host.alone, "kernelcast", "--cluster=/tmp/cluster.json"]
        printed = run(*command, "run", *arguments, timeout=300)
        run(*command, "stop")
        # Any other status would have systemd start them again.
        assert (scheduler.wait(120), worker.wait(120)) == (0, 0)
    return printed


def test_a_host_runs_kernels_without_headers_and_compiles_them_with(host, packages, tmp_path):
    host.install(packages["kernelcast-common"], packages["kernelcast-worker"])
    installed = run(*host.alone, "dpkg-query", "--show", "--showformat=${Package}\n").split()
    assert "libllvm22" in installed
    assert not [name for name in installed if name.endswith("-dev")]
    assert not [*(host.root / "usr").rglob("*.h"), *(host.root / "usr").rglob("*.hpp")]

    host.install(packages["kernelcast-scheduler"])
    with (host.root / "etc/default/kernelcast-scheduler").open("a") as settings:
        settings.write('OPTIONS="--listen 127.0.0.1:0"\n')
    source = host.root / "tmp/total.cpp"
    source.write_text(KERNEL)
    options = ["--openmp", "--fast-math"]
    run(BUILD / "bin/kernelcast", "compile", source, *options, "-o", source.with_suffix(".kernel"))
    assert float(run_on_services(host, "/tmp/total.kernel", 100)) == pytest.approx(100)
    assert attempt(*host.alone, "kernelcast", "compile", "/tmp/total.cpp").returncode == 1

    host.install(packages["kernelcast"])
    assert float(run(*host.alone, "kernelcast", "run", "/tmp/total.cpp", *options, 4)) == 4

    host.install(*(file for name, file in packages.items() if name.startswith("lib")))
    host.apt("install", "cmake", "make", "g++")
    user_project(host.root / "tmp/user", "find_package(kernelcast REQUIRED)")
    run(*host.alone, "cmake", "-S", "/tmp/user", "-B", "/tmp/user/build")
    run(*host.alone, "cmake", "--build", "/tmp/user/build")
    assert run(*host.alone, "/tmp/user/build/app") == USER_OUTPUT

    host.apt("purge", *packages)
    assert not [*(host.root / "usr").rglob("*kernelcast*"), *host.root.glob("etc/*/kernelcast*")]
    assert (host.root / "var/lib/kernelcast").is_dir()
