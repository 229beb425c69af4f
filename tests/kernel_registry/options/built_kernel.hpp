// Builds a kernel with options and calls it in this process, for kernels from a double to a double.
#pragma once

#include <cstring>
#include <string>

#include "kernel_registry/compiler_client.hpp"
#include "kernel_registry/loader.hpp"

namespace kernelcast::testing {

inline Bytes body_of(const std::string& code, const KernelOptions& options,
                     Language language = Language::c) {
  return CompilerClient().define(Source::text(code, language), options).packed.body;
}

inline Bytes build(const Bytes& body, const std::string& cpu = {}) {
  return CompilerClient().build(body, cpu);
}

class BuiltKernel {
 public:
  explicit BuiltKernel(const Bytes& shared_object) : loaded_(file_of(shared_object)) {}
  BuiltKernel(const std::string& code, const KernelOptions& options,
              Language language = Language::c)
      : BuiltKernel(build(body_of(code, options, language))) {}

  LoadedKernel& loaded() { return loaded_; }

  /// Throws the call's failure.
  double operator()(double argument) {
    const ValueView view{reinterpret_cast<const std::byte*>(&argument), nullptr};
    Buffer results;
    const CallOutcome outcome = caller_.call_unpacked({&view, 1}, results);
    if (outcome.failure) throw_failure(*outcome.failure);
    double result = 0;
    std::memcpy(&result, results.data(), sizeof result);
    return result;
  }

 private:
  static Descriptor file_of(const Bytes& content) {
    Descriptor file = memory_file("kernel");
    write_all(file.get(), content.span(), "the kernel");
    return file;
  }

  LoadedKernel loaded_;
  Caller caller_{loaded_, 1024};
};

}  // namespace kernelcast::testing
