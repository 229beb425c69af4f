// The way into a cluster: define kernels, and submit tasks.
#pragma once

#include <array>
#include <filesystem>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <kernelcast/detail/arguments.hpp>
#include <kernelcast/detail/results.hpp>
#include <kernelcast/future.hpp>
#include <kernelcast/kernel.hpp>
#include <kernelcast/source.hpp>
#include <kernelcast/types.hpp>

namespace kernelcast {

/// Safe to use from many threads. Once its cluster is lost, its unfinished futures and all later
/// calls fail with a ClusterError.
class Client {
 public:
  /// Connects to the cluster whose file KERNELCAST_CLUSTER names, or else starts an embedded one.
  Client();
  /// Starts an embedded cluster, which ends with this object or this process.
  explicit Client(const ClusterOptions& options);
  /// Throws a ClusterError within seconds, listing the addresses tried.
  static Client connect(const std::filesystem::path& cluster_file);

  Client(Client&& other) noexcept;
  Client& operator=(Client&& other) noexcept;
  /// Its unfinished futures end with Cancelled. Finished ones keep their results.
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

  /// One call. Returns once the arguments are copied, and waits only while this client's queue is
  /// full. Throws an ArgumentError if an integer doesn't fit or the arrays' extents disagree.
  template <class R, class... Parameters, class... Arguments>
    requires(sizeof...(Arguments) == sizeof...(Parameters) &&
             (detail::ArgumentFor<Arguments, Parameters> && ...))
  [[nodiscard]] Future<R> submit(const Kernel<R(Parameters...)>& kernel,
                                 const Arguments&... arguments) {
    const auto send = [&](const auto&... held) {
      const std::array<detail::ValueRef, sizeof...(held)> values{held.ref()...};
      return detail::submit(session(), kernel.handle(), kernel.options_, values);
    };
    return [&]<std::size_t... Input>(std::index_sequence<Input...>) {
      return Future<R>(send(detail::ArgumentOf<Parameters>(arguments, *kernel.handle(), Input)...),
                       &detail::task_result<R>);
    }(std::index_sequence_for<Parameters...>());
  }

  /// A call for each row, giving a vector of the results in row order. An argument that `submit`
  /// would take goes whole to every row. Any other is a column: a range of such arguments, or an
  /// array of one rank more. All columns have one length. A row that fails stops no other.
  template <class R, class... Parameters, class... Arguments>
    requires(sizeof...(Arguments) == sizeof...(Parameters) &&
             (detail::MapArgumentFor<Arguments, Parameters> && ...) &&
             !(detail::ArgumentFor<Arguments, Parameters> && ...))
  [[nodiscard]] Future<detail::MapResult<R>> map(const Kernel<R(Parameters...)>& kernel,
                                                 const Arguments&... arguments) {
    detail::MapBuilder builder(kernel.handle());
    std::size_t input = 0;
    (detail::add_to_map<Parameters>(builder, arguments, *kernel.handle(), input++), ...);
    return {builder.submit(session(), kernel.options_), &detail::map_result<R>};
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

  [[nodiscard]] detail::Session& session() const;

  std::unique_ptr<detail::Session> session_;
};

}  // namespace kernelcast
