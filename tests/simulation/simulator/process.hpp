// A simulated process, which can be suspended, cut off and killed.
#pragma once

#include <deque>

#include "simulator/world.hpp"

namespace kernelcast::simulator {

/// The object outlasts the process, to the end of the simulation, so events may point to it.
class Process {
 public:
  /// Its name is `role` and a number.
  Process(World& world, std::string_view role);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  virtual ~Process() = default;

  /// Now, or once it is thawed, or never if it is dead.
  void run(Action action);
  void after(Duration delay, Action action);
  /// Its state machine has had an event. `on_quiet` follows soon, perhaps after further ones.
  void stir();

  void freeze(Duration time);
  /// Nothing reaches it or leaves it for so long, though nothing is lost.
  void cut_off(Duration time) { cut_until_ = std::max(cut_until_, world_.now() + time); }
  /// If its host goes too, then nobody is told.
  void kill(bool with_host);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool alive() const { return alive_; }
  [[nodiscard]] bool frozen() const { return frozen_; }
  [[nodiscard]] Time cut_until() const { return cut_until_; }
  [[nodiscard]] bool is_cut_off() const { return world_.now() < cut_until_; }

 protected:
  virtual void on_quiet() = 0;
  virtual void on_death(bool with_host) = 0;
  /// Stirs it then.
  void wake_at(std::optional<Time> due);

  World& world_;

 private:
  std::string name_;
  bool alive_ = true;
  bool frozen_ = false;
  bool stirred_ = false;
  Time cut_until_;
  std::optional<Time> alarm_;
  std::deque<Action> put_off_;
};

}  // namespace kernelcast::simulator
