// Definitions: uploaded once, sent to each worker once, and what became of them there.
#pragma once

#include "scheduler/state.hpp"

namespace kernelcast::scheduler {

void on_offer(State& state, const Client& client, const wire::Offer& offer);
void on_upload(State& state, const wire::Upload& upload);
void on_lookup(State& state, const Client& client, const wire::Lookup& lookup);
void on_kernel_report(State& state, Worker& worker, const wire::KernelReport& report);

/// Tasks have begun to wait for the kernel: hurries the workers that are behind, and fails the
/// tasks if every worker has refused it.
void on_kernel_needed(State& state, Kernel& kernel);

/// Sends a new worker every definition.
void send_definitions(State& state, Worker& worker);
/// For a worker that has left `state.workers`.
void forget_holdings(State& state, const Worker& worker);
/// For a client that leaves: if it owed an upload, another is asked.
void forget_offers(State& state, PeerId client);

}  // namespace kernelcast::scheduler
