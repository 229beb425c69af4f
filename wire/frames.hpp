// How envelopes are cut into ZeroMQ frames, and put together again.
#pragma once

#include <deque>
#include <optional>

#include <zmq.hpp>

#include "support/bytes.hpp"
#include "wire/limits.hpp"

namespace kernelcast::wire {

enum class FrameKind : std::uint8_t {
  open = 0,    ///< The first frame to a server, with the name that it should have, if any.
  accept = 1,  ///< Its answer: sets the epoch, and holds the silence limit in milliseconds.
  refuse = 2,  ///< Ends the connection, with the reason as text. Keeps its form in every version.
  data = 3,
  probe = 4,      ///< Means nothing. Sending it shows whether the peer is still connected.
  heartbeat = 5,  ///< To a server, which answers with a probe.
  dismiss = 6,    ///< Like `refuse`, but the peer is welcome to connect again.
};

struct FrameHead {
  std::uint8_t version = protocol_version;
  FrameKind kind = FrameKind::data;
  std::uint16_t unused = 0;
  std::uint32_t envelope_bytes = 0;  ///< Of the whole envelope that this frame is a part of.
  /// Random for each accepted connection. ZeroMQ delivers what was queued for a broken connection
  /// over the next one, and this tells such frames apart.
  std::uint64_t epoch = 0;
};

/// Leaves room for the head and for what encryption adds.
constexpr std::int64_t max_frame_bytes = max_fragment_bytes + 4096;

struct Frame {
  FrameHead head;
  ByteSpan content;
};

zmq::message_t make_frame(const FrameHead& head, ByteSpan content = {});
/// Points into `message`. Throws FormatError.
Frame read_frame(const zmq::message_t& message);

/// Envelopes that wait for room in a socket.
class Backlog {
 public:
  void push(Buffer envelope);
  [[nodiscard]] bool empty() const { return envelopes_.empty(); }
  [[nodiscard]] std::size_t size_bytes() const { return size_bytes_; }

  /// The next frame to send. It stays the next until `pop`.
  zmq::message_t& front(std::uint64_t epoch);
  void pop();

 private:
  [[nodiscard]] ByteSpan next_fragment() const;

  std::deque<Buffer> envelopes_;
  std::size_t sent_bytes_ = 0;  ///< Of the first envelope.
  std::size_t size_bytes_ = 0;
  std::optional<zmq::message_t> front_;
};

class Reassembly {
 public:
  /// The envelope, if this frame completes it. Throws FormatError or LimitError.
  std::optional<Bytes> add(const Frame& frame);
  /// Likewise, but an envelope of one frame takes `message` over: it isn't copied, nor aligned.
  std::optional<Bytes> adopt(zmq::message_t& message);

 private:
  void begin(std::size_t total_bytes);

  Buffer envelope_;
  std::size_t total_bytes_ = 0;
};

}  // namespace kernelcast::wire
