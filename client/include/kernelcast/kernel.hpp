// A handle to a kernel, typed as its caller sees it.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include <kernelcast/bound.hpp>
#include <kernelcast/error.hpp>
#include <kernelcast/types.hpp>

namespace kernelcast {

/// `Call` is a function type, such as `double(std::span<const double>)`: the kernel's inputs
/// without the dimensions that are filled in or what must be bound, and as its result the returned
/// value, then the outputs, in a tuple if there are several. Cheap to copy, and usable with any
/// Client. The cluster keeps the definition while a copy or a future of it lasts.
template <class Call>
class Kernel {
 public:
  /// Has no kernel until another is assigned to it. Using it before then throws an Error.
  Kernel() = default;

  /// 64 hex digits.
  [[nodiscard]] std::string id() const { return detail::kernel_id(*handle()); }
  /// The entry function's name.
  [[nodiscard]] std::string name() const { return detail::kernel_name(*handle()); }

  /// The same kernel, whose tasks have the options that are set here, and otherwise this one's.
  [[nodiscard]] Kernel options(const TaskOptions& options) const {
    return {handle(), detail::merge(options_, options)};
  }

  /// A new kernel with these arguments compiled in, and these task options. `Rest` is the call that
  /// remains: `integrate.bind<double(double, double)>({{"f", square}, {"steps", 1000}})`. Each new
  /// value compiles; the same ones again don't. The Client that made this kernel must still exist.
  template <class Rest>
  [[nodiscard]] Kernel<Rest> bind(const std::vector<Bound>& arguments) const {
    std::vector<const detail::BoundValue*> values;
    values.reserve(arguments.size());
    for (const Bound& argument : arguments) values.push_back(&argument.held_);
    return {detail::bind(*handle(), values, detail::declared_call(static_cast<Rest*>(nullptr))),
            options_};
  }

 private:
  friend class Bound;
  friend class Client;
  template <class Other>
  friend class Kernel;

  Kernel(detail::KernelHandle handle, const TaskOptions& options)
      : handle_(std::move(handle)), options_(options) {}

  [[nodiscard]] const detail::KernelHandle& handle() const {
    if (!handle_) throw Error("this kernel is empty, or was moved from");
    return handle_;
  }

  detail::KernelHandle handle_;
  TaskOptions options_;
};

}  // namespace kernelcast
