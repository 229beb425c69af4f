#include "wire/frames.hpp"

#include <algorithm>
#include <bit>

#include <fmt/core.h>

namespace kernelcast::wire {

static_assert(std::endian::native == std::endian::little, "records are sent as they are in memory");

zmq::message_t make_frame(const FrameHead& head, ByteSpan content) {
  zmq::message_t message(sizeof head + content.size());
  std::memcpy(message.data(), &head, sizeof head);
  std::ranges::copy(content, message.data<std::byte>() + sizeof head);
  return message;
}

Frame read_frame(const zmq::message_t& message) {
  ByteReader reader({message.data<std::byte>(), message.size()});
  const auto head = reader.get<FrameHead>();
  return {head, reader.take(reader.remaining())};
}

void Backlog::push(Buffer envelope) {
  size_bytes_ += envelope.size();
  envelopes_.push_back(std::move(envelope));
}

ByteSpan Backlog::next_fragment() const {
  const ByteSpan rest = envelopes_.front().span().subspan(sent_bytes_);
  return rest.first(std::min(rest.size(), max_fragment_bytes));
}

zmq::message_t& Backlog::front(std::uint64_t epoch) {
  if (!front_) {
    const auto size = static_cast<std::uint32_t>(envelopes_.front().size());
    front_ = make_frame({.envelope_bytes = size, .epoch = epoch}, next_fragment());
  }
  return *front_;
}

void Backlog::pop() {
  const std::size_t size = next_fragment().size();
  front_.reset();
  size_bytes_ -= size;
  sent_bytes_ += size;
  if (sent_bytes_ == envelopes_.front().size()) {
    envelopes_.pop_front();
    sent_bytes_ = 0;
  }
}

void Reassembly::begin(std::size_t total_bytes) {
  total_bytes_ = total_bytes;
  try {
    // Only addresses are taken, until the bytes come.
    envelope_.reserve(total_bytes);
  } catch (const std::bad_alloc&) {
    throw LimitError(fmt::format("there is no memory for an envelope of {} bytes", total_bytes));
  }
}

std::optional<Bytes> Reassembly::add(const Frame& frame) {
  const std::size_t total = frame.head.envelope_bytes;
  if (frame.content.empty()) throw FormatError("a frame has no part of an envelope");
  if (total > max_envelope_bytes || envelope_.size() + frame.content.size() > total) {
    throw FormatError("an envelope is larger than it may be");
  }
  if (envelope_.empty()) {
    begin(total);
  } else if (total != total_bytes_) {
    throw FormatError("the frames of an envelope differ about its size");
  }
  envelope_.append(frame.content);
  if (envelope_.size() < total) return std::nullopt;
  return Bytes(std::exchange(envelope_, {}));
}

std::optional<Bytes> Reassembly::adopt(zmq::message_t& message) {
  const Frame frame = read_frame(message);
  const bool whole = !frame.content.empty() && frame.content.size() == frame.head.envelope_bytes;
  if (!envelope_.empty() || !whole) return add(frame);
  const auto owner = std::make_shared<zmq::message_t>(std::move(message));
  // Read again, since a short message's bytes move with it.
  return Bytes(owner, read_frame(*owner).content);
}

}  // namespace kernelcast::wire
