# Writes a manual page, with a section for each command.

function roff(words,    result, at, c) {
  for (at = 1; at <= length(words); at++) {
    c = substr(words, at, 1)
    result = result (c in glyph ? glyph[c] : c)
  }
  return "\\&" result
}

function write_items(p, wanted,    i, shown) {
  for (i = 1; i <= items[p]; i++) {
    if (kind[p, i] != wanted || (p > 0 && names[p, i] == "-h,--help")) continue
    shown = names[p, i]
    gsub(/,/, ", ", shown)
    print ".TP\n\\fB" roff(shown) "\\fR" (value[p, i] == "" ? "" : " \\fI" roff(value[p, i]) "\\fR")
    print roff(text[p, i] (variable[p, i] == "" ? "" : ". Default: " variable[p, i]))
  }
}

# Indented lines are examples or tables, and stay as they are.
function write_notes(p,    lines, count, n, verbatim) {
  count = split(notes[p], lines, "\n")
  print ".PP"
  for (n = 1; n <= count; n++) {
    if ((lines[n] ~ /^ /) != verbatim) print (verbatim = !verbatim) ? ".EX" : ".EE"
    if (p == 0 && lines[n] == "Examples:") continue
    print lines[n] == "" ? ".PP" : roff(lines[n])
  }
  if (verbatim) print ".EE"
}

END {
  glyph["\\"] = "\\e"; glyph["-"] = "\\-"; glyph["'"] = "\\(aq"; glyph["`"] = "\\(ga"
  glyph["~"] = "\\(ti"; glyph["^"] = "\\(ha"; glyph["\""] = "\\(dq"

  print ".nr HY 0\n.TH " toupper(program) " 1 \"\" \"Kernelcast " version "\" \"Kernelcast\"\n.nh\n.ad l"
  purpose = first_sentence(summary[0])
  sub(/\.$/, "", purpose)
  print ".SH NAME\n" program " \\- " tolower(substr(purpose, 1, 1)) substr(purpose, 2)
  print ".SH SYNOPSIS\n" roff(usage[0])
  print ".SH DESCRIPTION\n" roff(summary[0])
  print ".SH OPTIONS"
  write_items(0, "option")
  if (pages > 0) print ".SH COMMANDS"
  for (p = 1; p <= pages; p++) {
    print ".SS " roff(usage[p]) "\n" roff(summary[p])
    write_items(p, "argument")
    write_items(p, "option")
    write_notes(p)
  }
  print ".SH EXAMPLES"
  write_notes(0)
  print ".SH SEE ALSO"
  split("kernelcast kernelcast-scheduler kernelcast-worker", others, " ")
  for (n = 1; n in others; n++) if (others[n] != program) print ".BR " others[n] " (1),"
  print "and the manual in\n.IR share/doc/kernelcast ."
}
