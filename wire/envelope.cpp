#include "wire/envelope.hpp"

namespace kernelcast::wire {
namespace {

struct [[gnu::packed]] MessageHead {
  std::uint8_t number;
  std::uint32_t records_bytes;
};

}  // namespace

void Outbox::add(Message message) {
  if (open_.size() >= full_bytes) seal();
  finish_message();
  open_.reserve(256);
  last_offset_ = open_.size();
  open_.put(MessageHead{});
  encode_message(open_, message);
  records_offset_ = open_.size();
  has_others_ = has_others_ || !std::holds_alternative<Results>(message);
  last_ = std::move(message);
}

void Outbox::finish_message() {
  if (!last_) return;

  open_.put_at(last_offset_,
               MessageHead{static_cast<std::uint8_t>(last_->index()),
                           static_cast<std::uint32_t>(open_.size() - records_offset_)});
  last_.reset();
}

void Outbox::seal() {
  finish_message();
  if (!open_.empty()) sealed_.push_back(std::exchange(open_, {}));
}

std::vector<Buffer> Outbox::take() {
  seal();
  has_others_ = false;
  return std::exchange(sealed_, {});
}

Received read_message(ByteReader& envelope) {
  const auto head = envelope.get<MessageHead>();
  Message message = decode_message(head.number, envelope);
  return {std::move(message), envelope.take(head.records_bytes)};
}

}  // namespace kernelcast::wire
