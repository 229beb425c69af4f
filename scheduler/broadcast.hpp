// Which definitions the workers have, and what became of them there.
#pragma once

#include "scheduler/state.hpp"

namespace kernelcast::scheduler {

/// Sends the kernel to each worker that lacks it. If workers then have too many, those that were
/// used longest ago are withdrawn.
void broadcast(State& state, Kernel& kernel);
/// Has the workers drop the kernel, of which none has a task.
void withdraw(State& state, Kernel& kernel);

void on_kernel_report(State& state, Worker& worker, const wire::KernelReport& report);

/// A runner couldn't load what the worker had ready: a library has gone, say.
void on_load_failed(State& state, Worker& worker, Kernel& kernel, const std::string& reason);

/// Tasks have begun to wait for the kernel: hurries the workers that are behind, and fails the
/// tasks that none of them can take.
void on_kernel_needed(State& state, Kernel& kernel);

/// Sends a new worker the kernels that the others have and that somebody holds.
void send_definitions(State& state, Worker& worker);
/// For a worker that has left `state.workers`.
void forget_holdings(State& state, const Worker& worker);

}  // namespace kernelcast::scheduler
