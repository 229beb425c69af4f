// Hosts that are network namespaces, on a bridge from which each can be unplugged.
#pragma once

#include <map>
#include <string>

#include "harness/programs.hpp"

namespace kernelcast::testing {

/// Only for a process that has its own network, which is then the host "client". All of it goes
/// when that process ends, however it ends.
class Switch {
 public:
  Switch();

  /// These make the host at its first mention.
  Launcher launcher(const std::string& host);
  std::string address(const std::string& host);

  /// Its packets vanish, and nobody is told.
  static void set_plugged(const std::string& host, bool plugged);
  /// Isolated hosts reach all others, but not each other.
  static void set_isolated(const std::string& host, bool isolated);

 private:
  struct Host {
    Process keeper;
    Launcher launcher;
    std::string address;
  };

  Host& find(const std::string& name);
  std::string plug_in(const std::string& name, pid_t inhabitant, const Launcher& launcher);

  std::pair<Descriptor, Descriptor> lifeline_;
  int plugs_ = 0;
  std::map<std::string, Host> hosts_;
};

}  // namespace kernelcast::testing
