#include "jobs/driver.hpp"

#include "client/embedded_cluster.hpp"
#include "jobs/sitting.hpp"
#include "support/log.hpp"
#include "support/signals.hpp"

namespace kernelcast::jobs {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t wake_tag = 0;
constexpr std::size_t most_unsaved_bytes = std::size_t{32} << 20;
/// How soon new workers get rows, and overdue runs are noticed.
constexpr auto glance = 250ms;
constexpr auto retry_delay = 1s;

/// A Waiter takes no context, so each driver's thread leaves its flag here.
thread_local const std::atomic<bool>* stopping_here = nullptr;

/// A scheduler that is stopping never answers.
void wait_unless_stopping(const detail::Attempt& attempt) {
  while (!attempt(20ms)) {
    if (stopping_here != nullptr && *stopping_here) throw Cancelled("the job was stopped");
  }
}

/// Whether trying again would end the same way.
bool is_lasting(const std::exception& error) {
  const FailureKind kind = failure_of(error, FailureKind::cluster).kind;
  return dynamic_cast<const FormatError*>(&error) != nullptr ||
         (kind != FailureKind::cluster && kind != FailureKind::cancelled);
}

}  // namespace

Driver::Driver(Surroundings surroundings, std::string job)
    : surroundings_(std::move(surroundings)),
      job_(std::move(job)),
      thread_(thread_without_signals([this] { run(); })) {}

Driver::~Driver() {
  stop();
  thread_.join();
}

void Driver::stop() {
  stopping_ = true;
  completions_->add(wake_tag);
}

void Driver::run() {
  stopping_here = &stopping_;
  for (int attempts = 1; !stopping_; ++attempts) {
    try {
      sit();
    } catch (const std::exception& error) {
      std::unique_lock lock(mutex_);
      if (is_lasting(error)) {
        failure_ = failure_of(error, FailureKind::kernel);
        lock.unlock();
        return surroundings_.on_news();
      }
      // The first time, it is most likely the scheduler that is stopping.
      if (attempts > 1 && !stopping_) note(running_trouble_, error.what());
    }
    // The next sitting asks the ledger which rows are left, so that must have them all.
    const Time retry_time = Clock::now() + retry_delay;
    const auto all_saved = [&] {
      const std::scoped_lock lock(mutex_);
      return unsaved_.empty();
    };
    while (!stopping_ && (Clock::now() < retry_time || !all_saved())) completions_->take(glance);
  }
}

void Driver::sit() {
  detail::Session session(nullptr, {surroundings_.cluster}, surroundings_.cache_dir,
                          wait_unless_stopping);
  Sitting sitting(session, surroundings_.ledger, job_, completions_);
  while (!stopping_) {
    std::vector<Finished> refused = has_room() ? sitting.start_runs() : std::vector<Finished>();
    const auto limit = refused.empty() ? glance : 0ms;
    add(std::move(refused));
    if (const auto tag = completions_->take(limit)) add(sitting.on_ended(*tag));
    sitting.split_overdue();
  }
}

void Driver::add(std::vector<Finished> finished) {
  if (finished.empty()) return;
  std::unique_lock lock(mutex_);
  const bool first = unsaved_.empty();
  for (Finished& each : finished) {
    unsaved_bytes_ += sizeof each + each.part.data.size();
    unsaved_.push_back(std::move(each));
  }
  running_trouble_.clear();
  lock.unlock();
  if (first) surroundings_.on_news();
}

bool Driver::has_room() const {
  const std::scoped_lock lock(mutex_);
  return saving_trouble_.empty() && unsaved_bytes_ < most_unsaved_bytes;
}

bool Driver::save() {
  std::unique_lock lock(mutex_);
  const std::vector<Finished> saving = unsaved_;
  const std::size_t saving_bytes = unsaved_bytes_;
  const std::optional<Failure> failure = failure_;
  lock.unlock();
  try {
    if (!saving.empty()) surroundings_.ledger.add_results(job_, saving);
    lock.lock();
    unsaved_.erase(unsaved_.begin(), unsaved_.begin() + std::ssize(saving));
    unsaved_bytes_ -= saving_bytes;
    lock.unlock();
    if (failure) surroundings_.ledger.end(job_, State::failed, failure);
  } catch (const std::exception& error) {
    lock.lock();
    note(saving_trouble_, error.what());
    return false;
  }
  lock.lock();
  saving_trouble_.clear();
  const bool more = !unsaved_.empty();
  lock.unlock();
  if (!saving.empty()) completions_->add(wake_tag);
  if (more) surroundings_.on_news();
  return true;
}

void Driver::note(std::string& trouble, const std::string& text) {
  if (std::exchange(trouble, text) != text) log::warning("job {} is held up: {}", job_, text);
}

std::string Driver::trouble() const {
  const std::scoped_lock lock(mutex_);
  return saving_trouble_.empty() ? running_trouble_ : saving_trouble_;
}

}  // namespace kernelcast::jobs
