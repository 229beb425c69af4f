#include "simulator/peer.hpp"

#include "simulator/scheduler_process.hpp"

namespace kernelcast::simulator {

Peer::Peer(World& world, std::string_view role, const std::string& host, bool has_data_port)
    : Party(world, role),
      depot_(world, *this,
             {host, name(), std::vector<std::string>(has_data_port ? 1 : 0, name())}) {
  dial(world.latency());
}

void Peer::dial(Duration pause) {
  after(pause, [this, pause] {
    if (hung_up_) return;
    SchedulerProcess& scheduler = *world_.scheduler;
    if (scheduler.alive() && !scheduler.frozen() && !scheduler.is_cut_off() && !is_cut_off()) {
      connection_ = &scheduler.accept(*this);
      // Trouble seldom ends at a stroke.
      if (world_.facts.faults > 0 && world_.dice.percent(5)) connection_->reset();
      return stir();
    }
    waited_ += pause;
    if (waited_ >= wire::default_reconnect_timeout) return give_up();
    dial(std::min<Duration>(4 * pause, 1s + world_.dice.span(1ms, 1s)));
    start_over();
    stir();
  });
}

void Peer::on_closed(Connection& /*connection*/) {
  connection_ = nullptr;
  if (welcomed_on_connection()) waited_ = {};
  world_.facts.values_were_lost = true;
  dial(world_.dice.span(100us, 300ms));
  start_over();
  stir();
}

void Peer::send(wire::Outbox& outbox) {
  if (connection_ == nullptr || outbox.empty()) return;
  connection_->send(Side::peer, outbox.take());
  world_.on_activity();
}

void Peer::hang_up() {
  hung_up_ = true;
  if (connection_ != nullptr) std::exchange(connection_, nullptr)->close(Side::peer);
}

void Peer::on_death(bool with_host) {
  if (connection_ != nullptr) std::exchange(connection_, nullptr)->abort(Side::peer, with_host);
  depot_.clear();
}

}  // namespace kernelcast::simulator
