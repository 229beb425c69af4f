#include "worker/runner_inputs.hpp"

namespace kernelcast::worker {

void RunnerInputs::add_blobs(const mailbox::Command& command, std::span<Descriptor> descriptors) {
  for (std::size_t index = 0; index < command.blobs; ++index) {
    try {
      if (index >= descriptors.size()) {
        throw LimitError(
            "its runner has no file descriptor left for a large input; kernels must close the "
            "files that they open");
      }
      const store::Blob blob(std::move(descriptors[index]), command.blob_bytes[index]);
      blobs_.emplace_back(mappings_.map(blob));
    } catch (const Error& error) {
      blobs_.emplace_back(failure_of(error, FailureKind::limit));
    }
  }
}

void RunnerInputs::add_result(std::uint32_t index, ByteSpan result) {
  extents_.resize(index + 1);
  extents_[index] = {results_.size(), result.size()};
  results_.append(result);
}

std::optional<Call> RunnerInputs::gather(const mailbox::Order& order, const std::byte* inbox) {
  const ByteSpan arguments(inbox + order.offset_bytes, order.size_bytes);
  if (order.sources == 0) return Call{arguments};
  values_.clear();
  copies_used_ = 0;
  const auto* sources =
      reinterpret_cast<const mailbox::Source*>(inbox + order.sources_offset_bytes);
  for (const mailbox::Source& source : std::span(sources, order.sources)) {
    const auto value = find(source, inbox);
    if (!value) return std::nullopt;
    values_.push_back(*value);
  }
  if (!order.arguments_apart) return Call{arguments, values_};
  return Call{values_.back(), std::span(values_).first(values_.size() - 1)};
}

std::optional<ByteSpan> RunnerInputs::find(const mailbox::Source& source, const std::byte* inbox) {
  if (source.place == Place::memory) return ByteSpan(inbox + source.position, source.size_bytes);
  if (source.place == Place::shelf) {
    const auto& blob = blobs_[source.position];
    if (const auto* failure = std::get_if<Failure>(&blob)) throw_failure(*failure);
    return std::get<Bytes>(blob).span();
  }
  const auto extent = source.position < extents_.size() ? extents_[source.position] : std::nullopt;
  if (!extent) return std::nullopt;
  if (copies_used_ == copies_.size()) copies_.emplace_back();
  Buffer& copy = copies_[copies_used_++];
  copy.clear();
  copy.append(results_.span().subspan(extent->offset_bytes, extent->size_bytes));
  return copy.span();
}

bool RunnerInputs::end_batch() {
  const bool had_blobs = !blobs_.empty();
  blobs_.clear();
  results_.clear();
  extents_.clear();
  return had_blobs;
}

}  // namespace kernelcast::worker
