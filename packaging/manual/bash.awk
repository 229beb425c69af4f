# Writes a completion for Bash, which needs no other package.

function write_page(p,    i, options, words, pattern, wanted) {
  print "    '" command[p] "')\n      case $previous in"
  for (i = 1; i <= items[p]; i++) {
    if (kind[p, i] == "command") words = words " " names[p, i]
    if (kind[p, i] != "option") continue
    options = options " " names[p, i]
    if (value[p, i] == "") continue
    pattern = names[p, i]
    gsub(/,/, " | ", pattern)
    wanted = completion(p, i)
    print "        " pattern ") wanted='" wanted "' ;;"
  }
  gsub(/,/, " ", options)
  print "      esac\n      options='" trim(options) "' words='" trim(words actions(p)) "' ;;"
}

END {
  name = "_" program
  gsub(/-/, "_", name)
  for (p = 1; p <= pages; p++) commands = commands " " command[p]
  print "# Completes " program ". Made from its --help."
  print name "() {"
  print "  local current=$2 previous=$3 command= wanted= options words word"
  print "  # Bash splits --option=value at the sign."
  print "  [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}"
  print "  for word in \"${COMP_WORDS[@]:1:COMP_CWORD-1}\"; do"
  print "    [[ -n $command || '" commands " ' != *\" $word \"* ]] || command=$word"
  print "  done\n  case $command in"
  for (p = 0; p <= pages; p++) write_page(p)
  print "  esac"
  print "  if [[ -z $wanted && $current == -* ]]; then wanted=$options"
  print "  elif [[ -z $wanted && -n $words && ( -z $command || $previous == \"$command\" ) ]]; then"
  print "    wanted=$words\n  fi"
  print "  COMPREPLY=()\n  case $wanted in"
  print "    nothing) ;;"
  print "    folder) compopt -o dirnames 2>/dev/null ;;"
  print "    file | '') compopt -o default 2>/dev/null ;;"
  print "    *) mapfile -t COMPREPLY < <(compgen -W \"$wanted\" -- \"$current\") ;;"
  print "  esac\n}\ncomplete -F " name " " program
}
