#include "rig.hpp"

#include <algorithm>
#include <cmath>
#include <csignal>
#include <fstream>

namespace kernelcast::testing {

double copies(std::uint64_t total_bytes, std::uint64_t value_bytes) {
  return std::round(10.0 * static_cast<double>(total_bytes) / static_cast<double>(value_bytes)) /
         10;
}

long Tally::count() const {
  return std::filesystem::exists(path()) ? static_cast<long>(std::filesystem::file_size(path()))
                                         : 0;
}

bool Tally::reaches(long count) const {
  return eventually([&] { return this->count() >= count; });
}

void Tally::add() const { std::ofstream(path(), std::ios::app) << '.'; }

Source marking(const std::string& code) {
  return c_text(R"(
      #include <fcntl.h>
      #include <stdlib.h>
      #include <unistd.h>
      static void mark(const char* tally, long quorum) {
        const int file = open(tally, O_WRONLY | O_APPEND | O_CREAT, 0600);
        if (write(file, ".", 1) != 1) abort();
        while (lseek(file, 0, SEEK_END) < quorum) usleep(1000);
        close(file);
      })" + code);
}

Meet define_meet(Client& client) {
  return client.define<long(NumbersIn, std::string_view, long)>(marking(R"(
      long meet(const long* x, long n, const char* tally, long quorum) {
        long total = 0;
        for (long i = 0; i < n; ++i) total += x[i];
        mark(tally, quorum);
        return total;
      })"),
                                                                {.shapes = "x[n]"});
}

Make define_make(Client& client) {
  return client.define<Numbers(long, long, std::string_view)>(marking(R"(
      void make(long first, long n, const char* tally, long* y) {
        mark(tally, 0);
        for (long i = 0; i < n; ++i) y[i] = first + i;
      })"),
                                                              {.shapes = "out y[n]"});
}

Network::Worker Rig::join(Member member) {
  const std::size_t before = client.status().workers.size();
  const Network::Worker worker = network.add_worker(std::move(member));
  REQUIRE(eventually([&] { return client.status().workers.size() > before; }));
  return worker;
}

void Rig::await_kernels(std::uint64_t count) {
  REQUIRE(eventually([&] {
    return std::ranges::all_of(client.status().workers, [&](const Status::Worker& worker) {
      return worker.compilations + worker.cache_loads == count;
    });
  }));
}

void Rig::kill(const Network::Worker& worker) {
  const std::size_t before = client.status().workers.size();
  worker.process.signal(SIGKILL);
  REQUIRE(eventually([&] { return client.status().workers.size() < before; }));
}

}  // namespace kernelcast::testing
