// Python's `Future`: a job, and what turns its outcome into objects.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "bindings.hpp"
#include "client/job.hpp"
#include "gil.hpp"

namespace kernelcast::python {

/// It keeps no exception, whose traceback could lead back to it: the collector never looks inside.
class Future {
 public:
  struct Call {
    nb::object client;  ///< Kept open for it, until it is seen to be done.
    nb::object specialization;
    std::shared_ptr<detail::Job> job;
    std::int64_t rows = 0;        ///< Of a map.
    std::uint32_t loop_rank = 0;  ///< The extra axes of a call that broadcast.
    float compile_s = 0;          ///< Spent in this process.
  };

  /// Not a class of nanobind's, whose table of instances would double the cost of a task.
  static nb::handle type();
  static nb::object make(Call call);
  /// Throws a TypeError for any other object.
  static Future& from(nb::handle object);

  explicit Future(Call call) : call_(std::move(call)) {}

  [[nodiscard]] const Call& call() const { return call_; }
  [[nodiscard]] detail::Job& job() const { return *call_.job; }

  /// Whether it is done.
  bool wait(std::optional<std::chrono::nanoseconds> limit);
  /// Throws a TimeoutError instead.
  void require_done(Timeout timeout);

  // These are for a future that is done.

  /// Its failure, or that of a map's first row to have one; otherwise None.
  [[nodiscard]] nb::object exception() const;
  /// Throws `exception()`. It is the same object every time.
  nb::object result();
  /// The result, blank where rows failed, and their exceptions by row.
  nb::tuple partial();

 private:
  nb::object value();

  Call call_;
  nb::object value_;
};

void bind_futures(nb::module_& module);

}  // namespace kernelcast::python
