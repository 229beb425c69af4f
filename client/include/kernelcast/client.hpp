// The way into a cluster: define kernels, and submit tasks.
#pragma once

#include <array>
#include <filesystem>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <kernelcast/detail/links.hpp>
#include <kernelcast/detail/results.hpp>
#include <kernelcast/future.hpp>
#include <kernelcast/handle.hpp>
#include <kernelcast/kernel.hpp>
#include <kernelcast/source.hpp>
#include <kernelcast/stream.hpp>
#include <kernelcast/types.hpp>

namespace kernelcast {

/// Safe to use from many threads. It carries on across a restart of the scheduler. If that stays
/// away, or the cluster is stopped, its unfinished futures and all later calls fail with a
/// ClusterError.
class Client {
 public:
  /// Connects to the cluster whose file KERNELCAST_CLUSTER names, or else starts an embedded one.
  Client();
  /// Starts an embedded cluster, which ends with this object or this process.
  explicit Client(const ClusterOptions& options);
  /// Throws a ClusterError within seconds, listing the addresses tried.
  static Client connect(const std::filesystem::path& cluster_file,
                        const ConnectOptions& options = {});

  Client(Client&& other) noexcept;
  Client& operator=(Client&& other) noexcept;
  /// Its unfinished futures end with Cancelled. Finished ones keep their results: large ones
  /// are fetched first, except those that were passed to a task.
  ~Client();

  /// Compiles the source to a definition, and returns once the cluster has it. Throws a
  /// CompileError, or an ArgumentError if the kernel's signature isn't `Call` (see Kernel).
  template <class Call>
  Kernel<Call> define(const Source& source, const KernelOptions& options = {}) {
    return {detail::define(session(), source, options, declared<Call>()), {}};
  }

  /// A kernel that the cluster holds, by its published name, its ID or a unique prefix of 8 or more
  /// digits.
  template <class Call>
  Kernel<Call> kernel(const std::string& reference) {
    return {detail::find_kernel(session(), reference, declared<Call>()), {}};
  }

  /// Keeps the kernel on the cluster under this name, in place of any other, also when the
  /// scheduler restarts. A name has letters, digits and `_ - :`.
  template <class Call>
  void publish(const Kernel<Call>& kernel, const std::string& name) {
    detail::publish(session(), *kernel.handle(), name);
  }

  /// Copies a value to the cluster, where any number of tasks can then read it. Takes whatever
  /// `submit` does. Waits only while much that was put earlier is still on its way.
  template <class A, class T = detail::Owned<A>>
  [[nodiscard]] Handle<T> put(const A& value) {
    return Handle<T>(detail::put(session(), detail::put_type<T>(), detail::element_alignment<T>(),
                                 detail::ArgumentOf<T>(value).ref()));
  }

  /// One call. Returns once the arguments are copied, and waits only while this client's queue is
  /// full. Throws an ArgumentError if an integer doesn't fit or the arrays' extents disagree.
  /// Futures and handles may be arguments; one that fails gives its own error to this call.
  template <class R, class... Parameters, class... Arguments>
    requires(sizeof...(Arguments) == sizeof...(Parameters) &&
             (detail::OperandFor<Arguments, Parameters> && ...))
  [[nodiscard]] Future<R> submit(const Kernel<R(Parameters...)>& kernel,
                                 const Arguments&... arguments) {
    const auto send = [&](const auto&... held) {
      if constexpr ((detail::LinkFor<Arguments, Parameters> || ...)) {
        const std::array operands{detail::operand_ref(held)...};
        return detail::submit_linked(session(), kernel.handle(), kernel.options_, operands);
      } else {
        const std::array<detail::ValueRef, sizeof...(held)> values{held.ref()...};
        return detail::submit(session(), kernel.handle(), kernel.options_, values);
      }
    };
    return [&]<std::size_t... Input>(std::index_sequence<Input...>) {
      return Future<R>(
          send(detail::hold_operand<Parameters>(arguments, *kernel.handle(), Input)...),
          &detail::task_result<R>);
    }(std::index_sequence_for<Parameters...>());
  }

  /// A call for each row, giving a vector of the results in row order. An argument that `submit`
  /// would take goes whole to every row. Any other is a column: a range of such values, or an
  /// array of one rank more. All columns have one length. A row that fails stops no other.
  template <class R, class... Parameters, class... Arguments>
    requires(sizeof...(Arguments) == sizeof...(Parameters) &&
             ((detail::LinkFor<Arguments, Parameters> ||
               detail::MapArgumentFor<Arguments, Parameters>) &&
              ...) &&
             !(detail::OperandFor<Arguments, Parameters> && ...))
  [[nodiscard]] Future<detail::MapResult<R>> map(const Kernel<R(Parameters...)>& kernel,
                                                 const Arguments&... arguments) {
    detail::MapBuilder builder(session(), kernel.handle());
    std::size_t input = 0;
    (detail::add_operand<Parameters>(builder, arguments, *kernel.handle(), input++), ...);
    return {builder.submit(kernel.options_), &detail::map_result<R>};
  }

  /// Like `map`, in bounded memory: the columns are input ranges, which may be endless, and the
  /// shortest ends the stream. One that is not a temporary must outlive the stream.
  template <class R, class... Parameters, class... Arguments>
    requires(!std::is_void_v<R> && sizeof...(Arguments) == sizeof...(Parameters) &&
             ((detail::OperandFor<std::remove_cvref_t<Arguments>, Parameters> ||
               detail::StreamFor<Arguments, Parameters>) &&
              ...) &&
             (detail::StreamFor<Arguments, Parameters> || ...))
  [[nodiscard]] Stream<R> imap(const Kernel<R(Parameters...)>& kernel, Arguments&&... arguments) {
    using Source = detail::FeedSource<detail::Feed<Arguments, Parameters>...>;
    detail::MapBuilder shape(session(), kernel.handle());
    std::size_t input = 0;
    // Braces make the feeds in order.
    std::unique_ptr<Source> source(new Source{
        kernel.handle(), detail::Feed<Arguments, Parameters>(std::forward<Arguments>(arguments),
                                                             shape, *kernel.handle(), input++)...});
    return {std::make_unique<detail::Batches>(session_, shape, kernel.options_), std::move(source)};
  }

  /// Combines the futures' results from left to right, as a balanced tree of calls whose shape
  /// depends only on their number. One future is returned as it is; none is an ArgumentError.
  template <class R, class Left, class Right>
    requires(detail::LinkFor<Future<R>, Left> && detail::LinkFor<Future<R>, Right>)
  [[nodiscard]] Future<R> reduce(const Kernel<R(Left, Right)>& kernel,
                                 std::vector<Future<R>> futures) {
    if (futures.empty()) throw ArgumentError(kernel.name() + ": reduce needs at least one future");
    return reduce_part(kernel, std::span(futures));
  }

  /// Each future's result, in order. Throws the error of the first that has one.
  template <class T>
  detail::MapResult<T> gather(const std::vector<Future<T>>& futures) const {
    if constexpr (std::is_void_v<T>) {
      for (const auto& future : futures) future.get();
    } else {
      std::vector<T> results;
      results.reserve(futures.size());
      for (const auto& future : futures) results.push_back(future.get());
      return results;
    }
  }

  [[nodiscard]] Status status() const;

 private:
  explicit Client(std::unique_ptr<detail::Session> session);

  template <class Call>
  static detail::DeclaredCall declared() {
    return detail::declared_call(static_cast<Call*>(nullptr));
  }

  /// Lets go of each future once it is passed on, so that its value is freed early.
  template <class Call, class R>
  Future<R> reduce_part(const Kernel<Call>& kernel, std::span<Future<R>> futures) {
    if (futures.size() == 1) return std::move(futures.front());
    const std::size_t half = (futures.size() + 1) / 2;
    const Future<R> left = reduce_part(kernel, futures.first(half));
    return submit(kernel, left, reduce_part(kernel, futures.subspan(half)));
  }

  [[nodiscard]] detail::Session& session() const;

  std::shared_ptr<detail::Session> session_;
};

}  // namespace kernelcast
