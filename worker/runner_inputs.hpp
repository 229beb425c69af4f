// A runner's view of the values that its batch names. No kernel can alter what another will see.
#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "store/segments.hpp"
#include "worker/mailbox.hpp"

namespace kernelcast::worker {

/// What one task is called with.
struct Call {
  ByteSpan arguments;
  std::span<const ByteSpan> links;  ///< If there are any, the arguments are in the linked form.
};

class RunnerInputs {
 public:
  /// Mappings of up to `spare_bytes` outlast their batch, since making one again costs as much as
  /// reading it.
  explicit RunnerInputs(std::size_t spare_bytes) : mappings_(spare_bytes) {}

  /// Maps the command's blobs, and closes their descriptors.
  void add_blobs(const mailbox::Command& command, std::span<Descriptor> descriptors);
  /// The small result of a task that `feeds` another.
  void add_result(std::uint32_t index, ByteSpan result);

  /// Valid until the next call. Empty if a task that it follows gave no small value. Throws an
  /// Error if one of its blobs couldn't be mapped.
  std::optional<Call> gather(const mailbox::Order& order, const std::byte* inbox);

  /// Tells whether the batch had blobs.
  bool end_batch();
  void trim() { mappings_.trim(); }

 private:
  struct Extent {
    std::size_t offset_bytes = 0;
    std::size_t size_bytes = 0;
  };

  std::optional<ByteSpan> find(const mailbox::Source& source, const std::byte* inbox);

  store::MappingCache mappings_;
  std::vector<std::variant<Bytes, Failure>> blobs_;
  Buffer results_;  ///< No kernel is ever given these, only copies of them.
  std::vector<std::optional<Extent>> extents_;  ///< In `results_`, by their makers' indices.
  std::vector<Buffer> copies_;
  std::size_t copies_used_ = 0;
  std::vector<ByteSpan> values_;
};

}  // namespace kernelcast::worker
