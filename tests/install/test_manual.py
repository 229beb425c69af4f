"""The installed manual pages and completions, against what --help prints."""

import re

import pytest
from outside import COMMANDS, attempt, run

# Headings, and the marks that follow an option's name.
LAYOUT = re.compile(
    r"^Usage:|^[A-Z][\w ]*:$| REQUIRED| \.\.\.(?=\s)| \(Env:\w+\)| (Needs|Excludes):( -\S+)+",
    re.MULTILINE,
)


def help_pages(prefix, program):
    """The words that lead to each --help, and what it prints."""
    top = run(prefix / "bin" / program, "--help")
    listed = re.search(r"^Commands:\n((?:  .*\n)+)", top, re.MULTILINE)
    commands = re.findall(r"^  (\w+)", listed[1], re.MULTILINE) if listed else []
    assert ("run" in commands) == (program == "kernelcast")
    yield [program], top
    for command in commands:
        yield [program, command], run(prefix / "bin" / program, command, "--help")


def long_options(text):
    return set(re.findall(r"^  (?:-\w,)?(--[\w-]+)", text, re.MULTILINE))


def bash_offers(prefix, words):
    script = """source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        read -r _ _ function _ < <(complete -p "$1")
        "$function" "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; printf '%s\\n' "${COMPREPLY[@]}"
    """
    file = prefix / "share/bash-completion/completions" / words[0]
    return set(run("bash", "-c", script, file, *words).split())


def fish_offers(prefix, words):
    file = prefix / f"share/fish/vendor_completions.d/{words[0]}.fish"
    script = "source $argv[1]; complete --do-complete $argv[2]"
    path = {"PATH": f"{prefix}/bin:/usr/bin:/bin", "HOME": prefix.parent}
    lines = run("fish", "--no-config", "-c", script, file, " ".join(words), env=path)
    return {line.split("\t")[0] for line in lines.splitlines()}


def zsh_offers(prefix, words):
    # Zsh completes only in a terminal. There, each word that would be offered is printed instead.
    setup = r"""fpath=("$FUNCTIONS" $fpath); autoload compinit; compinit -u -D
        compadd() {
          if [[ ${@[1,(i)(-|--)]} == *-[OAD]\ * ]]; then builtin compadd "$@"; return; fi
          local -a found; builtin compadd -O found "$@"; print -rl -- '' offer:$^found
        }
        finish() { zle complete-word; print '\nfini''shed'; exit }
        zle -N finish; bindkey '^I' finish; print 'rea''dy'
    """
    script = r"""zmodload zsh/zpty; zpty shell zsh -f -i
        zpty -w shell 'eval $SETUP'; zpty -r shell seen '*ready*'
        zpty -w -n shell "$1"$'\t'; zpty -r shell seen '*finished*'; print -r -- $seen
    """
    variables = {"SETUP": setup, "FUNCTIONS": prefix / "share/zsh/site-functions", "TERM": "vt100"}
    seen = run("zsh", "-fc", script, "zsh", " ".join(words), env=variables, timeout=120)
    return set(re.findall(r"^offer:(\S+)", seen, re.MULTILINE))


@pytest.mark.parametrize("program", COMMANDS)
def test_a_manual_page_has_every_line_of_help(prefix, program):
    variables = {"MANPATH": prefix / "share/man", "MANWIDTH": 200, "LC_ALL": "C.UTF-8"}
    page = attempt("man", "--warnings", program, env=variables)
    assert (page.returncode, page.stderr) == (0, "")
    shown = "".join(page.stdout.split())
    for _, text in help_pages(prefix, program):
        text = LAYOUT.sub("", text)
        for part in re.split(r"\n|  +", text):
            assert "".join(part.split()) in shown
    assert run("lexgrog", prefix / f"share/man/man1/{program}.1").count(f"{program} - ") == 1


@pytest.mark.parametrize("offers", [bash_offers, zsh_offers, fish_offers])
class TestCompletion:
    def test_offers_each_commands_own_options(self, prefix, offers):
        for program in COMMANDS:
            for words, text in help_pages(prefix, program):
                assert offers(prefix, [*words, "--"]) == long_options(text), words

    def test_offers_commands_actions_and_choices(self, prefix, offers):
        assert offers(prefix, ["kernelcast", "st"]) == {"status", "stop"}
        assert "publish" in offers(prefix, ["kernelcast", "--cluster", "file", "pu"])
        assert {"list", "wait", "fetch"} <= offers(prefix, ["kernelcast", "jobs", ""])
        assert offers(prefix, ["kernelcast-worker", "--log-format", ""]) == {"text", "json"}
