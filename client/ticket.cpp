#include "client/ticket.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "client/remote_kernel.hpp"

namespace kernelcast::detail {

void Ticket::keep_payload(ByteSpan bytes) {
  if (bytes.size() > short_payload.size()) {
    long_payload = std::make_unique<Buffer>(bytes);
    return;
  }
  std::ranges::copy(bytes, short_payload.begin());
  short_bytes = static_cast<std::uint8_t>(bytes.size());
}

std::optional<Failure> Ticket::cause() const {
  if (failure) return inherited ? *failure : kernel->labelled(*failure);
  if (!map || map->plan.results().failures.empty()) return std::nullopt;
  const auto& [row, first] = *map->plan.results().failures.begin();
  return in_row(row, first);
}

std::unique_ptr<Ticket> Ticket::bequeath() {
  auto heir = std::make_unique<Ticket>(kernel, task, short_payload, std::move(long_payload));
  heir->short_bytes = short_bytes;
  heir->failure = std::move(failure);
  heir->map = std::move(map);
  heir->inputs = std::move(inputs);
  heir->inherited = inherited;
  heir->tracked = true;
  heir->done = done.load();
  return heir;
}

Failure in_row(std::int64_t row, Failure failure) {
  failure.message = fmt::format("row {}: {}", row, failure.message);
  return failure;
}

}  // namespace kernelcast::detail
