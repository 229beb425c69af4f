// Results that are kept on disk under a key made of all that they depend on.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>

#include "store/blob.hpp"
#include "support/hash.hpp"

namespace kernelcast::store {

/// Of a packed value, or of a task's packed results. As fast as memory is read.
Digest content_digest(ByteSpan content);

/// `libraries` is `NativeCode::libraries_digest`. `call` is what `describe_call` gave, with every
/// content digest filled in.
Digest memo_key(const Digest& kernel, const Digest& libraries, ByteSpan call);

/// Bounded by KERNELCAST_MEMO_SIZE, the least recently used going first. Trouble with the folder is
/// only a warning and a miss. Safe to use from many threads and processes. Calls wait for the disk.
class MemoStore {
 public:
  explicit MemoStore(const std::filesystem::path& cache_dir);
  ~MemoStore();

  /// The packed results, whose checksum is right.
  std::optional<Blob> load(const Digest& key);
  void store(const Digest& key, ByteSpan results);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace kernelcast::store
