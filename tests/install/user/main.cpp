// A user's program, which calls each part of the library.
#include <iostream>

#include <kernelcast/kernelcast.hpp>

#include "norm.kernel.hpp"

#if __has_include("client/session.hpp") || __has_include("support/log.hpp")
#error "A private header is on the include path"
#endif

namespace kc = kernelcast;

int main() {
  kc::Client client({.workers = 1, .slots = 1});
  const auto norm = client.define<double(std::span<const double>)>(kc::kernels::norm());
  std::cout << "norm " << client.submit(norm, client.put(std::vector{3.0, 4.0})).get();

  const auto times = client.define<int(int, int)>(kc::Source::text(
      R"(#include <stdexcept>
         int times(int x, int y) { return x < 0 ? throw std::domain_error("sign") : x * y; })",
      kc::Language::cpp));
  const std::vector column{1, 2, 3};
  std::cout << "\nmap";
  for (const int each : client.map(times, column, 2).get()) std::cout << ' ' << each;
  std::cout << "\nimap";
  for (const int each : client.imap(times, column, 2)) std::cout << ' ' << each;

  const std::vector factors{client.submit(times, 1, 2), client.submit(times, 1, 3)};
  std::cout << "\nreduce " << client.reduce(times, factors).get();
  std::cout << "\nbound " << client.submit(times.bind<int(int)>({{"y", 2}}), 21).get();
  try {
    (void)client.map(times, std::vector{1, -1}, 2).get();
  } catch (const kc::KernelError& error) {
    std::cout << "\ncaught row " << error.row().value();
  }
  std::cout << "\nworkers " << client.status().workers.size() << '\n';
}
