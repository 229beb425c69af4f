// One file in memory, and its maker's mapping of it.
#pragma once

#include <cstddef>

#include "store/blob.hpp"
#include "support/origin.hpp"

namespace kernelcast::store {

/// Writable at first, and again once `reclaim` succeeds. A forked child has no such mapping, and
/// may only destroy this. Failures throw a LimitError.
class Segment {
 public:
  /// Has addresses for `size_bytes`, but no pages yet.
  explicit Segment(std::size_t size_bytes);
  Segment(const Segment&) = delete;
  Segment& operator=(const Segment&) = delete;
  /// Frees the pages unless somebody reads them, whatever idle mappings are left.
  ~Segment();

  [[nodiscard]] std::byte* data() const { return data_; }
  /// How much of its start has pages.
  [[nodiscard]] std::size_t filled_bytes() const { return filled_bytes_; }
  [[nodiscard]] bool inherited() const { return origin_.forked(); }

  /// Finds pages for the first `size_bytes`. May move the data.
  void fill(std::size_t size_bytes);
  /// Likewise with small pages, and no more than it takes. To make a huge page can take
  /// milliseconds, in which no other thread of the process can map anything.
  void fill_briefly(std::size_t size_bytes);
  /// Gives back the pages past `size_bytes`, and makes the rest read-only.
  Blob seal(std::size_t size_bytes);

  /// Whether its last blob is gone from every process. Once true, that lasts until the next `seal`.
  [[nodiscard]] bool unread();
  /// Makes an unread segment writable.
  void reclaim();

 private:
  void widen(std::size_t size_bytes);
  bool fill_huge(std::size_t from, std::size_t to);
  void fill_small(std::size_t from, std::size_t to);
  void free_pages_from(std::size_t offset);

  Origin origin_;
  Descriptor file_;
  std::byte* data_ = nullptr;
  std::size_t mapped_bytes_ = 0;  ///< The file's length too.
  std::size_t filled_bytes_ = 0;
  bool unread_ = true;
};

}  // namespace kernelcast::store
