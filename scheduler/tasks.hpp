// What happens to tasks: they arrive, end, come back or are cancelled.
#pragma once

#include "scheduler/state.hpp"

namespace kernelcast::scheduler {

void on_tasks(State& state, Client& client, const wire::Tasks& head, const Bytes& records);
void on_redo(State& state, Client& client, const wire::Redo& head, const Bytes& records);
void on_cancel(State& state, Client& client, ByteSpan records);
/// A task whose kernel the worker couldn't load waits again. Returns those kernels, with why.
std::map<Kernel*, std::string> on_results(State& state, Worker& worker, const wire::Results& head,
                                          ByteSpan records);
void on_returned(State& state, Worker& worker, const wire::Returned& head, ByteSpan records);

void fail_waiting_tasks(State& state, Lane& lane, const Failure& failure);
void cancel_all_tasks(State& state, Client& client);

}  // namespace kernelcast::scheduler
