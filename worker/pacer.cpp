#include "worker/pacer.hpp"

#include <algorithm>

namespace kernelcast::worker {
namespace {

/// For each slot: enough to last until the scheduler's answer.
constexpr std::uint64_t reserve_ns = 1'000'000;

}  // namespace

std::optional<Time> Pacer::hold(const Stock& stock, bool only_results, Time now) {
  // No more is kept back than is left to do, so that a client which sends as it receives keeps up.
  const bool is_deep = stock.queued_ns >= std::max(gathered_ns_, stock.slots * reserve_ns);
  if (is_deep && only_results && !awaited_ && now < sent_ + queue_pace) return sent_ + queue_pace;
  if (stock.runs_graph && now < sent_ + graph_pace) return sent_ + graph_pace;
  gathered_ns_ = 0;
  awaited_ = false;
  sent_ = now;
  return std::nullopt;
}

}  // namespace kernelcast::worker
