// Envelopes: all the messages that have gathered for one peer, sent as one piece.
#pragma once

#include <optional>
#include <vector>

#include "support/bytes.hpp"
#include "wire/messages.hpp"

namespace kernelcast::wire {

/// Where a state machine puts its messages for one peer.
class Outbox {
 public:
  void add(Message message);

  /// Adds a record under `head`, sharing the last message if that is the same.
  template <class Head, class Record>
  void add(const Head& head, const Record& record) {
    const Head* last = last_ ? std::get_if<Head>(&*last_) : nullptr;
    if (last == nullptr || !(*last == head) || open_.size() >= full_bytes) add(head);
    write_record(open_, record);
  }

  [[nodiscard]] bool empty() const { return open_.empty() && sealed_.empty(); }
  /// Whether it holds nothing but Results, and has room for more in their envelope.
  [[nodiscard]] bool only_gathers_results() const { return !has_others_ && sealed_.empty(); }

  /// The envelopes to send, in order. Leaves the outbox empty.
  std::vector<Buffer> take();

 private:
  /// An envelope this large takes no more, so that the peer can start on it.
  static constexpr std::size_t full_bytes = std::size_t{128} << 10;

  void finish_message();
  void seal();

  std::vector<Buffer> sealed_;
  Buffer open_;
  std::optional<Message> last_;
  std::size_t last_offset_ = 0;
  std::size_t records_offset_ = 0;
  bool has_others_ = false;
};

struct Received {
  Message message;
  ByteSpan records;
};

/// The next message of an envelope. Throws FormatError.
Received read_message(ByteReader& envelope);

}  // namespace kernelcast::wire
