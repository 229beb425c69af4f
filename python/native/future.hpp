// Python's `Future`: a job, and what turns its outcome into objects.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "bindings.hpp"
#include "client/job.hpp"
#include "gil.hpp"
#include "outline.hpp"

namespace kernelcast::python {

class Specialization;

/// It keeps no exception, whose traceback could lead back to it: the collector never looks inside.
class Future {
 public:
  struct Call {
    nb::object client;          ///< Kept open for it, until its outcome is here.
    nb::object specialization;  ///< Null for a put.
    std::shared_ptr<detail::Job> job;
    std::int64_t rows = 0;  ///< Of a map.
    float compile_s = 0;    ///< Spent in this process.
  };

  /// Not a class of nanobind's, whose table of instances would double the cost of a task.
  static nb::handle type();
  /// A put has its `outline` from the start.
  static nb::object make(Call call, nb::object outline = {});
  /// Throws a TypeError for any other object.
  static Future& from(nb::handle object);

  /// `future[index]`. Throws a TypeError unless its result is a tuple, or an IndexError.
  static nb::object member(nb::handle future, Py_ssize_t index);

  Future(Call call, nb::object outline) : call_(std::move(call)), outline_(std::move(outline)) {}

  [[nodiscard]] const Call& call() const { return call_; }
  [[nodiscard]] detail::Job& job() const { return *call_.job; }
  [[nodiscard]] Specialization& specialization() const;
  /// The kernel's, or "put".
  [[nodiscard]] std::string_view name() const;
  /// Such as "[1][0]" for a member, and otherwise empty.
  [[nodiscard]] std::string path() const;

  const Outline& outline() { return *nb::inst_ptr<Outline>(outline_object()); }
  nb::handle outline_object();
  /// Of its tuple. Throws a TypeError for any other result.
  std::size_t count_members();

  /// Whether it is done.
  bool wait(std::optional<std::chrono::nanoseconds> limit);
  /// Throws a TimeoutError instead.
  void require_done(Timeout timeout);

  /// Likewise, but a large result is also brought here.
  bool fetch(std::optional<std::chrono::nanoseconds> limit);
  void require_fetched(Timeout timeout);

  // These are for a future that is done, and the last two for one that is fetched.

  /// Its failure, or that of a map's first row to have one; otherwise None.
  [[nodiscard]] nb::object exception() const;
  /// Throws `exception()`. It is the same object every time.
  nb::object result();
  /// The result, blank where rows failed, and their exceptions by row.
  nb::tuple partial();

 private:
  nb::object value();
  [[nodiscard]] nb::object make_value() const;
  [[noreturn]] void raise_timeout() const;

  Call call_;
  nb::object outline_;
  nb::object whole_;  ///< For a member: the future of its tuple, which keeps the client open.
  Py_ssize_t index_ = 0;
  nb::object value_;
};

void bind_futures(nb::module_& module);

}  // namespace kernelcast::python
