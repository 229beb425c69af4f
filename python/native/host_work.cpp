#include "host_work.hpp"

#include <future>
#include <thread>

#include "gil.hpp"
#include "kernel_registry/compile_lock.hpp"
#include "kernel_registry/native_cache.hpp"
#include "native_code.hpp"

namespace kernelcast::python {
namespace {

/// Owned, and guarded by the GIL.
PyObject* interceptor = nullptr;

/// Takes an entry's lock, and keeps renewing it, on a thread that needs no GIL.
class Turn {
 public:
  explicit Turn(std::string entry)
      : holder_([this, folder = default_cache_dir(), entry = std::move(entry)] {
          hold(folder, entry);
        }) {}

  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;

  ~Turn() {
    stop_ = true;
    ending_.set_value();
    const WithoutGil released;
    holder_.join();
  }

  void wait() const {
    wait_without_gil(
        [&](auto glance) { return begun_.wait_for(glance) == std::future_status::ready; });
  }

 private:
  void hold(const std::filesystem::path& folder, const std::string& entry) {
    std::optional<CompileLock> lock;
    try {
      lock.emplace(CacheFiles::make(folder), entry, stop_, nullptr);
    } catch (const Error&) {
      // The lock only saves work, and storing the entry reports the folder's trouble.
      lock.reset();
    }
    beginning_.set_value();
    if (!lock) return;
    while (ended_.wait_for(CompileLock::renewal_period) != std::future_status::ready) lock->renew();
    lock->finish();
  }

  std::atomic<bool> stop_ = false;
  std::promise<void> beginning_;
  std::future<void> begun_ = beginning_.get_future();
  std::promise<void> ending_;
  std::future<void> ended_ = ending_.get_future();
  std::thread holder_;
};

nb::object in_turn(const nb::bytes& key, const nb::callable& work) {
  const Digest name = digest_of(ByteSpan(static_cast<const std::byte*>(key.data()), key.size()));
  const Turn turn(name.hex() + ".python");
  turn.wait();
  return work();
}

}  // namespace

nb::object intercept(nb::handle kernel, nb::handle specialization,
                     std::span<PyObject* const> arguments) {
  if (interceptor == nullptr) return {};
  const nb::object function = nb::borrow(interceptor);
  nb::list inputs;
  for (PyObject* const argument : arguments) inputs.append(nb::handle(argument));
  nb::object result = function(kernel, specialization, inputs);
  return result.is(Py_NotImplemented) ? nb::object() : result;
}

void bind_host_work(nb::module_& module) {
  module.def("in_turn", in_turn);
  module.def(
      "intercept_calls",
      [](nb::object function) {
        nb::steal(
            std::exchange(interceptor, function.is_none() ? nullptr : function.release().ptr()));
      },
      nb::arg("function").none());
  module.def("code_origins", [] {
    nb::dict origins;
    for (const auto& [id, compiled] : code_origins()) origins[id.hex().c_str()] = compiled;
    return origins;
  });
}

}  // namespace kernelcast::python
