"""--version and --help, of every program and every command."""

import re
import shlex

from command_rig import HELPERS


def commands_of(desk):
    listing = desk.kernelcast("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    return re.findall(r"^  (\w+)", listing, re.MULTILINE)


def test_every_program_and_command_has_a_version_and_examples_of_flags_that_it_has(desk):
    commands = commands_of(desk)
    assert {"run", "status", "doctor", "trace", "slurm", "stop"} <= set(commands)
    version = desk.kernelcast("--version").stdout.split()[1]
    assert re.fullmatch(r"\d+\.\d+\.\d+", version)
    everything = [[name] for name in ("kernelcast", *HELPERS)]
    for words in everything + [["kernelcast", command] for command in commands]:
        shown = desk.run(*words, "--version")
        assert (shown.returncode, shown.stdout.split()[:2]) == (0, [words[0], version])
        shown = desk.run(*words, "--help")
        assert (shown.returncode, shown.stderr) == (0, ""), words
        assert desk.run(*words, "-h").stdout == shown.stdout
        usage, examples = shown.stdout.split("Examples:\n")
        own = [line for line in examples.split("\n\n")[0].splitlines() if " ".join(words) in line]
        assert own, words
        for line in own if words != ["kernelcast"] else []:
            given = shlex.split(line.split(" -- ")[0], comments=True)
            for flag in (word.split("=")[0].rstrip(")") for word in given if word[:2] == "--"):
                assert flag in usage, line


def test_commands_show_times_in_the_local_zone(desk):
    source = desk.write("one.c", "int one(void) { return 1; }")
    assert desk.kernelcast("run", source).stdout == "1\n"

    def times(zone, *words):
        return set(re.findall(r"\d{4}-\S+ \d\d:\d\d:\d\d", desk.kernelcast(*words, TZ=zone).stdout))

    for words in (["cache"], ["explain", source]):
        assert times("UTC", *words)
        assert not times("UTC", *words) & times("EAST-9", *words)
