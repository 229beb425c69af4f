// A kernel in portable form, its ID, and the labels that are no part of that ID.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "kernel_registry/signature.hpp"
#include "support/bytes.hpp"
#include "support/hash.hpp"

namespace kernelcast {

using KernelId = Digest;

/// A definition as it is sent and stored. Whoever only keeps it needs to parse neither part.
struct PackedDefinition {
  /// All that decides behaviour: bitcode, signature without names, options and requirements.
  Bytes body;
  /// The names of the kernel, its parameters and their fields, and the texts of its assertions.
  Bytes labels;
};

inline KernelId id_of(ByteSpan body) { return digest_of(body); }

struct Definition {
  KernelId id;
  std::string name;     ///< A label: the entry's name.
  Signature signature;  ///< With its labels.
  /// What `Failure::label` counts, such as "norm.c:3: assert(n > 0)".
  std::vector<std::string> texts;
  PackedDefinition packed;
};

/// What a definition's body holds. All of it is in the ID.
struct DefinitionBody {
  std::string triple;        ///< Normalised, such as "x86_64-pc-linux-gnu".
  std::string llvm_version;  ///< Of the bitcode's writer, such as "22.1.8".
  std::string cpp_library;   ///< The C++ library that the code calls, or empty if it calls none.
  std::uint32_t abi_version = 0;
  /// Further options and requirements by name. A compiler refuses any that it doesn't know.
  std::map<std::string, std::string> options;
  Signature signature;  ///< Its labels are not stored.
  Bytes bitcode;
};

/// Equal bodies give equal bytes, in every release.
Bytes pack_body(const DefinitionBody& body);
/// Throws FormatError, also for a format that is newer than this release.
DefinitionBody unpack_body(const Bytes& bytes);

Bytes pack_labels(const std::string& name, const Signature& signature,
                  const std::vector<std::string>& texts);

/// Throws FormatError, also for a format that is newer than this release. With no labels, the
/// kernel and its parameters get made-up names.
Definition unpack_definition(PackedDefinition packed);

/// The content of a `.kernel` file, which starts with a magic and its format's version.
Buffer encode_kernel_file(const Definition& definition);
/// Throws FormatError.
Definition decode_kernel_file(ByteSpan content);

}  // namespace kernelcast
