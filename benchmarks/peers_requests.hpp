// How a side of the comparison with peers takes requests; see python/peers/server.py.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace kernelcast::bench {

using Numbers = const std::vector<long>&;
using Answer = std::vector<double>;

/// Prints `start_s`, then answers each line of standard input until that ends.
void serve(double start_s, const std::map<std::string, std::function<Answer(Numbers)>>& requests);

/// Answers a request for round trips.
Answer round_trips_s(Numbers request, const std::function<void()>& call);

}  // namespace kernelcast::bench
