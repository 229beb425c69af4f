// What ends the help of `kernelcast slurm`.
#pragma once

namespace kernelcast::cli {

constexpr const char* slurm_help = R"(Examples:
  kernelcast slurm start --workers 4 -- --partition=short --time=2:00:00 -c 16 --mem=32G
  kernelcast slurm start --max-workers 50 --idle-timeout 120 -- --account=lab -c 8
  kernelcast slurm list
  kernelcast slurm stop

Each worker is a job of one node, and what follows `--` goes to sbatch. `start`
leaves a keeper running, which replaces the jobs that end, until `stop` or the
end of the cluster. The nodes must see the cluster file and this installation.)";

}  // namespace kernelcast::cli
