"""What the Debian packages hold and depend on, and their services' units."""

import configparser
import re

import pytest
from outside import CHECKOUT, after_mounts, attempt, run

SERVICES = ["kernelcast-scheduler", "kernelcast-worker"]


def contents(package):
    """The mode and owner of each path."""
    rows = [line.split() for line in run("dpkg-deb", "--contents", package).splitlines()]
    return {row[5].removeprefix("."): (row[0], row[1]) for row in rows}


def needs(packages, name):
    """All that a package depends on, itself and through others of ours."""
    found = set(
        re.findall(r"(?:^|[,|] )([^ ,]+)", run("dpkg-deb", "-f", packages[name], "Depends"))
    )
    return found.union(*(needs(packages, other) for other in found & packages.keys()))


def test_a_worker_needs_libraries_but_no_headers_or_compiler(packages):
    needed = needs(packages, "kernelcast-worker")
    assert {"libllvm22", "libclang-cpp22", "libzmq5", "libstdc++6", "libomp5-19"} <= needed
    assert not [name for name in needed if re.search(r"-dev$|^(clang|llvm|gcc|g\+\+)", name)]
    for name in ["kernelcast-worker", *(needed & packages.keys())]:
        assert not [path for path in contents(packages[name]) if "/include/" in path]


def test_a_package_depends_on_every_library_that_it_links(packages, tmp_path):
    linked = {}
    for name, package in packages.items():
        run("dpkg-deb", "--extract", package, tmp_path / name)
        files = [path for path in (tmp_path / name).rglob("*") if path.is_file()]
        headers = attempt("readelf", "--dynamic", *files).stdout
        linked[name] = set(re.findall(r"NEEDED.*\[(.+)\]", headers))
    assert "libzmq.so.5" in linked["kernelcast-worker"]
    owned = run("dpkg-query", "--search", *(f"*/{each}" for each in set().union(*linked.values())))
    for name, libraries in linked.items():
        # A dependency may be on a name that the owner provides, such as libspdlog1.10-fmt9.
        needed = {re.sub(r"-fmt\d+$", "", each) for each in needs(packages, name)}
        for library in libraries:
            owners = re.findall(rf"^([^:\s]+):.*/{re.escape(library)}$", owned, re.MULTILINE)
            assert needed.intersection(owners), (name, library)


def test_a_scheduler_needs_no_llvm(packages):
    needed = needs(packages, "kernelcast-scheduler")
    assert "libsqlite3-0" in needed
    assert not [name for name in needed if re.search("llvm|clang|-dev$", name)]


def test_a_developer_gets_headers_for_kernels_and_none_of_our_dependencies(packages):
    needed = needs(packages, "libkernelcast-dev")
    assert needed >= packages.keys() - {"libkernelcast-dev"}
    assert {name for name in needed if name.endswith("-dev")} == {
        "libclang-common-22-dev",
        "libc6-dev",
        "libstdc++-12-dev",
        "libstdc++-dev",
    }


@pytest.mark.parametrize("name", SERVICES)
def test_a_service_comes_with_its_unit_settings_manual_and_completions(packages, name):
    assert contents(packages[name]).keys() >= {
        f"/usr/bin/{name}",
        f"/usr/lib/systemd/system/{name}.service",
        f"/etc/default/{name}",
        f"/usr/share/man/man1/{name}.1.gz",
        f"/usr/share/bash-completion/completions/{name}",
        f"/usr/share/zsh/vendor-completions/_{name}",
        f"/usr/share/fish/vendor_completions.d/{name}.fish",
    }
    assert run("dpkg-deb", "--info", packages[name], "conffiles") == f"/etc/default/{name}"


def test_files_are_roots_and_readable_and_each_is_in_one_package(packages):
    files = []
    for package in packages.values():
        for path, (mode, owner) in contents(package).items():
            assert owner == "root/root", path
            assert mode in ("drwxr-xr-x", "-rwxr-xr-x", "-rw-r--r--", "lrwxrwxrwx"), path
            if not path.endswith("/"):
                files.append(path)
    assert len(files) == len(set(files)) > 0


@pytest.mark.parametrize("name", SERVICES)
def test_systemd_finds_no_fault_in_a_unit(prefix, name):
    installed = after_mounts('mount --bind "$1" /usr/local; shift', prefix)
    variables = {"MANPATH": "/usr/local/share/man"}
    done = attempt(*installed, "systemd-analyze", "verify", f"{name}.service", env=variables)
    assert done.returncode == 0, done.stderr
    assert "kernelcast" not in done.stdout + done.stderr


def test_stopping_a_service_neither_ends_the_cluster_nor_signals_runners(prefix):
    def service(name):
        unit = configparser.ConfigParser(strict=False)
        unit.read(prefix / f"lib/systemd/system/{name}.service")
        return unit["Service"]

    assert service("kernelcast-scheduler")["KillSignal"] == "SIGUSR1"
    assert service("kernelcast-worker")["KillMode"] == "mixed"
    assert service("kernelcast-worker")["OOMPolicy"] == "continue"


@pytest.mark.parametrize("policy", [None, "the system's"])
@pytest.mark.parametrize("meanwhile", ["", "exit 100", '[ "$AGAIN" ] || AGAIN=yes "$SCRIPT" munge'])
def test_dev_forbids_services_only_while_it_installs(tmp_path, policy, meanwhile):
    """With a stand-in for apt, which succeeds, fails, or waits for another checkout's."""
    programs, sbin = tmp_path / "bin", tmp_path / "sbin"
    programs.mkdir()
    sbin.mkdir()
    if policy:
        (sbin / "policy-rc.d").write_text(policy)
    apt = f"/usr/sbin/policy-rc.d; echo policy $?; {meanwhile or 'true'}"
    for name, script in {"dpkg-query": "", "apt-get": apt}.items():
        (programs / name).write_text(f"#!/bin/sh\n{script}\n")
        (programs / name).chmod(0o755)

    script = CHECKOUT / "scripts/apt_install.sh"
    private = after_mounts('mount --bind "$1" /usr/sbin; mount -t tmpfs none /etc; shift', sbin)
    variables = {"PATH": f"{programs}:/usr/bin:/bin", "SCRIPT": script}
    done = attempt(*private, script, "munge", env=variables)
    assert done.returncode == (100 if meanwhile == "exit 100" else 0), done.stderr
    assert set(re.findall(r"policy (\d+)", done.stdout)) == {"101"}
    left = {path.name: path.read_text() for path in sbin.iterdir()}
    assert left == ({"policy-rc.d": policy} if policy else {})
