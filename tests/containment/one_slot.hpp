// A real worker with one slot, so that a misdeed and the tasks around it share a runner.
#pragma once

#include <numeric>

#include <catch2/catch.hpp>
#include <fmt/core.h>

#include "harness/kernels.hpp"
#include "harness/processes.hpp"
#include "harness/programs.hpp"
#include "harness/waiting.hpp"

namespace kernelcast::testing {

struct OneSlot {
  /// `act(n)` runs the nth of `deeds`, counting from 1, and returns n. For any other n it runs
  /// `otherwise`, which may return something else. All are statements of C++.
  Kernel<long(long)> define_deeds(const std::vector<std::string>& deeds,
                                  std::string_view otherwise = "",
                                  std::string_view declarations = "") {
    std::string code = "#include <exception>\n";
    for (const char* header :
         {"fcntl", "fenv", "pthread", "signal", "stdio", "stdlib", "string", "sys/resource",
          "sys/stat", "sys/syscall", "sys/time", "time", "unistd"}) {
      code += fmt::format("#include <{}.h>\n", header);
    }
    code += fmt::format("{}\nlong act(long n) {{\n", declarations);
    for (std::size_t deed = 0; deed < deeds.size(); ++deed) {
      code += fmt::format("if (n == {}) {{ {}; return n; }}\n", deed + 1, deeds[deed]);
    }
    code += fmt::format("{}; return n; }}", otherwise);
    return client.define<long(long)>(cpp_text(code), {.entry = "act"});
  }

  /// Submits `act(deed)` amid many other calls, checks those, and returns its future.
  Future<long> amid_innocents(const Kernel<long(long)>& act, long deed) {
    std::vector<long> numbers(200);
    std::iota(numbers.begin(), numbers.end(), 1000);
    std::vector<Future<long>> innocents;
    Future<long> guilty;
    for (const long number : numbers) {
      if (innocents.size() == numbers.size() / 2) guilty = client.submit(act, deed);
      innocents.push_back(client.submit(act, number));
    }
    CHECK((client.gather(innocents) == numbers));
    guilty.wait();
    CHECK(client.submit(act, 0).get() == 0);
    return guilty;
  }

  pid_t runner() { return client.submit(own_pid).get(); }

  Cluster cluster{Transport::ipc};
  Process& worker = cluster.add_worker("a");
  Client client = Client::connect(cluster.file());
  Kernel<int()> own_pid =
      client.define<int()>(c_text("#include <unistd.h>\nint own_pid(void) { return getpid(); }"));
};

}  // namespace kernelcast::testing
