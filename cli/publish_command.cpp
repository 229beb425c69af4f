// `kernelcast publish`: keeps a kernel on the cluster under a name.
#include <fmt/core.h>

#include "cli/cluster.hpp"
#include "cli/commands.hpp"
#include "cli/json_writer.hpp"
#include "cli/kernel.hpp"
#include "cli/output.hpp"
#include "wire/names.hpp"

namespace kernelcast::cli {

Exit publish_command(const Request& request) {
  if (request.name) wire::check_published_name(*request.name);
  const auto session = connect(request);
  const NamedKernel kernel(request);
  // Whoever uses the published name will rely on the parameters' names.
  kernel.require_names();
  const Definition& definition = kernel.definition();
  const std::string name = request.name.value_or(definition.name);
  session->registry().publish(definition, name);
  print(request.json ? fmt::format("{{\"kernel\": \"{}\", \"name\": {}}}\n", definition.id.hex(),
                                   json_string(name))
                     : definition.id.hex() + '\n');
  return Exit::done;
}

}  // namespace kernelcast::cli
