// A signature as bytes. Its labels are kept apart, since only the rest is in the kernel's ID.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kernel_registry/signature.hpp"
#include "support/bytes.hpp"

namespace kernelcast {

/// Writes all but the labels. Equal signatures give equal bytes, in every release.
void pack_signature(ByteSink& sink, const Signature& signature);

/// The labels are made up: "arg0", "field0", "dim0". Throws FormatError for a signature that is
/// damaged or that no call could follow, so that its users needn't check again, and LimitError for
/// one that is too large.
Signature unpack_signature(ByteReader& reader);

/// Every label, in one fixed order.
std::vector<std::string> labels_of(const Signature& signature);

/// Puts back what `labels_of` gave. Throws FormatError if their number is wrong.
void apply_labels(Signature& signature, const std::vector<std::string>& labels);

/// A worker's words about arguments, with the signature's labels in place of made-up ones.
std::string with_labels(std::string_view text, const Signature& signature);

}  // namespace kernelcast
