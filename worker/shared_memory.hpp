// Memory that a worker and a runner share. One side writes and grows it; the other follows.
#pragma once

#include "support/bytes.hpp"
#include "support/files.hpp"

namespace kernelcast::worker {

/// A file in memory that can't shrink, so that neither side can make the other's mapping fault.
Descriptor shared_file(const std::string& label, std::size_t size_bytes);

/// Gives the file's pages past `kept_bytes` back to the system. They read as zeros afterwards.
void release_pages(const Descriptor& file, std::size_t kept_bytes, std::size_t size_bytes);

class Mapping {
 public:
  enum class Access : std::uint8_t { read, write };

  /// Maps all of the file as it is now. `file` outlives this.
  Mapping(const Descriptor& file, Access access);
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping();

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return size_; }

  /// Follows the file's growth if `size_bytes` aren't mapped yet, which may move the mapping.
  /// False if the file is shorter than that.
  bool cover(std::size_t size_bytes) { return size_bytes <= size_ || follow_file() >= size_bytes; }

 private:
  std::size_t follow_file();

  int fd_;
  std::byte* data_ = nullptr;
  std::size_t size_ = 0;
};

/// The writing side. Throws a LimitError if it can't grow.
class SharedSink final : public ByteSink {
 public:
  /// `file` outlives this.
  explicit SharedSink(const Descriptor& file);

  [[nodiscard]] std::size_t capacity() const { return capacity_; }

 private:
  void grow(std::size_t capacity) override;

  int fd_;
  Mapping mapping_;
};

}  // namespace kernelcast::worker
