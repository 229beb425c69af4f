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

#include <kernelcast/detail/members.hpp>
#include <kernelcast/error.hpp>
#include <kernelcast/types.hpp>

namespace kernelcast {

/// A map's outcome, row by row.
template <class T>
struct Partial {
  T results;  ///< With zeros or an empty value in each row that failed.
  std::map<std::int64_t, std::exception_ptr> errors;
};

class Client;
template <class T>
class Completed;

/// Ends exactly once, with a value or an Error. Copies share one task, and when the last of them
/// goes, its value is freed, and a task that hasn't ended is cancelled unless another needs it. It
/// is an argument wherever a `T` is one. Safe to use from many threads, and after its Client has
/// gone.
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
  /// A large result stays on its worker until this, or `view`, is first called.
  T get() const {
    detail::check(job());
    return read_(job());
  }

  /// Like `get`, but without the copy: a `std::span`, a `View` or a `std::string_view`, which is
  /// valid as long as this future or a copy of it is.
  [[nodiscard]] auto view() const&
    requires detail::Viewable<T>
  {
    detail::check(job());
    return detail::view_member<T>(job(), member_);
  }
  void view() const&& = delete;

  /// The future of one member of a tuple, which shares this one's task. For a map of tuples, that
  /// member of every row.
  template <std::size_t Index, class Member = detail::MemberOf<T, Index>>
  [[nodiscard]] Future<typename Member::Type> element() const {
    return {*link().job, &Member::read, Index};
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
  friend struct detail::Linker;
  template <class Other>
  friend class Future;
  using Read = T (*)(const detail::Job&);

  Future(std::shared_ptr<detail::Job> job, Read read, std::uint32_t member = 0)
      : job_(std::move(job)), read_(read), member_(member) {}

  [[nodiscard]] detail::LinkRef link() const {
    if (!job_) throw Error("this future has no task: it is empty, or was moved from");
    return {&job_, member_};
  }
  [[nodiscard]] detail::Job& job() const { return **link().job; }

  std::shared_ptr<detail::Job> job_;
  Read read_ = nullptr;
  std::uint32_t member_ = 0;
};

}  // namespace kernelcast
