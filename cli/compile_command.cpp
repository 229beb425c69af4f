// `kernelcast compile`: prints a kernel's ID, and may save its definition.
#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/json_writer.hpp"
#include "cli/kernel.hpp"
#include "cli/output.hpp"

namespace kernelcast::cli {

Exit compile_command(const Request& request) {
  std::optional<OutputFile> file;
  if (request.output) {
    if (ending_of(*request.output) != ".kernel") {
      throw ArgumentError(
          fmt::format("can't write {}: its name must end in .kernel", *request.output));
    }
    file.emplace(*request.output);
  }
  const NamedKernel kernel(request);
  const Definition& definition = kernel.definition();
  if (file) file->write(text_of(encode_kernel_file(definition).span()));

  if (request.json) {
    print(fmt::format("{{\"kernel\": \"{}\", \"name\": {}, \"signature\": {}}}\n",
                      definition.id.hex(), json_string(definition.name),
                      json_string(describe(definition.signature))));
  } else {
    print(definition.id.hex() + '\n');
  }
  return Exit::done;
}

}  // namespace kernelcast::cli
