#include "harness/usage.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <set>
#include <sstream>

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "harness/processes.hpp"
#include "support/failure.hpp"
#include "support/files.hpp"

namespace kernelcast::testing {
namespace {

struct OpenFile {
  std::string name;
  ino_t inode;
  std::uint64_t size_bytes;  ///< Without its holes.
};

std::vector<OpenFile> files_of(pid_t pid) {
  std::vector<OpenFile> files;
  std::error_code gone;
  for (std::filesystem::directory_iterator entry(proc(pid) / "fd", gone), end; entry != end;
       entry.increment(gone)) {
    const std::string name = std::filesystem::read_symlink(*entry, gone);
    if (struct stat facts{}; ::stat(entry->path().c_str(), &facts) == 0) {
      files.push_back({name, facts.st_ino, static_cast<std::uint64_t>(facts.st_blocks) * 512});
    }
  }
  return files;
}

std::vector<pid_t> family_of(pid_t pid) {
  std::vector<pid_t> family = descendants_of(pid);
  family.push_back(pid);
  return family;
}

/// Asks for every connection's `tcp_info`, as `ss` does.
Descriptor request_connections() {
  Descriptor netlink(::socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  struct {
    nlmsghdr header;
    inet_diag_req_v2 body;
  } const request{{sizeof request, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | NLM_F_DUMP},
                  {AF_INET, IPPROTO_TCP, 1 << (INET_DIAG_INFO - 1), 0, ~0U}};
  if (::send(netlink.get(), &request, sizeof request, 0) < 0) throw_errno("can't list sockets");
  return netlink;
}

/// `attributes` follow one connection's `inet_diag_msg`.
tcp_info info_among(ByteSpan attributes) {
  tcp_info info{};
  for (std::size_t at = 0; at < attributes.size();) {
    const auto attribute = ByteReader(attributes.subspan(at)).get<rtattr>();
    if (attribute.rta_type == INET_DIAG_INFO) {
      std::memcpy(&info, &attributes[at + sizeof attribute],
                  std::min(sizeof info, attribute.rta_len - sizeof attribute));
    }
    at += RTA_ALIGN(attribute.rta_len);
  }
  return info;
}

/// A memory file that is only mapped shows no size, so its resident pages stand for it.
void add_mapped(pid_t pid, std::map<ino_t, std::uint64_t>& memory_files) {
  std::ifstream maps(proc(pid) / "smaps");
  ino_t inode = 0;
  for (std::string line; std::getline(maps, line);) {
    if (line.find("/memfd:") != std::string::npos) {
      std::string skipped;
      std::istringstream(line) >> skipped >> skipped >> skipped >> skipped >> inode;
    } else if (inode != 0 && line.starts_with("Rss:")) {
      std::uint64_t& size_bytes = memory_files[std::exchange(inode, 0)];
      size_bytes = std::max<std::uint64_t>(size_bytes, std::stoull(line.substr(4)) << 10);
    }
  }
}

}  // namespace

Traffic traffic_of(pid_t pid) {
  std::set<ino_t> sockets;
  for (const OpenFile& file : files_of(pid)) {
    if (file.name.starts_with("socket:")) sockets.insert(file.inode);
  }
  const Descriptor netlink = request_connections();
  Traffic traffic;
  for (std::vector<std::byte> reply(64 << 10);;) {
    const ssize_t size = ::recv(netlink.get(), reply.data(), reply.size(), 0);
    if (size <= 0) throw_errno("can't list sockets");
    for (ByteSpan rest(reply.data(), static_cast<std::size_t>(size)); !rest.empty();) {
      ByteReader reader(rest);
      const auto header = reader.get<nlmsghdr>();
      if (header.nlmsg_type == NLMSG_DONE) return traffic;
      if (header.nlmsg_type == NLMSG_ERROR) throw Error("this system doesn't list its sockets");
      if (sockets.contains(reader.get<inet_diag_msg>().idiag_inode)) {
        const tcp_info info =
            info_among(rest.first(header.nlmsg_len).subspan(NLMSG_SPACE(sizeof(inet_diag_msg))));
        traffic.sent_bytes += info.tcpi_bytes_sent - info.tcpi_bytes_retrans;
        traffic.received_bytes += info.tcpi_bytes_received;
      }
      rest = rest.subspan(NLMSG_ALIGN(header.nlmsg_len));
    }
  }
}

std::uint64_t memory_of(pid_t pid) {
  std::uint64_t total_bytes = 0;
  std::map<ino_t, std::uint64_t> memory_files;
  for (const pid_t member : family_of(pid)) {
    total_bytes += std::stoull("0" + status_field(proc(member), "RssAnon")) << 10;
    for (const OpenFile& file : files_of(member)) {
      if (file.name.starts_with("/memfd:")) memory_files[file.inode] = file.size_bytes;
    }
    add_mapped(member, memory_files);
  }
  for (const auto& [inode, size_bytes] : memory_files) total_bytes += size_bytes;
  return total_bytes;
}

std::size_t descriptors_of(pid_t pid) {
  std::size_t count = 0;
  for (const pid_t member : family_of(pid)) count += files_of(member).size();
  return count;
}

MemoryWatch::MemoryWatch(pid_t pid)
    : peak_bytes_(memory_of(pid)), sampler_([this, pid](const std::stop_token& stop) {
        for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds(20))) {
          peak_bytes_ = std::max(peak_bytes_.load(), memory_of(pid));
        }
      }) {}

}  // namespace kernelcast::testing
