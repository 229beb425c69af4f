// A content digest is XXH3's 128 bits in their canonical order, the length (uint64), then zeros.
#include "store/content_digest.hpp"

#include <memory>
#include <new>

#include <xxhash.h>

#include "store/memo.hpp"

// These use the widest vectors that the CPU has. Not every build of the library has them.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
[[gnu::weak]] XXH128_hash_t XXH3_128bits_dispatch(const void* input, std::size_t size);
[[gnu::weak]] XXH_errorcode XXH3_128bits_update_dispatch(XXH3_state_t* state, const void* input,
                                                         std::size_t size);
}
// NOLINTEND(readability-identifier-naming)

namespace kernelcast::store {
namespace {

Digest with_length(XXH128_hash_t hash, std::uint64_t size_bytes) {
  XXH128_canonical_t canonical;
  XXH128_canonicalFromHash(&canonical, hash);
  Digest digest;
  std::memcpy(digest.bytes.data(), &canonical, sizeof canonical);
  std::memcpy(digest.bytes.data() + sizeof canonical, &size_bytes, sizeof size_bytes);
  return digest;
}

}  // namespace

Digest content_digest(ByteSpan content) {
  const auto hash = XXH3_128bits_dispatch != nullptr ? XXH3_128bits_dispatch : XXH3_128bits;
  return with_length(hash(content.data(), content.size()), content.size());
}

Digest content_digest_of_parts(std::initializer_list<ByteSpan> parts) {
  const auto update =
      XXH3_128bits_update_dispatch != nullptr ? XXH3_128bits_update_dispatch : XXH3_128bits_update;
  const std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state(XXH3_createState(),
                                                                       XXH3_freeState);
  if (!state) throw std::bad_alloc();
  XXH3_128bits_reset(state.get());
  std::uint64_t size_bytes = 0;
  for (const ByteSpan part : parts) {
    if (!part.empty()) update(state.get(), part.data(), part.size());
    size_bytes += part.size();
  }
  return with_length(XXH3_128bits_digest(state.get()), size_bytes);
}

}  // namespace kernelcast::store
