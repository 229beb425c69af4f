// `kernelcast stop`: ends a cluster's scheduler and workers.
#include "cli/cluster.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"

namespace kernelcast::cli {

Exit stop_command(const Request& request) {
  connect(request)->stop_cluster();
  if (request.json) {
    print("{\"stopped\": true}\n");
  } else {
    say("stopped the cluster");
  }
  return Exit::done;
}

}  // namespace kernelcast::cli
