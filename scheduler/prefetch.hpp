// Brings what a worker's message will touch into the CPU's caches.
//
// Among thousands of workers, that has long left them. Asking for it all at once takes the time of
// one miss, in place of one after another.
#pragma once

#include "scheduler/state.hpp"

namespace kernelcast::scheduler {

void prefetch_worker(const Worker& worker);
/// `results` are ResultRecords. Throws FormatError.
void prefetch_tasks(Client& client, ByteSpan results);

}  // namespace kernelcast::scheduler
