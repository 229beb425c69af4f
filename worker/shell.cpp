#include "worker/shell.hpp"

#include <csignal>
#include <utility>

#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>

#include "support/log.hpp"
#include "support/programs.hpp"
#include "wire/lasting_connection.hpp"
#include "worker/code_store.hpp"
#include "worker/core.hpp"
#include "worker/data_port.hpp"
#include "worker/resources.hpp"
#include "worker/runner_pool.hpp"
#include "worker/value_store.hpp"

namespace kernelcast::worker {
namespace {

/// How long a worker that is handing back its values waits while nothing moves.
constexpr std::chrono::seconds drain_patience{10};

std::optional<Clock::duration> on_the_clock(std::optional<wire::Seconds> time) {
  if (!time) return std::nullopt;
  return std::chrono::ceil<Clock::duration>(*time);
}

class Shell final : wire::LastingConnection::Listener {
 public:
  Shell(const Options& options, const wire::Destination& destination)
      : options_(options),
        memory_(options.memory_bytes, options.slots),
        signals_(io_, SIGINT, SIGTERM, SIGUSR1),
        timer_(io_),
        code_(
            io_, options.cache_dir, options.cpu,
            [this](const auto& event) {
              event(core_.kernels());
              on_quiet();
            },
            [this] { runners_.retire_all(); }),
        storage_(io_, depot_options(destination.cluster),
                 [this](const auto& event) {
                   event(core_.values());
                   on_quiet();
                 }),
        runners_(io_, options.slots,
                 {find_program("kernelcast-runner"), options.runner_descriptors,
                  memory_.runner_spare_bytes},
                 runner_hooks()),
        core_({options.name, options.slots, options.cpu.empty() ? describe_host_cpu() : options.cpu,
               storage_.location(), random_u64()},
              code_, storage_, runners_),
        connection_(io_, destination, "this worker's --reconnect-timeout", *this) {
    core_.set_patience({on_the_clock(options.idle_timeout), on_the_clock(options.hand_over_after)});
  }

  void run() {
    options_.supervision.begin();
    await_signal();
    on_quiet();
    io_.run();
    if (core_.phase() != Core::Phase::dismissed) throw ClusterError(loss_);
    log::info("stopped");
  }

 private:
  [[nodiscard]] store::Depot::Options depot_options(const wire::ClusterFile& cluster) const {
    return {.cluster = cluster,
            .serves_host = true,
            .listen = choose_data_port(options_.listen, cluster),
            .shelf = {.memory_bytes = memory_.shelf_bytes, .spill_folder = options_.spill_dir}};
  }

  RunnerPool::Hooks runner_hooks() {
    return {
        .supplies = {.find_code = [this](KernelRef kernel) { return code_for_runner(kernel); },
                     .find_blob = [this](ValueId value) { return storage_.find(value); },
                     .short_of_memory =
                         [this] { return storage_.counts().memory_bytes > memory_.thrifty_bytes; }},
        .on_idle = [this](SlotIndex slot) { core_.slots().on_runner_idle(slot); },
        .on_died =
            [this](SlotIndex slot, const Failure& crash) {
              core_.slots().on_runner_died(slot, crash, Clock::now());
            },
        .on_quiet = [this] { on_quiet(); }};
  }

  int code_for_runner(KernelRef kernel) {
    if (code_.finds_libraries_replaced(kernel)) {
      core_.kernels().on_libraries_mixed(kernel, digest_of(bytes_of(std::to_string(random_u64()))));
    }
    return code_.code_of(kernel);
  }

  void await_signal() {
    signals_.async_wait([this](boost::system::error_code /*error*/, int signal) {
      await_signal();
      on_signal(signal);
      on_quiet();
    });
  }

  void on_signal(int signal) {
    if (signal == SIGUSR1) {
      log::info("retiring: running tasks may finish, and no more will start");
      return core_.retire(Clock::now());
    }
    if (!std::exchange(told_to_stop_, true)) return core_.drain(Clock::now());
    core_.leave();
  }

  void leave_if_stalled() {
    drain_timer_.expires_after(drain_patience);
    drain_timer_.async_wait([this, before = progress()](boost::system::error_code /*error*/) {
      if (progress() != before) return leave_if_stalled();
      log::warning("nothing has moved for {} s; leaving without handing back all values",
                   drain_patience.count());
      leave();
    });
  }

  std::uint64_t progress() { return envelopes_ + storage_.counts().sent_bytes; }

  void leave() {
    core_.leave();
    on_quiet();
  }

  void on_envelope(const Bytes& envelope) override {
    ++envelopes_;
    const bool was_connected = core_.connected();
    core_.on_envelope(envelope, Clock::now());
    if (was_connected || !core_.terms() || !core_.connected()) return;
    if (connection_.on_welcome(*core_.terms()))
      return storage_.on_reconnected(connection_.cluster());
    log::info("joined as {}, with {} slots and {} MiB for large values", options_.name,
              options_.slots, options_.memory_bytes >> 20);
    options_.supervision.announce_ready();
  }

  void on_interrupted() override {
    core_.start_over(Clock::now());
    on_quiet();
  }

  void on_closed(const std::string& reason) override {
    if (core_.phase() == Core::Phase::draining) core_.leave();
    loss_ = reason;
    io_.stop();
  }

  void on_quiet() override {
    const Core::Turn turn = core_.conclude(Clock::now());
    if (turn.sends) connection_.send(core_.outbox().take());
    if (core_.phase() == Core::Phase::dismissed) {
      connection_.stop_waiting();
      return io_.stop();
    }
    if (core_.phase() == Core::Phase::draining && !std::exchange(drain_watched_, true)) {
      connection_.stop_waiting();
      leave_if_stalled();
    }
    if (turn.due) wake_at(*turn.due);
  }

  /// A timer that is set too early is left alone: a needless wake-up costs less than setting it
  /// again for every batch.
  void wake_at(Time due) {
    if (timer_set_ && timer_.expiry() <= due) return;
    timer_set_ = true;
    timer_.expires_at(due);
    timer_.async_wait([this](boost::system::error_code error) {
      if (error) return;
      timer_set_ = false;
      on_quiet();
    });
  }

  Options options_;
  MemoryPlan memory_;
  boost::asio::io_context io_{1};
  boost::asio::signal_set signals_;
  boost::asio::steady_timer timer_;
  bool timer_set_ = false;
  boost::asio::steady_timer drain_timer_{io_};
  bool told_to_stop_ = false;
  bool drain_watched_ = false;
  std::uint64_t envelopes_ = 0;
  std::string loss_;
  CodeStore code_;
  ValueStore storage_;
  RunnerPool runners_;
  Core core_;
  wire::LastingConnection connection_;
};

}  // namespace

void run(const Options& options) {
  Shell(options, wire::Destination::read(options.cluster_file, options.reconnect_timeout)).run();
}

}  // namespace kernelcast::worker
