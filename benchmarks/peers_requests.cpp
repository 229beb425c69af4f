#include "peers_requests.hpp"

#include <cstdio>
#include <iostream>
#include <iterator>
#include <sstream>
#include <thread>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "comparison.hpp"

namespace kernelcast::bench {

void serve(double start_s, const std::map<std::string, std::function<Answer(Numbers)>>& requests) {
  const auto print = [](const Answer& answer) {
    fmt::print("{}\n", fmt::join(answer, " "));
    std::fflush(stdout);
  };
  print({start_s});
  for (std::string line; std::getline(std::cin, line);) {
    std::istringstream words(line);
    std::string name;
    if (words >> name) print(requests.at(name)({std::istream_iterator<long>(words), {}}));
  }
}

Answer round_trips_s(Numbers request, const std::function<void()>& call) {
  const auto least = static_cast<std::size_t>(request.at(0));
  const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(request.at(1));
  const std::chrono::microseconds pause(request.at(2));
  Answer samples;
  while (samples.size() < least || std::chrono::steady_clock::now() < end) {
    std::this_thread::sleep_for(pause);
    samples.push_back(seconds_of(call));
  }
  return samples;
}

}  // namespace kernelcast::bench
