// Defines kernels, binds them by name and calls them in this process.
#pragma once

#include <algorithm>
#include <functional>
#include <utility>

#include <catch2/catch.hpp>

#include "../called_kernel.hpp"
#include "../defining.hpp"

namespace kernelcast::testing {

using Catch::Contains;

class Workbench : public Defining {
 public:
  using Named = std::pair<std::string, std::variant<Value, Definition>>;

  Definition ir(const std::string& code, const KernelOptions& options = {}) {
    return compiler.define(Source::text(code, Language::llvm), options);
  }

  Definition bind(const Definition& kernel, const std::vector<Named>& arguments) {
    const auto& parameters = kernel.signature.parameters;
    std::vector<Binding> bindings;
    for (const auto& [name, to] : arguments) {
      const auto slot = std::ranges::find(parameters, name, &Parameter::name) - parameters.begin();
      bindings.push_back({static_cast<std::uint32_t>(slot), to});
    }
    return compiler.bind(kernel, bindings);
  }

  std::string refusal(const Definition& kernel, const std::vector<Named>& arguments) {
    return error_from([&] { bind(kernel, arguments); });
  }

  LoadedKernel load(const Definition& kernel, abi::AssertionHook on_assertion = nullptr) {
    Descriptor code = memory_file("kernel");
    write_all(code.get(), compiler.build(kernel.packed.body, "").span(), "the kernel");
    return LoadedKernel(std::move(code), on_assertion);
  }

  /// Loads the kernel afresh, and returns the results of the last of so many calls.
  Values call(const Definition& kernel, const Values& arguments = {}, int times = 1) {
    const LoadedKernel loaded = load(kernel);
    Caller caller(loaded, std::size_t{1} << 30);
    const std::vector<Port> inputs = inputs_of(kernel.signature);
    REQUIRE(arguments.size() == inputs.size());
    Buffer packed;
    for (std::size_t input = 0; input < inputs.size(); ++input) {
      pack_value(packed, 0, inputs[input].type, arguments[input].view());
    }
    Values values;
    for (; times > 0; --times) {
      Buffer results;
      if (const auto failure = caller.call(packed.span(), results).failure) throw_failure(*failure);
      ByteReader reader(results.span());
      values.clear();
      for (const Port& port : results_of(kernel.signature)) {
        values.push_back(Value::copy_of(port.type, unpack_value(reader, port.type)));
      }
    }
    return values;
  }

  template <class T = double>
  T result(const Definition& kernel, const Values& arguments = {}, int times = 1) {
    return as<T>(call(kernel, arguments, times).at(0));
  }
};

using Doubles = std::vector<double>;

}  // namespace kernelcast::testing
