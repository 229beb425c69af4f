// `kernelcast status`: a cluster's workers, kernels and tasks.
#include "cli/cluster.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/status_report.hpp"

namespace kernelcast::cli {

Exit status_command(const Request& request) {
  const Status status = connect(request)->status();
  print(request.json ? status_json(status) : status_text(status));
  return Exit::done;
}

}  // namespace kernelcast::cli
