#include "scheduler/listening.hpp"

#include <algorithm>
#include <cerrno>

#include <fcntl.h>
#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "support/bounded_read.hpp"
#include "support/failure.hpp"
#include "support/hash.hpp"
#include "support/log.hpp"

namespace kernelcast::scheduler {
namespace {

namespace fs = std::filesystem;

constexpr int format_version = 1;
constexpr const char* file_name = "addresses.json";
constexpr const char* socket_name = "scheduler";

}  // namespace

Listening::Listening(fs::path state_dir) : state_dir_(std::move(state_dir)) {
  if (fs::exists(state_dir_ / file_name)) load();
}

Listening::~Listening() {
  if (socket_folder_.empty()) return;
  std::error_code ignored;
  fs::remove(socket_folder_ / socket_name, ignored);
  fs::remove(socket_folder_, ignored);
}

void Listening::load() {
  const fs::path path = state_dir_ / file_name;
  const auto unusable = [&] {
    return ArgumentError(fmt::format(
        "{} is damaged or from a later release: remove it to get new addresses", path.string()));
  };
  try {
    const auto json = nlohmann::json::parse(text_of(read_file_within(path, wire::mebibyte).span()));
    if (json.at("version") != format_version) throw unusable();
    for (const auto& port : json.at("ports")) {
      former_ports_.push_back(
          {port.at("host").get<std::string>(), port.at("port").get<std::uint16_t>()});
    }
    short_folder_ = json.at("socket_folder").get<std::string>();
  } catch (const nlohmann::json::exception&) {
    throw unusable();
  }
}

void Listening::save(const std::vector<Port>& ports) const {
  nlohmann::ordered_json json{{"version", format_version},
                              {"ports", nlohmann::ordered_json::array()},
                              {"socket_folder", short_folder_.string()}};
  for (const Port& port : ports) {
    json["ports"].push_back({{"host", port.host}, {"port", port.number}});
  }
  replace_file_durably(state_dir_ / file_name, bytes_of(json.dump(2) + "\n"), 0600);
}

std::vector<std::string> Listening::begin(wire::Server& server,
                                          const std::vector<wire::TcpAddress>& addresses) {
  std::vector<std::string> urls;
  std::vector<Port> ports;
  if (addresses.empty()) {
    make_socket_folder();
    urls.push_back(server.listen(socket_folder_ / socket_name));
  }
  for (const auto& address : addresses) {
    const auto more =
        address.port != 0 ? server.listen(address) : listen_on_any_port(server, address.host);
    if (address.port == 0 && !more.empty()) {
      ports.push_back({address.host, wire::TcpAddress::parse(more.front()).port});
    }
    urls.insert(urls.end(), more.begin(), more.end());
  }
  if (!ports.empty() || !short_folder_.empty()) save(ports);
  return urls;
}

std::vector<std::string> Listening::listen_on_any_port(wire::Server& server,
                                                       const std::string& host) {
  const auto former = std::ranges::find(former_ports_, host, &Port::host);
  if (former != former_ports_.end()) {
    const wire::TcpAddress address{host, former->number};
    former_ports_.erase(former);
    try {
      return server.listen(address);
    } catch (const ArgumentError& error) {
      log::warning("{}; taking another port, so copies of the cluster file must be made anew",
                   error.what());
    }
  }
  return server.listen(wire::TcpAddress{host, 0});
}

void Listening::make_socket_folder() {
  fs::path folder = state_dir_ / "ipc";
  if ((folder / socket_name).native().size() < sizeof(sockaddr_un::sun_path)) {
    // Made anew, so that it is certain to be this user's own.
    std::error_code ignored;
    fs::remove_all(folder, ignored);
    if (::mkdir(folder.c_str(), 0700) != 0) {
      throw_errno(fmt::format("can't create the folder {}", folder.string()));
    }
    socket_folder_ = std::move(folder);
    return;
  }
  if (!short_folder_.empty()) {
    if (take_socket_folder(short_folder_)) return;
    log::warning("{} is no longer this scheduler's own; putting its socket elsewhere",
                 short_folder_.string());
  }
  short_folder_ = fmt::format("/tmp/kernelcast-{:016x}", random_u64());
  if (!take_socket_folder(short_folder_)) {
    throw_errno(fmt::format("can't create the folder {}", short_folder_.string()));
  }
}

/// Another user may have made it meanwhile, and a copy of the state folder names it too.
bool Listening::take_socket_folder(const fs::path& folder) {
  if (::mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST) return false;
  Descriptor held(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  struct stat status{};
  if (!held || ::fstat(held.get(), &status) != 0) return false;
  if (status.st_uid != ::geteuid() || (status.st_mode & 0077) != 0) return false;
  if (::flock(held.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return false;
  socket_folder_lock_ = std::move(held);
  socket_folder_ = folder;
  return true;
}

}  // namespace kernelcast::scheduler
