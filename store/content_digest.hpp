// The digest of content that isn't in one piece.
#pragma once

#include <initializer_list>

#include "support/hash.hpp"

namespace kernelcast::store {

/// The `content_digest` of these parts, one after another.
Digest content_digest_of_parts(std::initializer_list<ByteSpan> parts);

}  // namespace kernelcast::store
