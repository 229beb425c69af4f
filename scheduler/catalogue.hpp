// The definitions that the scheduler has: offered, uploaded once, published, found and expired.
#pragma once

#include "scheduler/state.hpp"

namespace kernelcast::scheduler {

void on_offer(State& state, Client& client, const wire::Offer& offer);
void on_upload(State& state, const wire::Upload& upload);
/// Asks one more client for each definition that is overdue.
void chase_uploads(State& state);
void on_release(State& state, Client& client, KernelRef ref);
void on_lookup(State& state, const Client& client, const wire::Lookup& lookup);
void on_explain(State& state, const Client& client, const wire::Explain& request);

/// Answers once `archive` has it.
void on_publish(State& state, const Client& client, const wire::Publish& request, Archive& archive);
/// Gives the name to that kernel, in place of any other.
void add_publication(State& state, Publication publication);

void erase_expired_kernels(State& state);

}  // namespace kernelcast::scheduler
