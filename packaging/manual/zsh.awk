# Writes a completion for Zsh.

function quoted(words) { return "'" escaped(words, "'", "'\\", "'") "'" }

function action(wanted) {
  if (wanted == "folder") return "_files -/"
  return wanted == "file" ? "_files" : wanted == "nothing" ? " " : "(" wanted ")"
}

function write_options(p,    i, n, count, each, rest) {
  for (i = 1; i <= items[p]; i++) {
    if (kind[p, i] != "option") continue
    rest = "[" escaped(first_sentence(text[p, i]), "[]:\\", "\\", "") "]"
    if (value[p, i] != "") rest = rest ":" escaped(value[p, i], ":", "\\", "") ":" action(completion(p, i))
    count = split(names[p, i], each, ",")
    for (n = 1; n <= count; n++) {
      print "  " quoted("*" each[n] (value[p, i] == "" ? "" : each[n] ~ /^--/ ? "=" : "+") rest) " \\"
    }
  }
}

END {
  print "#compdef " program "\n# Made from its --help."
  print "local context state state_descr line\nlocal -A opt_args\n_arguments \\"
  write_options(0)
  if (pages == 0) {
    print "  && return"
    exit
  }
  print "  '1:command:->command' '*::argument:->argument' && return"
  print "if [[ $state == command ]]; then\n  local -a known=("
  for (p = 1; p <= pages; p++) print "    " quoted(command[p] ":" first_sentence(summary[p]))
  print "  )\n  _describe command known\n  return\nfi\ncase $words[1] in"
  for (p = 1; p <= pages; p++) {
    print command[p] ") _arguments -S \\"
    write_options(p)
    print "  " (actions(p) == "" ? "" : "'1:action:(" actions(p) ")' ") "'*:file:_files' ;;"
  }
  print "esac"
}
