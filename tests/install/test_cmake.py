"""`cmake --install` and `find_package`, and what a project that includes ours gets."""

import json
import re
import shutil
from itertools import pairwise

import pytest
from outside import (
    BUILD,
    CHECKOUT,
    CMAKE,
    USER_OUTPUT,
    USER_PROJECT,
    attempt,
    bare,
    files_in,
    outside,
    run,
    user_project,
)


def library_of(prefix):
    return next(prefix.glob("lib*/**/libkernelcast.so"))


def functions_in(*nm_arguments):
    """The names of our functions that are defined there, without their parameters."""
    listing = run("nm", "--demangle", "--defined-only", *nm_arguments)
    return set(re.findall(r" T kernelcast::(?:detail::)?([^(\[\n]+)", listing))


def test_a_project_finds_a_moved_installation_and_runs_kernels(prefix, tmp_path):
    project = user_project(tmp_path / "user", "find_package(kernelcast 0.1 REQUIRED)")
    build = project / "build"
    run(*outside(), CMAKE, "-S", project, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}")
    commands = run(*outside(), CMAKE, "--build", build, "--verbose")
    assert not re.search(r"zmq|fmt|spdlog|sodium|xxhash", commands)
    assert run(*outside(), *bare(), build / "app") == USER_OUTPUT


@pytest.mark.parametrize(("version", "found"), [("0.1", True), ("0.0", False), ("1.0", False)])
def test_find_package_takes_only_the_same_minor_version(prefix, tmp_path, version, found):
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.25)\nproject(user C)\n"
        f"find_package(kernelcast {version} REQUIRED PATHS [[{prefix}]] NO_DEFAULT_PATH)"
    )
    done = attempt(CMAKE, "-S", tmp_path, "-B", tmp_path / "build")
    assert (done.returncode == 0) == found, done.stderr
    assert found or "compatible" in done.stderr


def test_the_command_runs_a_kernel_through_a_link_to_it(prefix, tmp_path):
    (tmp_path / "kc").symlink_to(prefix / "bin/kernelcast")
    source = shutil.copy(USER_PROJECT / "norm.c", tmp_path)
    printed = run(*outside(), *bare(), tmp_path / "kc", "run", source, "--shapes=x[n]", "[3,4]")
    assert float(printed) == 5


def test_an_installed_program_never_looks_in_the_build_folder(prefix, tmp_path):
    command = shutil.copy(prefix / "bin/kernelcast", tmp_path)
    done = attempt(*bare(), command, "compile", USER_PROJECT / "norm.c", "--shapes=x[n]")
    assert done.returncode != 0
    assert f"can't find kernelcast-compiler in {tmp_path} or on PATH" in done.stderr


def test_no_installed_file_names_the_build_folder(prefix):
    names = files_in(prefix)
    assert "bin/kernelcast-runner" in names
    for name in names:
        content = (prefix / name).read_bytes()
        # Debugging information may name the folder, but nothing runs from there.
        place = BUILD / "bin" if content.startswith(b"\x7fELF") else BUILD
        assert bytes(place) not in content, name


def test_only_the_public_headers_are_installed(prefix):
    public = set().union(*map(files_in, CHECKOUT.glob("[a-z]*/include")))
    assert "kernelcast/kernelcast.hpp" in public
    assert files_in(prefix / "include") == public


def test_the_library_exports_what_the_headers_declare_and_no_more(prefix):
    headers = "\n".join(path.read_text() for path in (prefix / "include").rglob("*.hpp"))
    classes = set(re.findall(r"^(?:class|struct) (\w+)[^;\n]*\{", headers, re.MULTILINE))
    free = set(re.findall(r"^[^\s/#].*?(\w+)\([^{;]*\);", headers, re.MULTILINE))
    defined = functions_in(BUILD / "client/libkernelcast_client.a")
    declared = {name for name in defined if name in free or name.rpartition("::")[0] in classes}
    assert {"Client::connect", "submit"} <= declared
    assert functions_in("--dynamic", library_of(prefix)) == declared

    exported = run("nm", "--demangle", "--defined-only", "--dynamic", library_of(prefix))
    ours = re.compile(r"\w+ \w (typeinfo (name )?for )?kernelcast::")
    assert [line for line in exported.splitlines() if not ours.match(line)] == []


def test_including_it_leaves_the_users_build_and_installation_alone(tmp_path):
    project = user_project(tmp_path / "user", f"add_subdirectory([[{CHECKOUT}]] kernelcast)")
    build = project / "build"
    run(
        CMAKE,
        "-S",
        project,
        "-B",
        build,
        "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
        "-DCMAKE_CXX_FLAGS=",
    )
    compiled = json.loads((build / "compile_commands.json").read_text())
    flags = {entry["file"]: entry["command"].split() for entry in compiled}

    own = flags.pop(str(project / "main.cpp"))
    assert not [flag for flag in own if flag.startswith(("-O", "-D"))]
    assert [flag for flag in own if flag.startswith("-I")] == [f"-I{build}/app.kernels"]
    folders = {folder for flag, folder in pairwise(own) if flag == "-isystem"}
    assert folders == set(map(str, CHECKOUT.glob("[a-z]*/include")))
    assert "CMAKE_BUILD_TYPE:STRING=\n" in (build / "CMakeCache.txt").read_text()

    assert all("-O2" in each for each in flags.values())
    assert not [file for file in flags if file.startswith(str(CHECKOUT / "tests"))]
    run(CMAKE, "--install", build / "kernelcast", "--prefix", tmp_path / "prefix")
    assert not (tmp_path / "prefix").exists()
    assert not (build / "CPackConfig.cmake").exists()


def test_a_build_without_llvm_22_says_how_to_get_it(tmp_path):
    config = tmp_path / "llvm-config"
    configure = [CMAKE, "-S", CHECKOUT, "-B", tmp_path / "build", "-DKERNELCAST_DEVELOPER=OFF"]
    for version, problem in [
        (None, "there is no llvm-config"),
        ("14.0.6", "is 14.0.6"),
        ("22.1.0", "has no liblldELF"),
    ]:
        if version:
            config.write_text(f"#!/bin/sh\nprintf '%s\\n' {version} /none /none /none\n")
            config.chmod(0o755)
        done = attempt(*configure, f"-DKERNELCAST_LLVM_CONFIG={config}")
        said = " ".join(done.stderr.split())
        assert done.returncode != 0
        for words in ["needs LLVM 22", problem, "apt install", "environment.yml"]:
            assert words in said
