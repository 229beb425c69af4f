// Gets native code from the cache or the compiler, off the event loop, and keeps it for runners.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <unordered_map>
#include <utility>

#include <boost/asio/io_context.hpp>
#include <boost/asio/thread_pool.hpp>

#include "kernel_registry/native_cache.hpp"
#include "worker/kernels.hpp"

namespace kernelcast::worker {

/// Belongs to the thread that runs `io`.
class CodeStore final : public Compilers {
 public:
  /// Is called on that thread, with an event to pass on to the state machine.
  using Deliver = std::function<void(const std::function<void(Kernels&)>& event)>;

  /// `on_library_replaced` comes before the event of a kernel that was built for a new file at a
  /// path which earlier kernels may have loaded.
  CodeStore(boost::asio::io_context& io, const std::filesystem::path& cache_dir,
            const std::string& cpu, Deliver deliver, std::function<void()> on_library_replaced);
  /// Interrupts a compilation under way.
  ~CodeStore();

  void look_up(const wire::Define& definition) override;
  void build(const wire::Define& definition) override;
  void drop(KernelRef kernel) override { code_.erase(kernel); }

  /// The descriptor of a kernel that is ready.
  [[nodiscard]] int code_of(KernelRef kernel) const { return code_.at(kernel).file.get(); }
  /// Whether a runner that loads the kernel now gets other libraries than it was made ready with.
  /// True at most once.
  bool finds_libraries_replaced(KernelRef kernel);

 private:
  struct Code {
    Descriptor file;
    Requirements requirements;
    std::optional<Digest> libraries;  ///< Empty if there is nothing to watch.
  };
  /// From any thread.
  void post(std::function<void(Kernels&)> event);
  void post_with_code(const wire::Define& definition, NativeCode code,
                      std::function<void(Kernels&)> event);

  boost::asio::io_context& io_;
  Deliver deliver_;
  std::function<void()> on_library_replaced_;
  std::unordered_map<std::string, Digest> known_files_;
  std::string cpu_;
  CompilerClient compiler_;
  NativeCache cache_;
  std::unordered_map<KernelRef, Code> code_;
  /// Apart, so that a cached kernel never waits for another's compilation.
  boost::asio::thread_pool finder_{1};
  boost::asio::thread_pool builder_{max_builds};
};

}  // namespace kernelcast::worker
