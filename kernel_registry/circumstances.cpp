#include "kernel_registry/circumstances.hpp"

#include <cstdlib>

#include "kernel_registry/blocks.hpp"
#include "kernel_registry/observations.hpp"

namespace kernelcast {

using namespace blocks;
using Kind = Circumstance::Kind;

Circumstances circumstances_of_helper(const std::string& program) {
  Circumstances all{{Kind::compiler, "compiler", {build_stamp(program)}}};
  // The last decides which LLVM is loaded.
  for (const char* name : {"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LD_LIBRARY_PATH"}) {
    const char* value = std::getenv(name);
    if (value != nullptr && *value != '\0') all.push_back({Kind::variable, name, {value}});
  }
  return all;
}

void add_circumstances(Circumstances& all, const compiler_protocol::DefineRequest& request) {
  // Unpacked whole, so that a new member doesn't compile until it has its place here.
  const auto& [folder, sources, entry, shapes, setup, defines, include_dirs, required] = request;
  const auto& [libraries, fast_math, openmp, debug, min_cpu] = required;

  for (const auto& [file, code, language] : sources) {
    all.push_back(
        {Kind::source, file, {answer_for_content(bytes_of(code)), {static_cast<char>(language)}}});
  }
  const auto add_list = [&](const char* name, const std::vector<std::string>& values) {
    if (!values.empty()) all.push_back({Kind::option, name, values});
  };
  const auto add = [&](const char* name, const std::string& value) {
    if (!value.empty()) add_list(name, {value});
  };
  add("entry", entry);
  add("shapes", shapes);
  add("setup", setup);
  add_list("defines", defines);
  add_list("include_dirs", include_dirs);
  add_list("libraries", libraries);
  add("fast_math", fast_math ? "true" : "");
  add("openmp", openmp ? "true" : "");
  add("debug", debug ? "true" : "");
  add("min_cpu", min_cpu);
  // Otherwise the folder counts only through the files that relative paths lead to.
  if (debug) all.push_back({Kind::folder, "folder", {folder}});
}

void pack_circumstances(ByteSink& sink, const Circumstances& all) {
  sink.put<std::uint64_t>(all.size());
  for (const auto& [kind, name, values] : all) {
    sink.put(kind);
    put_text(sink, name);
    put_texts(sink, values);
  }
}

Circumstances unpack_circumstances(ByteReader& reader) {
  Circumstances all;
  for (auto left = reader.get<std::uint64_t>(); left > 0; --left) {
    all.push_back({reader.get<Kind>(), take_text(reader), take_texts(reader)});
  }
  return all;
}

}  // namespace kernelcast
