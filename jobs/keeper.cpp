#include "jobs/keeper.hpp"

#include <condition_variable>
#include <deque>
#include <map>

#include "jobs/driver.hpp"
#include "support/log.hpp"
#include "support/signals.hpp"

namespace kernelcast::jobs {
namespace {

using namespace std::chrono_literals;

/// Rows that end within this time of a commit share the next.
constexpr auto commit_gap = 20ms;
constexpr auto retry_delay = 500ms;
/// A small step fits in the journal's reserve, and so works on a full disk.
constexpr int large_sweep_parts = 256;
constexpr int small_sweep_parts = 2;

/// Its thread answers requests, saves what the drivers have finished, and sleeps if there is none.
class Keeper final : public scheduler::JobKeeper {
 public:
  explicit Keeper(Surroundings surroundings)
      : surroundings_(std::move(surroundings)), ledger_(surroundings_.state_dir / "jobs.sqlite") {
    ledger_.summaries();  // A file without its tables is refused now.
    thread_ = thread_without_signals([this] { run(); });
  }
  Keeper(const Keeper&) = delete;
  Keeper& operator=(const Keeper&) = delete;

  ~Keeper() override {
    tell([&] { stopping_ = true; });
    thread_.join();
  }

  void start(const wire::ClusterFile& cluster) override {
    tell([&] { events_.emplace_back([this, cluster] { on_start(cluster); }); });
  }

  void on_request(wire::PeerId peer, wire::JobRequest request) override {
    tell([&] {
      events_.emplace_back([this, peer, asked = std::move(request)] { answer(peer, asked); });
    });
  }

 private:
  template <class Change>
  void tell(Change change) {
    const std::scoped_lock lock(mutex_);
    change();
    changed_.notify_one();
  }

  void run() {
    std::unique_lock lock(mutex_);
    while (!stopping_) {
      if (chores_due_ && Clock::now() >= chores_time_) {
        chores_due_ = false;
        lock.unlock();
        do_chores();
        lock.lock();
      }
      if (!events_.empty()) {
        const auto event = std::move(events_.front());
        events_.pop_front();
        lock.unlock();
        event();
        lock.lock();
      } else if (!stopping_) {
        chores_due_ ? void(changed_.wait_until(lock, chores_time_)) : changed_.wait(lock);
      }
    }
    lock.unlock();
    for (auto& [job, driver] : drivers_) driver.stop();
    for (auto& [job, driver] : drivers_) driver.save();
    drivers_.clear();
  }

  void want_chores() {
    tell([&] { chores_due_ = true; });
  }

  void on_start(const wire::ClusterFile& cluster) {
    cluster_ = cluster;
    roster_changed_ = sweeping_ = true;
    want_chores();
  }

  void do_chores() {
    bool saved = true;
    for (auto& [job, driver] : drivers_) saved = driver.save() && saved;
    bool stuck = !saved;
    try {
      update_roster();
      if (sweeping_) sweep();
      trouble_.clear();
    } catch (const std::exception& error) {
      if (std::exchange(trouble_, error.what()) != error.what()) log::warning("{}", trouble_);
      stuck = true;
    }
    if (stuck || sweeping_) want_chores();
    chores_time_ = Clock::now();
    // A sweep that goes on is making room, perhaps for the rows that couldn't be saved.
    if (!sweeping_ || !trouble_.empty()) chores_time_ += stuck ? retry_delay : commit_gap;
  }

  /// Gives the oldest unfinished jobs a driver each.
  void update_roster() {
    const auto has_ended = [&](auto& entry) { return ledger_.summary(entry.first).ended(); };
    if (std::erase_if(drivers_, has_ended) > 0) roster_changed_ = true;
    if (!roster_changed_ || !cluster_) return;
    for (const Summary& summary : ledger_.summaries(/*only_running=*/true)) {
      if (drivers_.size() == max_running_jobs) break;
      drivers_.try_emplace(summary.job,
                           Driver::Surroundings{ledger_, *cluster_, surroundings_.cache_dir,
                                                [this] { want_chores(); }},
                           summary.job);
    }
    roster_changed_ = false;
  }

  void sweep() {
    sweeping_ = false;  // If even a small step fails, the next upload or deletion tries again.
    try {
      sweeping_ = ledger_.sweep(large_sweep_parts);
    } catch (const Error&) {
      sweeping_ = ledger_.sweep(small_sweep_parts);
    }
  }

  void answer(wire::PeerId peer, const wire::JobRequest& request) {
    try {
      Reply reply = std::visit([this](const auto& asked) { return serve(asked); },
                               decode_request(request.body.span()));
      for (Summary& summary : reply.jobs) add_present_state(summary);
      surroundings_.answer(peer, wire::JobReply{request.request, encode(reply)});
    } catch (const std::exception& error) {
      surroundings_.answer(
          peer, wire::Refused{request.request, failure_of(error, FailureKind::argument)});
    }
  }

  void add_present_state(Summary& summary) const {
    if (summary.state != State::running) return;
    if (const auto driver = drivers_.find(summary.job); driver != drivers_.end()) {
      summary.trouble = driver->second.trouble();
    } else {
      summary.trouble = trouble_;
      if (drivers_.size() == max_running_jobs) summary.state = State::queued;
    }
  }

  Reply serve(const Upload& upload) {
    ledger_.upload(upload);
    if (upload.header) roster_changed_ = sweeping_ = true;
    want_chores();
    return {};
  }

  Reply serve(const List& list) {
    return {.jobs = list.job ? std::vector{ledger_.summary(*list.job)} : ledger_.summaries()};
  }

  Reply serve(const Read& read) { return {.parts = ledger_.read(read)}; }

  Reply serve(const Cancel& cancel) {
    if (const auto driver = drivers_.find(cancel.job); driver != drivers_.end()) {
      driver->second.save();
    }
    ledger_.end(cancel.job, State::cancelled);
    dismiss(cancel.job);
    return serve(List{cancel.job});
  }

  Reply serve(const Delete& request) {
    ledger_.remove(request.job);
    sweeping_ = true;
    dismiss(request.job);
    return {};
  }

  void dismiss(const std::string& job) {
    drivers_.erase(job);
    roster_changed_ = true;
    want_chores();
  }

  Surroundings surroundings_;
  Ledger ledger_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> events_;
  bool chores_due_ = false;
  bool stopping_ = false;

  // The thread's own.
  std::optional<wire::ClusterFile> cluster_;
  std::map<std::string, Driver> drivers_;
  Time chores_time_;
  bool roster_changed_ = false;
  bool sweeping_ = false;
  std::string trouble_;

  std::thread thread_;
};

}  // namespace

std::unique_ptr<scheduler::JobKeeper> open_keeper(scheduler::JobKeeper::Surroundings surroundings) {
  return std::make_unique<Keeper>(std::move(surroundings));
}

}  // namespace kernelcast::jobs
