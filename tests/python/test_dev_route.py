"""How ./dev chooses its packages. The real scripts run, with stand-ins for the installers."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
TOOLS = "bash cat cmp cp dirname env grep mkdir mv readlink rm touch"

# Makes an empty virtual environment, and has every package.
PYTHON = """case $* in
  -) echo "$0" ;;
  "-m venv"*) rm -rf .venv; mkdir -p .venv/{bin,lib/python3/site-packages}
    cp "$0" .venv/bin/python ;;
  -c*) exit 1 ;;
esac"""
CMAKE = "mkdir -p build; touch build/build.ninja"
CONDA = """prefix=${*: -1}; mkdir -p "$prefix/bin"
cp "$HOME/bin/cmake" "$prefix/bin"; cp "$HOME/bin/python3" "$prefix/bin/python" """
APT_WITHOUT_LLVM = '[[ $* != *llvm-22* ]] || { echo "E: Unable to locate package" >&2; exit 100; }'


class Machine:
    """Starts as a Debian that has none of the packages, with micromamba, and with root."""

    def __init__(self, home):
        self.home = home
        self.checkout = home / "a checkout"
        shutil.copytree(ROOT / "scripts", self.checkout / "scripts")
        for name in ("dev", "environment.yml", "pyproject.toml"):
            shutil.copy(ROOT / name, self.checkout)
        (home / "bin").mkdir()
        for tool in TOOLS.split():
            (home / "bin" / tool).symlink_to(shutil.which(tool))
        self.add("python3", PYTHON)
        self.add("cmake", CMAKE)
        self.add("micromamba", CONDA)
        self.add("apt-get", "")
        self.add("id", "echo 0")

    def add(self, name, script):
        program = self.home / "bin" / name
        program.write_text(f'#!/usr/bin/env bash\necho "$0 $*" >>"$HOME/calls"\n{script}\n')
        program.chmod(0o755)

    def remove(self, name):
        (self.home / "bin" / name).unlink()

    def drop_root(self, groups="users"):
        self.add("id", f"if [[ $1 == -u ]]; then echo 1000; else echo {groups}; fi")

    def build(self, status=0, **variables):
        return self.dev("build", status, **variables)

    def dev(self, command, status=0, **variables):
        (self.home / "calls").write_text("")
        done = subprocess.run(
            [self.checkout / "dev", command],
            env={"HOME": str(self.home), "PATH": str(self.home / "bin")} | variables,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == status, done.stderr
        self.calls = (self.home / "calls").read_text()
        return done.stderr

    @property
    def route(self):
        """By the CMake that built."""
        (cmake,) = re.findall(r"^(.*/cmake) --build", self.calls, re.MULTILINE)
        return "conda" if cmake == f"{self.checkout}/.conda/bin/cmake" else "debian"

    @property
    def installed_with_apt(self):
        return "install --yes" in self.calls


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path.resolve())


def test_root_gets_debians_packages(machine):
    machine.build()
    assert machine.route == "debian"
    assert machine.installed_with_apt
    assert "micromamba" not in machine.calls


@pytest.mark.parametrize(("groups", "asks"), [("users", False), ("users sudo", True)])
def test_a_user_who_may_sudo_gets_debians_packages(machine, groups, asks):
    machine.drop_root(groups)
    machine.add("sudo", f'[[ $1 != -n ]] || exit {int(asks)}; [[ $1 == true ]] || "$@"')
    machine.build()
    assert machine.route == "debian"
    assert machine.installed_with_apt


def test_any_user_builds_with_debians_packages_if_they_are_there(machine):
    table = (ROOT / "scripts/packages.sh").read_text()
    packages = " ".join(re.findall(r"^build\|(.*?)\|", table, re.MULTILINE))
    machine.drop_root()
    machine.add("dpkg-query", f"printf '%s=installed ' {packages}")
    machine.build()
    assert machine.route == "debian"
    assert "apt-get" not in machine.calls


@pytest.mark.parametrize(
    ("installed", "unpacks"),
    [
        ("", False),
        ("libomp5-19=installed", False),
        ("libomp5-14=config-files", False),
        ("libomp5-14=installed", True),
        ("libomp-19-dev=installed libomp5-19=installed", True),
    ],
)
def test_the_tests_get_their_openmp_and_another_version_stays(machine, installed, unpacks):
    machine.add("dpkg-query", f"printf '%s ' {installed}")
    machine.add("apt-get", "[[ $* != *download* ]] || touch omp.deb")
    machine.add("dpkg-deb", "")
    machine.add("ctest", 'echo "found in [$CPATH] [$LD_LIBRARY_PATH]" >&2; exit 8')
    (machine.checkout / "scripts/apt_install.sh").write_text('apt-get install --yes "$@"\n')
    said = machine.dev("test", status=8, CTEST_PARALLEL_LEVEL="1")
    (asked,) = re.findall(r"install --yes .*", machine.calls)
    assert ("libomp" in asked) != unpacks
    own = machine.checkout / ".cache/openmp"
    assert own.is_dir() == unpacks
    (folders,) = re.findall(r"found in \[(.*)\] \[(.*)\]", said)
    assert [Path(folder).is_relative_to(own) for folder in folders] == [unpacks, unpacks]


def test_a_system_without_apt_gets_conda_forge(machine):
    machine.remove("apt-get")
    assert "since this system has no apt-get" in machine.build()
    assert machine.route == "conda"


def test_a_user_without_sudo_gets_conda_forge(machine):
    machine.drop_root()
    assert "takes root or sudo" in machine.build()
    assert machine.route == "conda"


def test_a_user_who_may_not_sudo_is_never_asked_for_a_password(machine):
    machine.drop_root()
    machine.add("sudo", "exit 1")
    machine.build()
    assert machine.route == "conda"
    assert re.findall(r"/sudo (.*)", machine.calls) == ["-n true"]


@pytest.mark.parametrize("apt", [APT_WITHOUT_LLVM, "echo 'Inst catch2 (3.7.1-0.5 Debian:13)'"])
def test_an_apt_without_the_packages_installs_nothing(machine, apt):
    machine.add("apt-get", apt)
    assert "apt's sources lack" in machine.build()
    assert machine.route == "conda"
    assert not machine.installed_with_apt


def test_the_choice_lasts_and_the_environment_is_made_once(machine):
    machine.build(KERNELCAST_PACKAGES="conda")
    assert "micromamba env create" in machine.calls
    machine.remove("micromamba")
    machine.build()
    assert machine.route == "conda"
    assert "apt-get" not in machine.calls
    assert "--preset release --log-level" not in machine.calls


def test_another_route_starts_from_a_new_configuration_and_python(machine):
    machine.build()
    for route in ("conda", "debian"):
        machine.build(KERNELCAST_PACKAGES=route)
        assert machine.route == route
        assert "-m venv" in machine.calls
        assert "--preset release --log-level" in machine.calls


def test_the_environment_is_made_again_for_new_packages_or_a_new_place(machine):
    machine.build(KERNELCAST_PACKAGES="conda")
    file = machine.checkout / "environment.yml"
    file.write_text("# A comment\n" + file.read_text())
    machine.build()
    assert "env create" not in machine.calls
    file.write_text(file.read_text().replace("  - ninja\n", "  - ninja\n  - make\n"))
    machine.build()
    assert "env create" in machine.calls
    machine.checkout = machine.checkout.rename(machine.home / "moved")
    machine.build()
    assert "env create" in machine.calls


def test_forcing_debian_without_root_says_what_an_administrator_must_run(machine):
    machine.drop_root()
    said = machine.build(status=1, KERNELCAST_PACKAGES="debian")
    assert re.search(r"apt_install.sh .*llvm-22-dev", said)
    assert "KERNELCAST_PACKAGES=conda" in said
    machine.build()
    assert machine.route == "conda"


def test_an_unknown_route_is_refused(machine):
    assert "must be debian or conda" in machine.build(status=1, KERNELCAST_PACKAGES="rpm")


@pytest.mark.parametrize("name", ["mamba", "conda", "elsewhere"])
def test_the_users_own_conda_will_do(machine, name):
    machine.remove("micromamba")
    machine.add(name, CONDA)
    named = {"CONDA_EXE": str(machine.home / "bin" / name)} if name == "elsewhere" else {}
    machine.build(KERNELCAST_PACKAGES="conda", **named)
    assert f"/{name} env create" in machine.calls


def test_a_user_with_no_conda_is_told_how_to_get_one(machine):
    machine.remove("micromamba")
    assert "put micromamba on the PATH" in machine.build(status=1, KERNELCAST_PACKAGES="conda")


def test_an_environment_that_was_left_unfinished_is_made_again(machine):
    machine.add("micromamba", CONDA + "; exit 1")
    assert "could not install" in machine.build(status=1, KERNELCAST_PACKAGES="conda")
    machine.add("micromamba", CONDA)
    machine.build(KERNELCAST_PACKAGES="conda")
    assert "env create" in machine.calls


def test_sources_include_the_header_that_conda_forges_fmt_has_join_in():
    folders = [each.parent for each in ROOT.glob("*/CMakeLists.txt")]
    texts = {file: file.read_text() for folder in folders for file in folder.rglob("*.[ch]pp")}
    users = [file for file, text in texts.items() if "fmt::join" in text]
    assert users
    assert [file for file in users if "<fmt/ranges.h>" not in texts[file]] == []
