#include "scheduler/shell.hpp"

#include <csignal>
#include <utility>

#include <boost/asio/io_context.hpp>
#include <boost/asio/signal_set.hpp>
#include <fmt/format.h>

#include "scheduler/core.hpp"
#include "scheduler/published_files.hpp"
#include "scheduler/state_folder.hpp"
#include "support/log.hpp"
#include "wire/server.hpp"

namespace kernelcast::scheduler {
namespace {

class Shell final : wire::Server::Listener {
 public:
  explicit Shell(const Options& options)
      : signals_(io_, SIGINT, SIGTERM),
        folder_(options.state_dir),
        published_(options.state_dir / "published"),
        core_(published_, published_.load()),
        server_(io_, folder_.scheduler_keys(), folder_.member_keys().public_key, *this) {
    options.supervision.begin();
    signals_.async_wait([this](boost::system::error_code /*error*/, int /*signal*/) {
      core_.stop();
      on_quiet();
    });
  }

  void listen(const std::vector<wire::TcpAddress>& addresses) {
    std::vector<std::string> urls;
    if (addresses.empty()) urls.push_back(server_.listen(folder_.make_socket_path()));
    for (const auto& address : addresses) {
      for (auto& url : server_.listen(address)) urls.push_back(std::move(url));
    }
    const auto file = folder_.write_cluster_file(urls);
    log::info("listening on {}; the cluster file is {}", fmt::join(urls, ", "), file.string());
  }

  void run() { io_.run(); }

 private:
  void on_envelope(PeerId peer, const Bytes& envelope) override {
    core_.on_envelope(peer, envelope, Clock::now());
  }
  void on_closed(PeerId peer) override { core_.on_closed(peer, Clock::now()); }
  void on_congestion(PeerId peer, bool congested) override { core_.on_congestion(peer, congested); }

  void on_quiet() override {
    for (auto& [peer, outbox] : core_.take_mail(Clock::now())) server_.send(peer, outbox.take());
    if (core_.stopped()) io_.stop();
  }

  boost::asio::io_context io_{1};
  boost::asio::signal_set signals_;
  StateFolder folder_;
  PublishedFiles published_;
  Core core_;
  wire::Server server_;
};

}  // namespace

void run(const Options& options) {
  std::vector<wire::TcpAddress> addresses;
  addresses.reserve(options.listen.size());
  for (const auto& text : options.listen) addresses.push_back(wire::TcpAddress::parse(text));

  Shell shell(options);
  shell.listen(addresses);
  options.supervision.announce_ready();
  shell.run();
  log::info("stopped");
  // While the signals are still caught: a dying parent's threads send one each.
  std::error_code ignored;
  if (options.temporary) std::filesystem::remove_all(options.state_dir, ignored);
}

}  // namespace kernelcast::scheduler
