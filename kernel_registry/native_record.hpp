// The content of a `.native` entry: a shared object, and how it came to be compiled.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "kernel_registry/build_facts.hpp"
#include "kernel_registry/cache_files.hpp"

namespace kernelcast {

struct NativeRecord {
  KernelId id;
  std::int64_t compiled_s = 0;  ///< Since 1970.
  std::string level;            ///< Empty for the compiling host's own CPU.
  std::string reason;
  std::map<std::string, std::string> options;  ///< As the definition has them.
  BuildFacts facts;                            ///< Never empty.
  Bytes code;

  [[nodiscard]] Buffer pack() const;
  /// Throws FormatError.
  static NativeRecord unpack(const Bytes& content);

  /// Empty unless `name` is a sound `.native` entry. Doesn't count as a use of it.
  static std::optional<NativeRecord> peek(const CacheFiles& files, const std::string& name);

  /// Hosts that differ and share the folder each have their own entry for a kernel.
  static std::string entry_name(const KernelId& id, const Digest& key);
};

}  // namespace kernelcast
