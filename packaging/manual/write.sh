#!/bin/sh
# write.sh PROGRAM MAN BASH ZSH FISH: writes a program's manual page and completions from its --help.
set -eu
here=$(dirname "$0")
program=$1
shift

# The program's help, then each command's after a line that names it.
help=$("$program" --help)
for command in $(printf '%s\n' "$help" | awk -f "$here/read_help.awk" -f "$here/commands.awk"); do
  help="$help
=== $command
$("$program" "$command" --help)"
done

version=$("$program" --version)
for form in man bash zsh fish; do
  printf '%s\n' "$help" | awk -v program="${program##*/}" -v version="${version##* }" \
    -f "$here/read_help.awk" -f "$here/$form.awk" >"$1.new"
  mv "$1.new" "$1"
  shift
done
