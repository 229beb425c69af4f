#include "worker/lazy_kernel.hpp"

#include <fcntl.h>

#include "kernel_registry/linked_call.hpp"
#include "worker/last_words.hpp"

namespace kernelcast::worker {
namespace {

/// A kernel's assertion hook has no other way to reach the board.
std::atomic<std::uint32_t>* assertion_place = nullptr;

}  // namespace

void note_assertions_in(std::atomic<std::uint32_t>& place) { assertion_place = &place; }

CallOutcome LazyKernel::run(const mailbox::Order& order, const Call& call, ByteSink& results,
                            std::atomic<Time>& running_since) {
  if (!caller_) {
    if (order.timed) running_since = Clock::now();
    auto failure = load();
    running_since = Time();
    if (failure) return {std::move(failure)};
  }
  kernel_->set_threads(static_cast<int>(order.threads));
  if (auto failure = kernel_->set_up()) return {std::move(failure)};
  if (order.timed) running_since = Clock::now();
  const bool broadcasts = order.rows == wire::broadcast_rows;
  if (!call.links.empty()) {
    return call_linked(*caller_, inputs_, call.arguments, call.links, broadcasts ? 0 : order.rows,
                       results);
  }
  if (broadcasts) return caller_->call_broadcast(call.arguments, results);
  return order.rows == 0 ? caller_->call(call.arguments, results)
                         : caller_->call_rows(call.arguments, order.rows, results);
}

std::optional<Failure> LazyKernel::load() {
  try {
    kernel_.emplace(Descriptor(::fcntl(code_.get(), F_DUPFD_CLOEXEC, 0)),
                    [](std::uint32_t label) { *assertion_place = label + 1; });
    catch_fatal_signals();
    inputs_ = inputs_of(kernel_->signature());
    caller_.emplace(*kernel_, wire::max_value_bytes);
    code_.reset();
    return std::nullopt;
  } catch (const Error& error) {
    return Failure{FailureKind::compile, error.what()};
  }
}

}  // namespace kernelcast::worker
