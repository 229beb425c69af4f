#include "store/link.hpp"

#include <boost/asio/post.hpp>
#include <fmt/core.h>

namespace kernelcast::store {
namespace {

/// Silence is counted in ticks, so that a pause of this process isn't blamed on the peer.
constexpr int ticks_to_limit = 10;

}  // namespace

Link::Link(const Setting& setting, Exchange::Side side, Exchange::Medium medium, std::string peer)
    : exchange_(setting.premises, side, medium,
                [this](Buffer note, Blob blob) {
                  if (!ended_) transmit(std::move(note), std::move(blob));
                }),
      peer_(std::move(peer)),
      silence_limit_(setting.silence_limit),
      timer_(setting.io) {}

void Link::start(Request request) {
  exchange_.start(std::move(request));
  watch();
}

void Link::drop(wire::ValueId value) {
  exchange_.drop(value);
  watch();
}

void Link::receive(ByteSpan note, Descriptor file) {
  if (ended_) return;
  silent_ticks_ = 0;
  try {
    exchange_.on_note(read_note(note), std::move(file));
  } catch (const std::exception& error) {
    lose(error.what());
  }
  watch();
}

void Link::lose(std::string_view cause) {
  if (!ended_) transmit(write_reason(NoteKind::ended, {}, cause), {});
  end(fmt::format("lost {}: {}", peer_, cause));
}

void Link::end(std::string reason) {
  if (std::exchange(ended_, true)) return;
  timer_.cancel();
  boost::asio::post(timer_.get_executor(), [weak = weak_from_this(), reason = std::move(reason)] {
    if (const auto self = weak.lock()) {
      self->on_ended({reason, self->abandon(), self->answered()});
    }
  });
}

void Link::watch() {
  const bool wanted = !ended_ && exchange_.busy();
  if (std::exchange(watching_, wanted) == wanted) return;
  silent_ticks_ = 0;
  if (wanted) {
    tick();
  } else {
    timer_.cancel();
  }
}

void Link::tick() {
  timer_.expires_after(silence_limit_ / ticks_to_limit);
  timer_.async_wait(while_open([this] {
    if (!watching_) return;
    if (++silent_ticks_ <= ticks_to_limit) return tick();
    lose(fmt::format("the connection was silent for {:g} s in the middle of a transfer",
                     std::chrono::duration<double>(silence_limit_).count()));
  }));
}

}  // namespace kernelcast::store
