// Definitions from sources and bindings, without running the compiler for what it has seen before.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <kernelcast/source.hpp>

#include "kernel_registry/binding.hpp"
#include "kernel_registry/definition.hpp"
#include "kernel_registry/requirements.hpp"

namespace kernelcast {

/// Why the front end last ran on a source.
struct SourceHistory {
  std::int64_t when_s = 0;  ///< Since 1970.
  /// What differed from the time before, each such as "the header /a/b.h changed".
  std::vector<std::string> reasons;
  std::optional<KernelId> previous_id;
};

/// Safe to use from many threads, and from many processes on one cache.
class Definer {
 public:
  struct Outcome {
    Definition definition;
    bool ran_compiler = false;
    /// Every file that it was made from.
    std::vector<std::filesystem::path> inputs;
    std::optional<SourceHistory> history;  ///< Empty for a `.kernel` file.
  };

  /// Trouble with the folder is only a warning.
  explicit Definer(const std::filesystem::path& cache_dir);
  ~Definer();

  /// Takes any Source, compiled ones too. Throws as `CompilerClient::define` does.
  Definition define(const Source& source, const KernelOptions& options);
  /// The same, telling how it came about.
  Outcome trace(const Source& source, const KernelOptions& options);

  /// As `CompilerClient::define_rows`. Its front end has its own shortcut, so nothing is kept.
  Definition define_rows(const std::string& name, const Signature& signature,
                         std::vector<Bytes> modules, const Requirements& requirements);

  /// Throws as `CompilerClient::bind` does.
  Definition bind(const Definition& kernel, std::span<const Binding> bindings);

  /// Ends the compile helper. A later call that needs one starts another.
  void release_compiler();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace kernelcast
