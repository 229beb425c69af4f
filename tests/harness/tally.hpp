// Watching tasks from outside the cluster: how often kernels ran, and when they may end.
#pragma once

#include <filesystem>
#include <fstream>
#include <string>

#include "harness/arrays.hpp"
#include "harness/waiting.hpp"
#include "support/files.hpp"

namespace kernelcast::testing {

/// A file to which kernels append a byte each time that they run.
class Tally {
 public:
  [[nodiscard]] std::string path() const { return folder_.path() / "tally"; }
  [[nodiscard]] long count() const {
    return std::filesystem::exists(path()) ? static_cast<long>(std::filesystem::file_size(path()))
                                           : 0;
  }
  [[nodiscard]] bool reaches(long count) const {
    return eventually([&] { return this->count() >= count; });
  }
  void add() const { std::ofstream(path(), std::ios::app) << '.'; }

 private:
  TemporaryFolder folder_;
};

/// Gives a kernel's source `mark(tally, quorum)`, which adds to the tally and waits until that has
/// reached the quorum.
inline Source marking(const std::string& code) {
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

/// `make(first, count, tally)` marks the tally and returns a ramp.
using Make = Kernel<Numbers(long, long, std::string_view)>;
inline Make define_make(Client& client) {
  return client.define<Numbers(long, long, std::string_view)>(marking(R"(
      void make(long first, long n, const char* tally, long* y) {
        mark(tally, 0);
        for (long i = 0; i < n; ++i) y[i] = first + i;
      })"),
                                                              {.shapes = "out y[n]"});
}

/// Like `get`, but throws if the future doesn't end in time.
template <class T>
T result_of(const Future<T>& future) {
  if (!future.wait_for(std::chrono::seconds(60))) throw std::runtime_error("a future did not end");
  return future.get();
}

}  // namespace kernelcast::testing
