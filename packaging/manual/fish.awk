# Writes a completion for fish.

function quoted(words) { return "'" escaped(words, "'\\", "\\", "") "'" }

function argument(wanted) {
  if (wanted == "folder") return " -x -a '(__fish_complete_directories)'"
  return wanted == "file" ? " -r -F" : wanted == "nothing" ? " -x" : " -x -a " quoted(wanted)
}

function write_page(p, start,    i, flags) {
  for (i = 1; i <= items[p]; i++) {
    if (kind[p, i] == "argument") continue
    flags = "," names[p, i]
    gsub(/,--/, " -l ", flags)
    gsub(/,-/, " -s ", flags)
    if (kind[p, i] == "command") flags = " -a " names[p, i]
    if (value[p, i] != "") flags = flags argument(completion(p, i))
    print start flags " -d " quoted(first_sentence(text[p, i]))
  }
  if (actions(p) != "") print start " -f -a " quoted(actions(p))
}

END {
  print "# Completes " program ". Made from its --help."
  for (p = 1; p <= pages; p++) commands = commands " " command[p]
  start = "complete -c " program
  if (pages > 0) start = start " -n 'not __fish_seen_subcommand_from" commands "'"
  print start " -f"
  write_page(0, start)
  for (p = 1; p <= pages; p++) {
    write_page(p, "complete -c " program " -n '__fish_seen_subcommand_from " command[p] "'")
  }
}
