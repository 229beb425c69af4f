// A real cluster on loopback with a client at work, and raw connections to its two kinds of port.
#pragma once

#include <optional>
#include <set>
#include <sstream>

#include <zmq.hpp>

#include "harness/kernels.hpp"
#include "harness/processes.hpp"
#include "harness/programs.hpp"
#include "wire/cluster_file.hpp"
#include "wire/frames.hpp"

namespace kernelcast::testing {

struct Port {
  std::string role;
  std::string url;
  std::string public_key;
  pid_t process = 0;
};

/// Of a child that has one listening socket, on IPv4 loopback.
inline std::string listening_url(pid_t pid) {
  std::set<std::string> files;
  std::error_code gone;
  for (const auto& entry : std::filesystem::directory_iterator(proc(pid) / "fd")) {
    files.insert(std::filesystem::read_symlink(entry, gone));
  }
  std::ifstream table(proc(pid) / "net/tcp");
  for (std::string line; std::getline(table, line);) {
    std::istringstream words(line);
    const std::vector<std::string> row(std::istream_iterator<std::string>(words), {});
    if (row.at(3) != "0A" || !files.contains("socket:[" + row.at(9) + "]")) continue;
    const int port = std::stoi(row[1].substr(row[1].find(':') + 1), nullptr, 16);
    return "tcp://127.0.0.1:" + std::to_string(port);
  }
  throw Error("the process doesn't listen");
}

class Site {
 public:
  Site() {
    client.submit(add_, 0, 0).get();
    running_ = client.submit(gate_, (cluster.folder() / "entered").string(), exit_.string());
  }

  [[nodiscard]] Port scheduler_port() {
    return {"scheduler", file.addresses.at(0), file.scheduler_public_key,
            cluster.scheduler().pid()};
  }
  [[nodiscard]] Port data_port() const {
    return {"worker", listening_url(worker.pid()), file.member_keys.public_key, worker.pid()};
  }

  /// Whether the task that has been under way all along ends well, and a new one too.
  bool unharmed() {
    write_file(exit_, "");
    return running_->get() > 0 && client.submit(add_, 20, 22).get() == 42 && !worker.poll() &&
           !cluster.scheduler().poll();
  }

  Cluster cluster;
  Process& worker = cluster.add_worker("one", 2, {"--listen", "127.0.0.1:0"});
  wire::ClusterFile file = wire::read_cluster_file(cluster.file());
  Client client = Client::connect(cluster.file());

 private:
  Kernel<long(long, long)> add_ = define_add(client);
  Kernel<int(std::string_view, std::string_view)> gate_ = define_gate(client);
  std::filesystem::path exit_ = cluster.folder() / "exit";
  std::optional<Future<int>> running_;
};

/// Sends whatever the test wants. Each wait gives up after a minute.
class RawPeer {
 public:
  RawPeer(const Port& port, const std::optional<wire::KeyPair>& keys) {
    for (zmq::socket_t* socket : {&socket_, &events_}) {
      socket->set(zmq::sockopt::linger, 0);
      socket->set(zmq::sockopt::rcvtimeo, 60'000);
      socket->set(zmq::sockopt::sndtimeo, 60'000);
    }
    if (keys) {
      socket_.set(zmq::sockopt::curve_serverkey, port.public_key);
      socket_.set(zmq::sockopt::curve_publickey, keys->public_key);
      socket_.set(zmq::sockopt::curve_secretkey, keys->secret_key);
    }
    zmq_socket_monitor(socket_.handle(), "inproc://events",
                       ZMQ_EVENT_DISCONNECTED | ZMQ_EVENT_HANDSHAKE_FAILED_AUTH);
    events_.connect("inproc://events");
    socket_.connect(port.url);
  }
  ~RawPeer() { zmq_socket_monitor(socket_.handle(), nullptr, 0); }

  void open() {
    send({.kind = wire::FrameKind::open});
    epoch_ = wire::read_frame(await(wire::FrameKind::accept)).head.epoch;
  }

  void send_bytes(std::string_view bytes, zmq::send_flags flags = zmq::send_flags::none) {
    socket_.send(zmq::buffer(bytes), flags);
  }

  /// The head's epoch is added to the connection's.
  void send(wire::FrameHead head, ByteSpan content = {}) {
    head.epoch += epoch_;
    socket_.send(wire::make_frame(head, content), zmq::send_flags::none);
  }

  void send_envelope(ByteSpan envelope) {
    for (ByteReader rest(envelope); !rest.done();) {
      send({.envelope_bytes = static_cast<std::uint32_t>(envelope.size())},
           rest.take(std::min(rest.remaining(), wire::max_fragment_bytes)));
    }
  }

  /// Passes over frames of other kinds.
  zmq::message_t await(wire::FrameKind kind) {
    for (zmq::message_t message; socket_.recv(message);) {
      if (wire::read_frame(message).head.kind == kind) return message;
    }
    throw Error("the frame never came");
  }

  std::string refusal() {
    return std::string(text_of(wire::read_frame(await(wire::FrameKind::refuse)).content));
  }

  /// Whether the connection ends with nothing more said.
  bool cut_off() {
    zmq::message_t message;
    if (!events_.recv(message)) return false;
    while (socket_.recv(message, zmq::recv_flags::dontwait)) {
      if (wire::read_frame(message).head.kind != wire::FrameKind::probe) return false;
    }
    return true;
  }

 private:
  zmq::context_t context_;
  zmq::socket_t socket_{context_, zmq::socket_type::dealer};
  zmq::socket_t events_{context_, zmq::socket_type::pair};
  std::uint64_t epoch_ = 0;
};

}  // namespace kernelcast::testing
