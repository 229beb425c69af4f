// What ends the help of the program, and of each command.
#pragma once

namespace kernelcast::cli {

constexpr const char* program_help = R"(Examples:
  kernelcast run norm.c --shapes 'x[n]' '[3,4]'
  kernelcast map model.c sweep.csv steps=1000 -o results.csv
  kernelcast status --cluster state/cluster.json
  kernelcast doctor

`kernelcast COMMAND --help` says more about each command.

Exit status: 0 done, 1 a task or compilation failed, 2 wrong use or input,
3 the cluster can't be reached.)";

constexpr const char* compile_help = R"(Examples:
  kernelcast compile stats.cpp --entry median
  kernelcast compile norm.c --shapes 'x[n]' -o norm.kernel)";

constexpr const char* run_help = R"(Examples:
  kernelcast run hypot.c 3 -4
  kernelcast run norm.c --shapes 'x[n]' '[3,4]'
  kernelcast run smooth.cpp signal.npy 5 -o smooth.npy
  kernelcast run price.c '{"spot": 100, "strike": 95}' --json
  kernelcast run shout.cpp -- --text-that-starts-with-a-dash

With no cluster named, an embedded one is started on this host.)";

constexpr const char* map_help = R"(Examples:
  kernelcast map model.c sweep.csv -o results.csv
  kernelcast map price.cpp book.csv curve=rates.npy rate=0.03 --timeout 5
  kernelcast map model.c sweep.csv --detach       # see `kernelcast jobs --help`

Columns are matched to parameters and struct fields by name. The output has the
table's columns, then the result's, then `error`. A row that fails stops no other.
With no cluster named, an embedded one is started on this host.)";

constexpr const char* jobs_help = R"(Examples:
  job=$(kernelcast map model.c sweep.csv --detach)
  kernelcast jobs
  kernelcast jobs fetch $job -o so-far.csv
  kernelcast jobs wait $job -o results.csv
  kernelcast jobs delete $job

`fetch` gives what `map` would have; a row that hasn't ended says so in `error`.
`cancel` keeps the finished rows. A job takes room until it is deleted.)";

constexpr const char* publish_help = R"(Examples:
  kernelcast publish norm.c --shapes 'x[n]'
  kernelcast run norm '[3,4]'

It prints the ID. Publishing under the same name again replaces the kernel.)";

constexpr const char* explain_help = R"(Examples:
  kernelcast explain
  kernelcast explain model.c -D FAST
  kernelcast explain norm --cluster state/cluster.json)";

constexpr const char* cache_help = R"(Examples:
  kernelcast cache
  kernelcast cache verify
  kernelcast cache prune --max-size 200M)";

constexpr const char* status_help = R"(Examples:
  kernelcast status
  kernelcast status --watch
  kernelcast status --watch --json > status.jsonl     # one object a line

LOAD is the share of a worker's slots that was in use: since it joined, or with
--watch in the last second. Rates are over the last 5 seconds.)";

constexpr const char* doctor_help = R"(Examples:
  kernelcast doctor
  kernelcast doctor --cluster state/cluster.json
  srun kernelcast doctor --json                       # as a worker's host sees it

Exit status: 0 nothing failed, 1 a check failed, 3 this host is sound but the
cluster can't be reached. A warning is no failure.)";

constexpr const char* trace_help = R"(Examples:
  kernelcast trace -o run.json                # what the scheduler remembers
  kernelcast trace -o run.json --seconds 60   # the next minute, or until Ctrl-C

Open the file at https://ui.perfetto.dev. Each worker is a process, and each slot
a thread. Tasks of under 1 ms that follow each other share a span.)";

constexpr const char* slurm_help = R"(Examples:
  kernelcast slurm start --workers 4 -- --partition=short --time=2:00:00 -c 16 --mem=32G
  kernelcast slurm start --max-workers 50 --idle-timeout 120 -- --account=lab -c 8
  kernelcast slurm list
  kernelcast slurm stop

Each worker is a job of one node, and what follows `--` goes to sbatch. `start`
leaves a keeper running, which replaces the jobs that end, until `stop` or the
end of the cluster. The nodes must see the cluster file and this installation.)";

constexpr const char* stop_help = R"(Examples:
  kernelcast stop
  kernelcast stop --cluster state/cluster.json)";

}  // namespace kernelcast::cli
