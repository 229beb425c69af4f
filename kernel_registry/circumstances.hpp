// All that decides a run of the front end and is known before it runs, under names for people.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "kernel_registry/compiler_protocol.hpp"
#include "support/hash.hpp"

namespace kernelcast {

struct Circumstance {
  enum class Kind : std::uint8_t { compiler, variable, source, option, folder };

  Kind kind = Kind::option;
  std::string name;
  std::vector<std::string> values;  ///< Empty for what is not set.

  bool operator==(const Circumstance&) const = default;
};

using Circumstances = std::vector<Circumstance>;

/// What a helper would start with now: its program's build, and the variables that it heeds.
Circumstances circumstances_of_helper(const std::string& program);

/// Adds the sources' hashes and every option.
void add_circumstances(Circumstances& all, const compiler_protocol::DefineRequest& request);

void pack_circumstances(ByteSink& sink, const Circumstances& all);
/// Throws FormatError.
Circumstances unpack_circumstances(ByteReader& reader);

}  // namespace kernelcast
