#include "local_kernel.hpp"

#include <atomic>
#include <cstdio>
#include <map>

#include <dlfcn.h>
#include <fmt/core.h>
#include <stdio_ext.h>

#include "kernel_registry/loader.hpp"
#include "loaded_libraries.hpp"
#include "store/call_description.hpp"
#include "store/memo.hpp"

namespace kernelcast::python {

/// Never destroyed, as its code is never unloaded.
struct LoadedCopy {
  LoadedCopy(Descriptor code, abi::AssertionHook on_assertion)
      : kernel(std::move(code), on_assertion, LoadedKernel::Host::application),
        caller(kernel, SIZE_MAX) {}

  LoadedKernel kernel;
  Caller caller;
  std::atomic<const Definition*> running = nullptr;  ///< With the labels of the call under way.
  LoadedCopy* older = nullptr;
};

namespace {

/// The head of a list of them all, which a kernel's own threads may read.
std::atomic<LoadedCopy*> newest_copy = nullptr;

const void* library_at(const void* address) {
  Dl_info found{};
  return ::dladdr(address, &found) != 0 ? found.dli_fbase : nullptr;
}

/// The process aborts when this returns. It may be on any thread, so its caller tells the kernel.
void show_assertion(std::uint32_t label) {
  const void* const library = library_at(__builtin_return_address(0));
  for (const LoadedCopy* copy = newest_copy; copy != nullptr; copy = copy->older) {
    const Definition* const definition = copy->running;
    if (definition != nullptr && label < definition->texts.size() &&
        library_at(reinterpret_cast<void*>(copy->kernel.entry())) == library) {
      fmt::print(stderr, "{}: ending the process after this failed: {}\n", definition->name,
                 definition->texts[label]);
    }
  }
}

/// Each load needs a file of its own to get globals of its own.
LoadedCopy& load(const KernelId& id, const Bytes& code) {
  const nb::gil_scoped_release released;
  const std::string label = "kernel-" + id.hex().substr(0, 16);
  Descriptor file = memory_file(label);
  write_all(file.get(), code.span(), label);
  auto* const copy = new LoadedCopy(std::move(file), show_assertion);
  copy->older = newest_copy;
  while (!newest_copy.compare_exchange_weak(copy->older, copy)) {
  }
  return *copy;
}

CallOutcome run(LoadedCopy& copy, const Arguments& arguments, std::optional<int> threads,
                ByteSink& results, std::vector<HandedArray>* handed) {
  const nb::gil_scoped_release released;
  std::optional<LoadedKernel::ThreadLimit> limit;
  if (threads) limit.emplace(copy.kernel, *threads);
  CallOutcome outcome =
      arguments.leading().empty()
          ? copy.caller.call_unpacked(arguments.values(), results, handed)
          : copy.caller.call_broadcast(arguments.values(), arguments.leading(), results);
  // Python never flushes C's buffer, so what the kernel printed would appear only at exit.
  if (::__fpending(stdout) != 0) std::fflush(stdout);
  return outcome;
}

}  // namespace

LocalKernel& LocalKernel::of(const KernelId& id) {
  static auto* const kernels = new std::map<KernelId, LocalKernel>;
  return (*kernels)[id];
}

const LocalCode& LocalKernel::code_of(const Definition& definition) {
  if (!code_) {
    LocalCode code = native_code_of(definition);
    // Another thread may be loading from what it put there meanwhile.
    if (!code_) code_ = std::move(code);
  }
  return *code_;
}

std::optional<Digest> LocalKernel::memo_key(const Definition& definition,
                                            std::span<const Port> inputs,
                                            const Arguments& arguments) {
  const Digest libraries = code_of(definition).libraries;
  if (!has_libraries_) {
    idle_.push_back(&take_copy(definition));
    has_libraries_ = has_loaded(definition, libraries);
  }
  if (!*has_libraries_) return std::nullopt;
  std::vector<LinkedArgument> described;
  for (const ValueView value : arguments.values()) described.push_back({value});
  for (std::size_t input = 0; input < arguments.leading().size(); ++input) {
    described[input].leading = arguments.leading()[input];
  }
  const nb::gil_scoped_release released;
  return store::memo_key(definition.id, libraries, store::describe_call(inputs, described).span());
}

LoadedCopy& LocalKernel::take_copy(const Definition& definition) {
  if (idle_.empty()) return load(definition.id, code_of(definition).shared_object);
  LoadedCopy& copy = *idle_.back();
  idle_.pop_back();
  return copy;
}

CallOutcome LocalKernel::call(const Definition& definition, const Arguments& arguments,
                              std::optional<int> threads, ByteSink& results,
                              std::vector<HandedArray>* handed) {
  LoadedCopy& copy = take_copy(definition);
  copy.running.store(&definition, std::memory_order_release);
  CallOutcome outcome = run(copy, arguments, threads, results, handed);
  copy.running.store(nullptr, std::memory_order_release);
  idle_.push_back(&copy);
  return outcome;
}

}  // namespace kernelcast::python
