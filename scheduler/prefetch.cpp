#include "scheduler/prefetch.hpp"

namespace kernelcast::scheduler {
namespace {

constexpr std::size_t line_bytes = 64;
/// The CPU finds its own way through a longer run.
constexpr std::size_t most_records = 16;

template <class T>
void prefetch(const T& object) {
  const ByteSpan bytes = std::as_bytes(std::span(&object, 1));
  for (std::size_t at = 0; at < bytes.size(); at += line_bytes) __builtin_prefetch(&bytes[at]);
  __builtin_prefetch(&bytes.back());
}

}  // namespace

void prefetch_worker(const Worker& worker) {
  prefetch(worker);
  if (!worker.tasks.empty()) {
    prefetch(worker.tasks.front());
    prefetch(worker.tasks.back());
  }
  if (!worker.kernels.empty()) prefetch(*worker.kernels.begin());
  const std::span slots(worker.record.slots);
  if (slots.size() > most_records) return;
  for (const SlotRecord& slot : slots) prefetch(slot);
}

void prefetch_tasks(Client& client, ByteSpan results) {
  ByteReader reader(results);
  for (std::size_t count = 0; count < most_records && !reader.done(); ++count) {
    if (const Task* task = client.tasks.find(wire::read_result(reader).task)) prefetch(*task);
  }
}

}  // namespace kernelcast::scheduler
