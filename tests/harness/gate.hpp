// Holding tasks still, while something is done to their cluster.
#pragma once

#include <string>

#include "harness/tally.hpp"

namespace kernelcast::testing {

/// Holds the tasks that are given its path, and counts them.
class Gate {
 public:
  [[nodiscard]] std::string path() const { return runs_.path(); }
  [[nodiscard]] const Tally& runs() const { return runs_; }
  void open() const { replace_file(path() + ".open", {}); }

 private:
  Tally runs_;
};

/// Gives a kernel's source `wait_at(gate)`.
inline Source gated(const std::string& code) {
  return marking(R"(
      #include <stdio.h>
      static void wait_at(const char* gate) {
        char open[4096];
        snprintf(open, sizeof open, "%s.open", gate);
        mark(gate, 0);
        while (access(open, F_OK) != 0) usleep(1000);
      })" + code);
}

/// `pass(x, gate)` waits at the gate, and returns x + 1.
using Pass = Kernel<long(long, std::string_view)>;
inline Pass define_pass(Client& client) {
  return client.define<long(long, std::string_view)>(
      gated("long pass(long x, const char* gate) { wait_at(gate); return x + 1; }"));
}

/// Likewise for each of an array's numbers.
using Step = Kernel<Numbers(NumbersIn, std::string_view)>;
inline Step define_step(Client& client) {
  return client.define<Numbers(NumbersIn, std::string_view)>(gated(R"(
      void step(const long* x, long n, const char* gate, long* y) {
        wait_at(gate);
        for (long i = 0; i < n; ++i) y[i] = x[i] + 1;
      })"),
                                                             {.shapes = "x[n] out y[n]"});
}

}  // namespace kernelcast::testing
