// Defines kernels from text or files, binds them by name and loads them.
#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <catch2/catch.hpp>

#include "../called_kernel.hpp"
#include "../defining.hpp"
#include "harness/programs.hpp"
#include "support/files.hpp"

namespace kernelcast::testing {

using Catch::Contains;

struct File {
  std::string name;
  std::string code;
};

struct Fixed {
  std::string name;
  std::variant<Value, Definition> to;
};

class Making : public Defining {
 public:
  Definition files(const std::vector<File>& sources, const KernelOptions& options = {}) {
    std::vector<std::filesystem::path> paths;
    paths.reserve(sources.size());
    for (const auto& [name, code] : sources) paths.push_back(write(name, code));
    return compiler.define(Source::files(paths), options);
  }

  std::filesystem::path write(const std::string& name, const std::string& code) {
    std::filesystem::create_directories((folder.path() / name).parent_path());
    return write_file(folder.path() / name, code);
  }

  CalledKernel bound(const Definition& kernel, std::vector<Fixed> arguments) {
    const std::vector<Port> ports = unbound_of(kernel.signature);
    std::vector<Binding> bindings;
    for (auto& [name, to] : arguments) {
      const auto port = std::ranges::find(ports, name, &Port::name);
      REQUIRE(port != ports.end());
      if (auto* value = std::get_if<Value>(&to)) value->element = port->type.element;
      bindings.push_back({port->slot, std::move(to)});
    }
    return CalledKernel(compiler.bind(kernel, bindings));
  }

  TemporaryFolder folder;
};

/// The result of a kernel that takes an int and returns one.
inline int int_from(const Definition& kernel, int argument) {
  return as<int>(CalledKernel(kernel)({one(argument)}));
}

}  // namespace kernelcast::testing
