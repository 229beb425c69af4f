#include "simulator/stage.hpp"

#include <algorithm>
#include <array>

namespace kernelcast::simulator {

std::string_view name_of(Promise promise) {
  constexpr std::array names{"once",         "never stale", "contained", "ends once",
                             "right result", "true cause",  "bounded",   "finishes",
                             "nothing left", "consistent"};
  return names.at(static_cast<std::size_t>(promise));
}

void fail(Promise promise, std::string how) { throw Broken{promise, std::move(how)}; }

void Stage::after(Duration delay, Action action) {
  events_.push_back({now_ + std::max(delay, Duration()), ++last_order_, std::move(action)});
  std::ranges::push_heap(events_, std::greater());
}

void Stage::run_next() {
  std::ranges::pop_heap(events_, std::greater());
  const Event event = std::move(events_.back());
  events_.pop_back();
  now_ = event.due;
  ++report.steps;
  event.action();
}

void Stage::count(std::string_view what) {
  auto entry = report.tally.find(what);
  if (entry == report.tally.end()) entry = report.tally.emplace(what, 0).first;
  ++entry->second;
}

void Stage::write(const std::string& line) const {
  fmt::print(options_.trace, "{:11.6f} {}\n", std::chrono::duration<double>(now_ - start).count(),
             line);
}

}  // namespace kernelcast::simulator
