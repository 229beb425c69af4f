// Where the scheduler listens: after a restart, in the same places as before.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "support/files.hpp"
#include "wire/server.hpp"

namespace kernelcast::scheduler {

/// Keeps what chance has chosen, ports and a socket's folder, in the state folder's addresses.json.
class Listening {
 public:
  /// The caller holds that folder's lock. Throws an ArgumentError if the file can't be used.
  explicit Listening(std::filesystem::path state_dir);
  Listening(const Listening&) = delete;
  Listening& operator=(const Listening&) = delete;
  ~Listening();

  /// On a Unix socket if there are no `addresses`. Returns the URLs at which others reach it.
  std::vector<std::string> begin(wire::Server& server,
                                 const std::vector<wire::TcpAddress>& addresses);

 private:
  struct Port {
    std::string host;
    std::uint16_t number = 0;
  };

  void load();
  void save(const std::vector<Port>& ports) const;
  std::vector<std::string> listen_on_any_port(wire::Server& server, const std::string& host);
  void make_socket_folder();
  bool take_socket_folder(const std::filesystem::path& folder);

  std::filesystem::path state_dir_;
  std::vector<Port> former_ports_;
  /// Stands in for a state folder whose path is too long for a socket's.
  std::filesystem::path short_folder_;
  std::filesystem::path socket_folder_;
  Descriptor socket_folder_lock_;
};

}  // namespace kernelcast::scheduler
