#include "scheduler/shell.hpp"

#include <csignal>
#include <unordered_set>
#include <utility>

#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "scheduler/core.hpp"
#include "scheduler/depot_storage.hpp"
#include "scheduler/listening.hpp"
#include "scheduler/published_files.hpp"
#include "scheduler/state_folder.hpp"
#include "support/host.hpp"
#include "support/log.hpp"
#include "wire/server.hpp"

namespace kernelcast::scheduler {
namespace {

bool is_depot_hello(const Bytes& envelope) {
  ByteReader reader(envelope.span());
  return !reader.done() &&
         std::holds_alternative<wire::DepotHello>(wire::read_message(reader).message);
}

class Shell final : wire::Server::Listener {
 public:
  explicit Shell(const Options& options)
      : signals_(io_, SIGINT, SIGTERM, SIGUSR1),
        folder_(options.state_dir, options.temporary),
        listening_(folder_.path()),
        published_(options.state_dir / "published"),
        depot_(depot_options(options)),
        storage_(depot_, options.cache_dir, [this](auto event) { post(std::move(event)); }),
        core_(published_, storage_, published_.load(),
              {.reconnect_timeout = options.reconnect_timeout, .temporary = options.temporary}),
        server_(io_, folder_.scheduler_keys(), folder_.member_keys().public_key, *this,
                {.silence_limit =
                     std::chrono::ceil<std::chrono::milliseconds>(options.heartbeat_timeout)}),
        jobs_(open_jobs(options)),
        monitor_(open_monitor(options)) {
    options.supervision.begin();
    // The first event, from which its activity's times count.
    core_.take_mail(Clock::now());
    signals_.async_wait([this](boost::system::error_code /*error*/, int signal) {
      if (signal == SIGUSR1) return step_aside();
      core_.stop();
      on_quiet();
    });
  }

  void listen(const std::vector<wire::TcpAddress>& addresses) {
    const auto cluster = folder_.write_cluster_file(listening_.begin(server_, addresses));
    log::info("listening on {}; the cluster file is {}", fmt::join(cluster.addresses, ", "),
              folder_.cluster_file().string());
    if (monitor_) {
      core_.set_dashboard_link(monitor_->link());
      log::info("the dashboard is at {}", monitor_->link());
    }
    if (jobs_) jobs_->start(cluster);
  }

  void run() { io_.run(); }

 private:
  store::Depot::Options depot_options(const Options& options) {
    return {.cluster = {{}, folder_.scheduler_keys().public_key, folder_.member_keys()},
            .serves_host = true,
            // The shelf takes 0 for no limit.
            .shelf = {std::max<std::uint64_t>(
                          options.memory_bytes.value_or(available_memory_bytes() / 4), 1),
                      options.state_dir},
            .on_pushed =
                [this](ValueId value, std::uint64_t size_bytes) {
                  post([=](Core& core, Time now) { core.on_pushed(value, size_bytes, now); });
                },
            .send =
                [this](PeerId peer, std::vector<Buffer> envelopes) {
                  boost::asio::post(io_, [this, peer, all = std::move(envelopes)]() mutable {
                    server_.send(peer, std::move(all));
                  });
                }};
  }

  std::unique_ptr<JobKeeper> open_jobs(const Options& options) {
    if (!options.open_jobs) return nullptr;
    return options.open_jobs(
        {.state_dir = folder_.path(),
         .cache_dir = options.cache_dir,
         .answer = [this](PeerId peer, wire::Message reply) {
           boost::asio::post(io_, [this, peer, reply = std::move(reply)] { answer(peer, reply); });
         }});
  }

  std::unique_ptr<Monitor> open_monitor(const Options& options) {
    if (!options.open_monitor) {
      std::filesystem::remove(folder_.dashboard_link_file());
      return nullptr;
    }
    return options.open_monitor(
        {.token_file = folder_.dashboard_token_file(),
         .link_file = folder_.dashboard_link_file(),
         .ask = [this](wire::activity::Query query, Monitor::Receiver receiver) {
           boost::asio::post(io_, [this, query, receiver = std::move(receiver)] {
             const Time began = Clock::now();
             auto report = core_.activity(query, began);
             receiver(std::move(report), seconds_between(began, Clock::now()));
           });
         }});
  }

  /// Says no goodbye, so that peers take it for lost and wait for the next scheduler.
  void step_aside() {
    log::info("stepping aside: workers and clients wait for a restart");
    on_quiet();
    io_.stop();
  }

  void answer(PeerId peer, const wire::Message& reply) {
    wire::Outbox outbox;
    outbox.add(reply);
    server_.send(peer, outbox.take());
  }

  void pass_on_job_requests() {
    for (auto& [peer, request] : core_.take_job_requests()) {
      if (jobs_) {
        jobs_->on_request(peer, std::move(request));
      } else {
        answer(peer, wire::Refused{request.request,
                                   {FailureKind::argument,
                                    "an embedded cluster ends with its client, and so keeps no "
                                    "detached jobs; start a kernelcast-scheduler"}});
      }
    }
  }

  /// From any thread.
  void post(DepotStorage::Event event) {
    boost::asio::post(io_, [this, event = std::move(event)] {
      event(core_, Clock::now());
      // After the events that are already waiting, so that their mail leaves together.
      if (std::exchange(mail_due_, true)) return;
      boost::asio::post(io_, [this] {
        mail_due_ = false;
        on_quiet();
      });
    });
  }

  void on_envelope(PeerId peer, const Bytes& envelope) override {
    if (depot_peers_.contains(peer)) {
      depot_.on_envelope(peer, envelope);
    } else if (core_.knows(peer)) {
      core_.on_envelope(peer, envelope, Clock::now());
    } else if (is_depot_hello(envelope)) {
      depot_peers_.insert(peer);
    } else {
      core_.on_envelope(peer, envelope, Clock::now());
      if (core_.is_worker(peer)) server_.expect_heartbeats(peer);
    }
  }

  void on_closed(PeerId peer) override {
    if (depot_peers_.erase(peer) > 0) return depot_.on_closed(peer);
    core_.on_closed(peer, Clock::now());
  }

  void on_congestion(PeerId peer, bool congested) override { core_.on_congestion(peer, congested); }

  void on_quiet() override {
    for (auto& [peer, outbox] : core_.take_mail(Clock::now())) server_.send(peer, outbox.take());
    pass_on_job_requests();
    if (core_.stopped()) io_.stop();
    if (std::exchange(wake_time_, core_.wake_time()) != core_.wake_time()) set_timer();
  }

  void set_timer() {
    timer_.cancel();
    if (!wake_time_) return;
    timer_.expires_at(*wake_time_);
    timer_.async_wait([this](boost::system::error_code error) {
      if (!error) on_quiet();
    });
  }

  boost::asio::io_context io_{1};
  boost::asio::signal_set signals_;
  boost::asio::steady_timer timer_{io_};
  std::optional<Time> wake_time_;
  bool mail_due_ = false;
  StateFolder folder_;
  Listening listening_;
  PublishedFiles published_;
  store::Depot depot_;
  std::unordered_set<PeerId> depot_peers_;
  DepotStorage storage_;
  Core core_;
  wire::Server server_;
  std::unique_ptr<JobKeeper> jobs_;
  std::unique_ptr<Monitor> monitor_;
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
