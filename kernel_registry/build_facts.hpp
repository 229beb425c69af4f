// All but the definition that decides what native code is made, and whether it runs here.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "kernel_registry/definition.hpp"
#include "kernel_registry/requirements.hpp"

namespace kernelcast {

struct BuildFact {
  std::string subject;  ///< Such as "the CPU" or "the library gsl".
  std::string shown;    ///< For people. Facts that differ may look the same.
  Digest identity;
};

using BuildFacts = std::vector<BuildFact>;

/// The CPU first, then LLVM, Kernelcast with its compile helper, and the system's libraries. `cpu`
/// is a level or empty. Throws an ArgumentError for one that is unknown or beyond this host's CPU.
BuildFacts host_facts(const std::string& cpu);

/// `facts`, followed by those of the libraries that a kernel needs. Throws MissingLibrary.
BuildFacts with_libraries(BuildFacts facts, const Requirements& requirements);

/// Of the builds of the libraries that a kernel needs, and of the system's C and maths libraries.
/// Equal on hosts that have the same ones, wherever they are installed. Throws MissingLibrary.
Digest digest_of_libraries(const Requirements& requirements);

/// Whether the compile helper on disk is still the one in these facts.
bool helper_is_unchanged(const BuildFacts& facts);

Digest key_of(const KernelId& id, const BuildFacts& facts);

/// Each such as "LLVM differs: it was 22.1.0 and is 22.1.8".
std::vector<std::string> differences(const BuildFacts& before, const BuildFacts& now);

}  // namespace kernelcast
