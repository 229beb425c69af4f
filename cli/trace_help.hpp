// What ends the help of `kernelcast trace`.
#pragma once

namespace kernelcast::cli {

constexpr const char* trace_help = R"(Examples:
  kernelcast trace -o run.json                # what the scheduler remembers
  kernelcast trace -o run.json --seconds 60   # the next minute, or until Ctrl-C

Open the file at https://ui.perfetto.dev. Each worker is a process, and each slot
a thread. Tasks of under 1 ms that follow each other share a span.)";

}  // namespace kernelcast::cli
