// Messages in a form that tests of the state machines can write and read.
#pragma once

#include <deque>
#include <stdexcept>
#include <string>
#include <vector>

#include "wire/envelope.hpp"

namespace kernelcast::testing {

/// Everything in the outbox, as the envelopes that a peer would get.
inline std::vector<Bytes> envelopes_of(wire::Outbox& outbox) {
  std::vector<Bytes> envelopes;
  for (Buffer& envelope : outbox.take()) envelopes.emplace_back(std::move(envelope));
  return envelopes;
}

/// One message with its records, as an envelope.
template <class Head, class... Records>
Bytes envelope_with(const Head& head, const Records&... records) {
  wire::Outbox outbox;
  outbox.add(head);
  (outbox.add(head, records), ...);
  return envelopes_of(outbox).at(0);
}

/// What a peer has received. A test takes the messages that it expects, and checks that none is
/// left. What is taken stays valid as long as the inbox does.
class Inbox {
 public:
  void deliver(wire::Outbox& outbox) {
    for (const Bytes& envelope : envelopes_of(outbox)) {
      kept_.push_back(envelope);
      for (ByteReader reader(envelope.span()); !reader.done();) {
        messages_.push_back(wire::read_message(reader));
      }
    }
  }

  [[nodiscard]] bool empty() const { return messages_.empty(); }
  void clear() { messages_.clear(); }

  template <class Head>
  [[nodiscard]] bool next_is() const {
    return !empty() && std::holds_alternative<Head>(messages_.front().message);
  }

  /// Throws unless the next message is a `Head`.
  template <class Head>
  Head take() {
    if (!next_is<Head>()) {
      throw std::logic_error(empty() ? "no message is left"
                                     : "the next message is number " +
                                           std::to_string(messages_.front().message.index()));
    }
    Head head = std::get<Head>(messages_.front().message);
    messages_.pop_front();
    return head;
  }

  /// The records of all messages of that kind that come next.
  template <class Head = wire::Tasks>
  std::vector<wire::TaskRecord> take_tasks() {
    return take_records<Head>(wire::read_task);
  }
  std::vector<wire::ResultRecord> take_results() {
    return take_records<wire::Results>(wire::read_result);
  }
  std::vector<wire::TaskId> take_cancels() {
    return take_records<wire::Cancel>(
        [](ByteReader& reader) { return reader.get<wire::TaskId>(); });
  }
  std::vector<wire::TaskId> take_frees() {
    return take_records<wire::Free>([](ByteReader& reader) { return reader.get<wire::TaskId>(); });
  }

 private:
  template <class Head, class Read, class Record = std::invoke_result_t<Read, ByteReader&>>
  std::vector<Record> take_records(Read read) {
    std::vector<Record> records;
    for (; next_is<Head>(); messages_.pop_front()) {
      for (ByteReader reader(messages_.front().records); !reader.done();) {
        records.push_back(read(reader));
      }
    }
    return records;
  }

  std::deque<wire::Received> messages_;
  std::vector<Bytes> kept_;
};

using Ids = std::vector<wire::TaskId>;

template <class Record>
Ids ids_of(const std::vector<Record>& records) {
  Ids ids;
  ids.reserve(records.size());
  for (const Record& record : records) ids.push_back(record.task);
  return ids;
}

}  // namespace kernelcast::testing
