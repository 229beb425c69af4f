#include "simulator/connection.hpp"

#include "simulator/description.hpp"
#include "simulator/plants.hpp"

namespace kernelcast::simulator {
namespace {

constexpr Duration tick_time = wire::Silence::tick_for(wire::default_heartbeat_timeout);

Side opposite(Side side) { return side == Side::peer ? Side::scheduler : Side::peer; }

}  // namespace

Connection::Connection(World& world, Party& peer, Party& scheduler)
    : world_(world),
      id_(wire::PeerId{++world.last_number}),
      ends_{End{&peer}, End{&scheduler}},
      monitor_(world, peer.is_client()) {
  for (const Side side : {Side::peer, Side::scheduler}) {
    end(side).party->after(world.dice.span(tick_time / 2, tick_time), [this, side] { tick(side); });
  }
}

void Connection::send(Side from, std::vector<Buffer> envelopes) {
  for (Buffer& envelope : envelopes) {
    Bytes bytes = tamper(world_, Bytes(std::move(envelope)), from, peer().is_client());
    if (from == Side::scheduler) monitor_.on_sent_by_scheduler(bytes);
    if (!bytes.empty()) post(from, {Packet::Kind::envelope, std::move(bytes)});
  }
}

void Connection::post(Side from, Packet packet) {
  if (broken_ || !end(from).open) return;
  if (packet.kind == Packet::Kind::envelope) ++world_.envelopes_in_flight;
  packet.due = world_.now() + world_.latency();
  end(from).sent.push_back(std::move(packet));
  if (!std::exchange(carrying_[static_cast<std::size_t>(from)], true)) carry(from);
}

Time Connection::blocked_until(Side from) {
  return std::max(
      {end(from).stalled_until, ends_[0].party->cut_until(), ends_[1].party->cut_until()});
}

void Connection::carry(Side from) {
  const Side to = opposite(from);
  for (auto& sent = end(from).sent; !sent.empty();) {
    const Time due = std::max(sent.front().due, blocked_until(from));
    if (due > world_.now()) return world_.after(due - world_.now(), [this, from] { carry(from); });
    Packet packet = std::move(sent.front());
    sent.pop_front();
    if (packet.kind == Packet::Kind::envelope) --world_.envelopes_in_flight;
    end(to).party->run([this, to, packet = std::move(packet)] { receive(to, packet); });
  }
  carrying_[static_cast<std::size_t>(from)] = false;
}

void Connection::receive(Side side, const Packet& packet) {
  if (!end(side).open) return;
  end(side).silence.on_heard();
  if (side == Side::scheduler) monitor_.on_heard();
  if (packet.kind == Packet::Kind::end) return notice_end(side);
  if (packet.kind == Packet::Kind::heartbeat) {
    if (side == Side::scheduler) post(side, {Packet::Kind::heartbeat});
    return;
  }
  const auto number = static_cast<std::uint64_t>(id_);
  const auto ticks = static_cast<std::uint64_t>(world_.now().time_since_epoch().count());
  world_.report.digest =
      mix(mix(world_.report.digest, checksum_of(packet.envelope.span())), mix(number, ticks));
  if (world_.traces()) {
    world_.trace("{} -> {} ({}): {}", end(opposite(side)).party->name(), end(side).party->name(),
                 number, describe(packet.envelope));
  }
  monitor_.on_delivered(packet.envelope, side == Side::scheduler);
  end(side).party->on_envelope(*this, packet.envelope);
}

void Connection::close(Side side) {
  post(side, {Packet::Kind::end});
  end(side).open = false;
}

void Connection::lose_tail(Side from) {
  auto& sent = end(from).sent;
  for (const std::size_t kept = world_.dice.between(0, sent.size()); sent.size() > kept;) {
    if (sent.back().kind == Packet::Kind::envelope) {
      --world_.envelopes_in_flight;
      world_.count("envelope lost");
    }
    sent.pop_back();
  }
}

void Connection::abort(Side side, bool silently) {
  if (!end(side).open) return;
  lose_tail(side);
  broken_ = broken_ || silently;
  close(side);
}

void Connection::reset() {
  if (world_.dice.percent(35)) {
    // Only the peer gives it up, so what it has sent may arrive after its next hello.
    const Duration time = world_.dice.span(1ms, 8s);
    world_.unsettle(time);
    stall(Side::peer, time);
    return peer().after(world_.dice.span(50us, 5ms), [this] { notice_end(Side::peer); });
  }

  broken_ = true;
  for (const Side side : {Side::peer, Side::scheduler}) {
    lose_tail(side);
    if (world_.dice.percent(20)) continue;
    end(side).party->after(world_.dice.span(50us, 4s), [this, side] { notice_end(side); });
  }
}

void Connection::stall(Side from, Duration time) { end(from).stalled_until = world_.now() + time; }

void Connection::notice_end(Side side) {
  if (!end(side).open) return;
  world_.trace("{} finds ({}) closed", end(side).party->name(), static_cast<std::uint64_t>(id_));
  close(side);
  end(side).party->on_closed(*this);
}

void Connection::tick(Side side) {
  if (!end(side).open) return;
  // A suspended client's host still answers.
  const bool excused = side == Side::scheduler && peer().is_client() && !broken_ &&
                       blocked_until(Side::peer) <= world_.now();
  if (!excused) end(side).silence.on_tick();
  if (end(side).silence.too_long()) {
    world_.count(side == Side::peer ? "scheduler found silent" : "peer found silent");
    return notice_end(side);
  }
  if (side == Side::peer) post(side, {Packet::Kind::heartbeat});
  end(side).party->after(tick_time, [this, side] { tick(side); });
}

}  // namespace kernelcast::simulator
