# Reads what --help prints, for the writers beside this file. Page 0 is the program's own help, and
# "=== COMMAND" starts the next. For each page p up to `pages`:
#
#   command[p], summary[p], usage[p]
#   notes[p]                  the lines after the lists, as they are
#   items[p]                  how many entries its lists have, and for each entry i from 1:
#   kind[p, i]                "argument", "option" or "command"
#   names[p, i]               such as "-h,--help"
#   value[p, i], text[p, i]   such as "FILE", and what it means
#   variable[p, i]            the environment variable that stands in for it, if any

BEGIN {
  pages = 0
  marks = "REQUIRED|[.][.][.]|[(]Env:[A-Z_]+[)]"
}

function trim(words) {
  gsub(/^ +| +$/, "", words)
  return words
}

# `words` with each character that is in `special` between `before` and `after`.
function escaped(words, special, before, after,    result, at, c) {
  for (at = 1; at <= length(words); at++) {
    c = substr(words, at, 1)
    result = result (index(special, c) ? before c after : c)
  }
  return result
}

function first_sentence(words) {
  sub(/[.;] .*/, "", words)
  return words
}

# The words of an entry whose text starts like "list (the default), wait or fetch"; else nothing.
function choices(p, i,    words) {
  words = first_sentence(text[p, i])
  gsub(/ \([^)]*\)/, "", words)
  if (words !~ /^[a-z]+(, [a-z]+)* or [a-z]+$/) return ""
  gsub(/,| or/, "", words)
  return words
}

# What completes the value of an option: "folder", "file", "nothing", or its choices.
function completion(p, i) {
  if (value[p, i] ~ /^DIR/) return "folder"
  if (value[p, i] ~ /FILE|OUT|KERNEL|LIBRARY/) return "file"
  return choices(p, i) == "" ? "nothing" : choices(p, i)
}

# What a command's first argument may be, if it has choices.
function actions(p) { return kind[p, 1] == "argument" ? choices(p, 1) : "" }

function add_item(line,    i, head) {
  i = ++items[pages]
  # The text starts in column 31, unless the names reach that far; then it has the next line.
  head = line
  if (substr(line, 30, 1) == " " && substr(line, 30) !~ "^( (" marks "|[A-Z][a-z]+:|-[-a-z]+))+$") {
    head = substr(line, 1, 30)
    text[pages, i] = trim(substr(line, 31))
  }
  if (match(head, /Env:[A-Z_]+/)) variable[pages, i] = substr(head, RSTART + 4, RLENGTH - 4)
  gsub(" (" marks ")", "", head)
  sub(/ (Needs|Excludes):.*/, "", head)
  head = trim(head)
  names[pages, i] = head
  sub(/ .*/, "", names[pages, i])
  value[pages, i] = trim(substr(head, length(names[pages, i]) + 1))
  kind[pages, i] = head ~ /^-/ ? "option" : list == "Commands:" ? "command" : "argument"
}

/^=== / { command[++pages] = $2; list = ""; next }
/^Usage: / && usage[pages] == "" { usage[pages] = substr($0, 8); next }
usage[pages] == "" { summary[pages] = trim(summary[pages] " " $0); next }
notes[pages] != "" { notes[pages] = notes[pages] "\n" $0; next }
/^$/ { list = ""; next }
/^[A-Z][A-Za-z ]*:$/ && $0 != "Examples:" { list = $0; next }
list == "" { notes[pages] = $0; next }
/^  [^ ]/ { add_item($0); next }
{ text[pages, items[pages]] = trim(text[pages, items[pages]] " " trim($0)) }
