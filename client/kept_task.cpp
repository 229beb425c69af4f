#include "client/kept_task.hpp"

#include <algorithm>

namespace kernelcast::detail {

KeptTask::KeptTask(const wire::RunOptions& options, std::uint32_t rows, Buffer&& arguments,
                   ByteSpan references, ByteSpan description)
    : options_(options),
      bytes_(InPlace{}),
      rows_(rows),
      reference_bytes_(static_cast<std::uint32_t>(references.size())),
      description_bytes_(static_cast<std::uint32_t>(description.size())) {
  auto& few = std::get<InPlace>(bytes_);
  const std::size_t size_bytes = arguments.size() + references.size() + description.size();
  if (size_bytes <= few.bytes.size()) {
    few.size = static_cast<std::uint8_t>(size_bytes);
    auto* end = std::ranges::copy(arguments.span(), few.bytes.data()).out;
    std::ranges::copy(description, std::ranges::copy(references, end).out);
    return;
  }
  auto& buffer = bytes_.emplace<Buffer>(std::move(arguments));
  buffer.append(references);
  buffer.append(description);
}

std::vector<wire::TaskId> KeptTask::inputs() const {
  std::vector<wire::TaskId> inputs;
  inputs.reserve(reference_bytes_ / sizeof(wire::Reference));
  for (ByteReader reader(record(0).references); !reader.done();) {
    inputs.push_back(wire::TaskId{reader.get<wire::Reference>().task});
  }
  std::ranges::sort(inputs);
  inputs.erase(std::ranges::unique(inputs).begin(), inputs.end());
  return inputs;
}

std::size_t KeptTask::shrink() {
  auto* buffer = std::get_if<Buffer>(&bytes_);
  if (buffer == nullptr) return 0;
  *buffer = Buffer(buffer->span());
  return buffer->size() + (2 * ByteSink::alignment);
}

}  // namespace kernelcast::detail
