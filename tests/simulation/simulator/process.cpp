#include "simulator/process.hpp"

namespace kernelcast::simulator {

Process::Process(World& world, std::string_view role)
    : world_(world), name_(fmt::format("{}{}", role, ++world.last_number)) {
  world.trace("{} starts", name_);
}

void Process::run(Action action) {
  if (!alive_) return;
  if (frozen_) return put_off_.push_back(std::move(action));
  action();
}

void Process::after(Duration delay, Action action) {
  world_.after(delay, [this, action = std::move(action)]() mutable { run(std::move(action)); });
}

void Process::stir() {
  if (std::exchange(stirred_, true)) return;
  after(world_.dice.span(1us, 60us), [this] {
    stirred_ = false;
    on_quiet();
  });
}

void Process::wake_at(std::optional<Time> due) {
  if (!due || (alarm_ && *alarm_ <= *due)) return;
  alarm_ = due;
  after(*due - world_.now(), [this, due] {
    if (alarm_ != due) return;
    alarm_.reset();
    stir();
  });
}

void Process::freeze(Duration time) {
  if (std::exchange(frozen_, true)) return;
  world_.after(time, [this] {
    world_.trace("{} thaws", name_);
    frozen_ = false;
    for (Action& action : std::exchange(put_off_, {})) run(std::move(action));
  });
}

void Process::kill(bool with_host) {
  if (!std::exchange(alive_, false)) return;
  world_.trace("{} ends", name_);
  put_off_.clear();
  on_death(with_host);
}

}  // namespace kernelcast::simulator
