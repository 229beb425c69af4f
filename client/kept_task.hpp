// A task as it was sent, so that it can be sent again.
#pragma once

#include <array>
#include <variant>

#include "wire/messages.hpp"

namespace kernelcast::detail {

/// Allocates nothing for a plain task: it holds a few bytes in place, and takes over the buffer of
/// more.
class KeptTask {
 public:
  KeptTask(const wire::RunOptions& options, std::uint32_t rows, Buffer&& arguments,
           ByteSpan references, ByteSpan description);

  [[nodiscard]] const wire::RunOptions& options() const { return options_; }
  [[nodiscard]] wire::TaskRecord record(wire::TaskId task) const {
    const ByteSpan all = bytes();
    const std::size_t argument_bytes = all.size() - reference_bytes_ - description_bytes_;
    return {.task = task,
            .rows = rows_,
            .references = all.subspan(argument_bytes, reference_bytes_),
            .arguments = all.first(argument_bytes),
            .description = all.last(description_bytes_)};
  }
  /// The values that it names, in order and each once.
  [[nodiscard]] std::vector<wire::TaskId> inputs() const;
  /// Gives back what its buffer has to spare, and returns what it still takes of the heap.
  std::size_t shrink();

 private:
  struct InPlace {
    std::array<std::byte, sizeof(Buffer) - 1> bytes;
    std::uint8_t size;
  };

  [[nodiscard]] ByteSpan bytes() const {
    const auto* few = std::get_if<InPlace>(&bytes_);
    return few != nullptr ? ByteSpan(few->bytes).first(few->size) : std::get<Buffer>(bytes_).span();
  }

  wire::RunOptions options_;
  std::variant<InPlace, Buffer> bytes_;  ///< Its arguments, references and description.
  std::uint32_t rows_;
  std::uint32_t reference_bytes_;
  std::uint32_t description_bytes_;
};

}  // namespace kernelcast::detail
