// The result of a task or a map, before and after it arrives.
#pragma once

#include <chrono>
#include <cstdint>
#include <exception>
#include <map>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>

#include <kernelcast/detail/bridge.hpp>
#include <kernelcast/error.hpp>
#include <kernelcast/types.hpp>

namespace kernelcast {

/// A map's outcome, row by row.
template <class T>
struct Partial {
  T results;  ///< With zeros or an empty value in each row that failed.
  std::map<std::int64_t, std::exception_ptr> errors;
};

template <class T>
class Completed;

/// Ends exactly once, with a value or an Error. Copies share one task, and when the last of them
/// goes, a task that hasn't ended is cancelled. Safe to use from many threads, and after its Client
/// has gone.
template <class T>
class Future {
 public:
  /// Has no task until another is assigned to it. Until then all but `valid` throw an Error.
  Future() = default;

  [[nodiscard]] bool valid() const noexcept { return job_ != nullptr; }
  [[nodiscard]] bool done() const { return detail::is_done(job()); }

  void wait() const { detail::wait(job()); }
  /// Returns `done()`. The task goes on either way.
  bool wait_for(std::chrono::duration<double> limit) const {
    return detail::wait_for(job(), limit);
  }

  /// Waits, then returns a copy of the result or throws the task's Error; it may be called again.
  /// For a map that is the error of the first row that failed, once all rows have ended.
  T get() const {
    detail::check(job());
    return read_(job());
  }

  /// Waits, then gives what `get` would throw, or null.
  [[nodiscard]] std::exception_ptr exception() const {
    const detail::Job& checked = job();
    try {
      detail::check(checked);
      return nullptr;
    } catch (const Error&) {
      return std::current_exception();
    }
  }

  /// Like `get`, but a map's failed rows are listed rather than thrown.
  [[nodiscard]] auto partial() const
    requires(!std::is_void_v<T>)
  {
    return Partial<T>{read_(job()), detail::row_errors(job())};
  }

  /// Ends the future with Cancelled, and stops its task even if that is running. False if it had
  /// ended already.
  bool cancel() const { return detail::cancel(job()); }

  /// Waits first.
  [[nodiscard]] Timing timing() const { return detail::timing_of(job()); }
  /// Waits, then gives what the task printed, even if it failed; for a map, in row order.
  [[nodiscard]] std::string output() const { return detail::output_of(job()); }

 private:
  friend class Client;
  friend class Completed<T>;
  using Read = T (*)(const detail::Job&);

  Future(std::shared_ptr<detail::Job> job, Read read) : job_(std::move(job)), read_(read) {}

  [[nodiscard]] detail::Job& job() const {
    if (!job_) throw Error("this future has no task: it is empty, or was moved from");
    return *job_;
  }

  std::shared_ptr<detail::Job> job_;
  Read read_ = nullptr;
};

}  // namespace kernelcast
