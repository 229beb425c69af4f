#include "worker/code_store.hpp"

#include <algorithm>

#include <boost/asio/post.hpp>

#include "kernel_registry/libraries.hpp"
#include "support/log.hpp"

namespace kernelcast::worker {
namespace {

bool is_repeatable(const std::exception& error) {
  return dynamic_cast<const LimitError*>(&error) != nullptr ||
         (dynamic_cast<const CompileError*>(&error) != nullptr &&
          dynamic_cast<const CompilerInterrupted*>(&error) == nullptr);
}

/// `cpu` is the level that this worker compiles for, or empty for its host's own CPU.
bool needs_higher_level(const Bytes& body, const std::string& cpu) {
  try {
    const std::string needed = Requirements::from_options(unpack_body(body).options).min_cpu;
    const std::vector<std::string> levels = HostCpu::detect().levels();
    const auto lowest = std::ranges::find(levels, needed);
    return !needed.empty() && (lowest == levels.end() || std::ranges::find(levels, cpu) < lowest);
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

CodeStore::CodeStore(boost::asio::io_context& io, const std::filesystem::path& cache_dir,
                     const std::string& cpu, Deliver deliver,
                     std::function<void()> on_library_replaced)
    : io_(io),
      deliver_(std::move(deliver)),
      on_library_replaced_(std::move(on_library_replaced)),
      cpu_(cpu),
      cache_(cache_dir, cpu, compiler_) {}

CodeStore::~CodeStore() {
  cache_.interrupt();
  compiler_.interrupt();
}

void CodeStore::post(std::function<void(Kernels&)> event) {
  boost::asio::post(io_, [this, event = std::move(event)] { deliver_(event); });
}

bool CodeStore::finds_libraries_replaced(KernelRef kernel) {
  Code& code = code_.at(kernel);
  try {
    if (!code.libraries || digest_of_libraries(code.requirements) == code.libraries) return false;
  } catch (const MissingLibrary& error) {
    log::debug("a kernel that is ready has lost a library: {}", error.what());
  }
  code.libraries.reset();
  return true;
}

void CodeStore::post_with_code(const wire::Define& definition, NativeCode code,
                               std::function<void(Kernels&)> event) {
  Code kept{std::move(code.file), Requirements::from_options(unpack_body(definition.body).options)};
  if (!kept.requirements.libraries.empty()) kept.libraries = code.libraries_digest;
  boost::asio::post(io_, [this, kernel = definition.kernel, kept = std::move(kept),
                          facts = std::move(code.facts), event = std::move(event)]() mutable {
    code_[kernel] = std::move(kept);
    for (const BuildFact& fact : facts) {
      Digest& known = known_files_.try_emplace(fact.shown, fact.identity).first->second;
      if (std::exchange(known, fact.identity) != fact.identity) on_library_replaced_();
    }
    deliver_(event);
  });
}

void CodeStore::look_up(const wire::Define& definition) {
  boost::asio::post(finder_, [this, definition] {
    const KernelRef ref = definition.kernel;
    try {
      if (auto code = cache_.find(definition.id, definition.body)) {
        auto event = [ref, why = code->reason, libraries = code->libraries_digest](
                         Kernels& kernels) { kernels.on_cache_hit(ref, why, libraries); };
        return post_with_code(definition, std::move(*code), std::move(event));
      }
    } catch (const std::exception& error) {
      // Building meets the same trouble, and reports it.
      log::debug("can't look for a kernel in the cache: {}", error.what());
    }
    post([ref](Kernels& kernels) { kernels.on_cache_miss(ref); });
  });
}

void CodeStore::build(const wire::Define& definition) {
  boost::asio::post(builder_, [this, definition] {
    const KernelRef ref = definition.kernel;
    const std::string name = definition.id.hex().substr(0, 12);
    try {
      const Time began = Clock::now();
      NativeCode code = cache_.obtain(definition.id, definition.body, [&] {
        post([ref](Kernels& kernels) { kernels.on_build_waiting(ref); });
      });
      if (code.compiled) {
        log::info("compiled {} in {:.3f} s: {}", name, seconds_between(began, Clock::now()),
                  code.reason);
      }
      auto event = [ref, compiled = code.compiled, why = code.reason,
                    libraries = code.libraries_digest](Kernels& kernels) {
        kernels.on_built(ref, compiled, why, libraries);
      };
      post_with_code(definition, std::move(code), std::move(event));
    } catch (const std::exception& error) {
      const bool repeatable = is_repeatable(error);
      const bool unsuited = repeatable && needs_higher_level(definition.body, cpu_);
      post([=, reason = std::string(error.what())](Kernels& kernels) {
        if (unsuited) return kernels.on_unsuited(ref, reason);

        kernels.on_build_failed(ref, reason, repeatable);
      });
    }
  });
}

}  // namespace kernelcast::worker
