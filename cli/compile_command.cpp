// `kernelcast compile`: prints a kernel's ID, and may save its definition and what it came from.
#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/json_writer.hpp"
#include "cli/kernel.hpp"
#include "cli/output.hpp"

namespace kernelcast::cli {
namespace {

/// A path as Make, Ninja and CMake read it in a rule.
std::string escaped(const std::filesystem::path& path) {
  std::string text;
  std::size_t backslashes = 0;
  for (const char letter : path.native()) {
    if (letter == '\n' || letter == '\r' || letter == '\t') {
      throw ArgumentError(
          fmt::format("--depfile can't name {:?}, as it holds a line break or a tab; rename it",
                      path.native()));
    }
    // Backslashes are themselves, except just before a space.
    if (letter == ' ') text.append(backslashes + 1, '\\');
    if (letter == '#') text += '\\';
    if (letter == '$') text += '$';
    text += letter;
    backslashes = letter == '\\' ? backslashes + 1 : 0;
  }
  return text;
}

std::string make_rule(const std::filesystem::path& target,
                      const std::vector<std::filesystem::path>& inputs) {
  std::string rule = escaped(target) + ':';
  for (const auto& input : inputs) rule += " \\\n  " + escaped(input);
  return rule + '\n';
}

}  // namespace

Exit compile_command(const Request& request) {
  std::optional<OutputFile> file;
  if (request.output) {
    if (ending_of(*request.output) != ".kernel") {
      throw ArgumentError(
          fmt::format("can't write {}: its name must end in .kernel", *request.output));
    }
    file.emplace(*request.output);
  }
  std::optional<OutputFile> depfile;
  if (request.depfile) depfile.emplace(*request.depfile);
  const NamedKernel kernel(request);
  const Definition& definition = kernel.definition();
  // First, so that a build never finds a new kernel beside an old list.
  if (depfile) depfile->write(make_rule(request.output.value(), kernel.inputs()));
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
