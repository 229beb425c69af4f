// The generated code around a kernel, by running it: names, copies, containers and assertions.
#include <csignal>
#include <cstdlib>

#include <catch2/catch.hpp>
#include <sys/wait.h>
#include <unistd.h>

#include "defining.hpp"
#include "kernel_registry/caller.hpp"
#include "kernel_registry/conda_prefix.hpp"
#include "kernel_registry/loader.hpp"
#include "support/files.hpp"

namespace kernelcast::testing {
namespace {

using Numbers = std::vector<int>;

/// For kernels that take one array of int, and return ints or arrays of them.
class Running : public Defining {
 public:
  LoadedKernel load(const Definition& kernel, abi::AssertionHook hook = nullptr) {
    Descriptor file = memory_file("kernel");
    write_all(file.get(), compiler.build(kernel.packed.body, "").span(), "kernel");
    return LoadedKernel(std::move(file), hook);
  }

  /// Throws the call's failure.
  static std::vector<Numbers> call(const LoadedKernel& kernel, const Numbers& input) {
    const std::int64_t length = std::ssize(input);
    const ValueView argument{reinterpret_cast<const std::byte*>(input.data()), &length};
    Buffer packed;
    const auto outcome = Caller(kernel, 1 << 20).call_unpacked({&argument, 1}, packed);
    if (outcome.failure) throw_failure(*outcome.failure);
    std::vector<Numbers> results;
    ByteReader reader(packed.span());
    for (const Port& port : results_of(kernel.signature())) {
      const ValueView value = unpack_value(reader, port.type);
      const auto* first = reinterpret_cast<const int*>(value.data);
      results.emplace_back(first, first + (size_bytes_of(port.type, value.extents) / sizeof(int)));
    }
    return results;
  }

  std::vector<Numbers> call(const Definition& kernel, const Numbers& input) {
    return call(load(kernel), input);
  }
};

TEST_CASE_METHOD(Running, "The wrapper survives the user's macros and names") {
  const auto kernel = cpp(R"(#include <vector>
    #include <cstdlib>
    struct length {};
    int call, data0, elements;
    namespace { std::vector<int> abs(std::vector<int> result) { result[0] += 10; return result; } }
    #pragma clang diagnostic ignored "-Wkeyword-macro"
    #pragma clang diagnostic error "-Wold-style-cast"
    #define size() 0
    #define data broken
    #define extents 3
    #define int float
    #define return
    // No newline ends this file. \)",
                          {.entry = "abs"});
  CHECK(call(kernel, {-1, 2}) == std::vector<Numbers>{{9, 2}});
}

TEST_CASE_METHOD(Running, "A C inline function needs no other definition") {
  const auto kernel = c(R"(
    inline int depth(int n) { return n < 2 ? 1 : depth(n - 1) + depth(n - 2); }
    inline int f(const int x[1]) { return depth(x[0]); })",
                        {.entry = "f"});
  CHECK(call(kernel, {10}) == std::vector<Numbers>{{89}});
}

TEST_CASE_METHOD(Running, "A kernel that writes to an input changes only a copy") {
  const Numbers input{3, 1, 2};
  const std::string direct = "int f(int *x, int n) { x[0] += 5; return x[0]; }";
  CHECK(call(c(direct, {.shapes = "in x[n]"}), input) == std::vector<Numbers>{{8}});
  const auto through_library = cpp(R"(#include <algorithm>
    #include <span>
    int f(std::span<int> x) { std::sort(x.begin(), x.end()); return x[0]; })",
                                   {.shapes = "in x"});
  CHECK(call(through_library, input) == std::vector<Numbers>{{1}});
  CHECK(input == Numbers{3, 1, 2});
}

TEST_CASE_METHOD(Running, "An input that merely lacks const is not copied") {
  const std::string callee = "static int last(const int *x, int n) { return x[n - 1]; }\n";
  CHECK(c(callee + "int f(int *x, int n) { return last(x, n); }", {.shapes = "in x[n]"}).id ==
        c(callee + "int f(const int *x, int n) { return last(x, n); }", {.shapes = "x[n]"}).id);
}

TEST_CASE_METHOD(Running, "A vector that is an output takes the size that the kernel gives it") {
  const auto kernel = cpp(R"(#include <vector>
    int f(std::vector<int>& odd, std::vector<int>& all, int& sum) {
      for (int x : all) { sum += x; if (x % 2) odd.push_back(x); }
      all.push_back(0);
      return 7;
    })",
                          {.shapes = "out odd inout all out sum"});
  CHECK(call(kernel, {1, 2, 3}) == std::vector<Numbers>{{7}, {1, 3}, {1, 2, 3, 0}, {6}});
}

TEST_CASE_METHOD(Running, "A vector that is an output with a shape must keep it") {
  const auto kernel = load(cpp(R"(#include <vector>
    void f(const std::vector<int>& x, std::vector<int>& y) { y[1] = x[0]; y.resize(x[1]); })",
                               {.shapes = "x[n] out y[n+1]"}));
  CHECK(call(kernel, {5, 3}) == std::vector<Numbers>{{0, 5, 0}});
  CHECK_THROWS_WITH(call(kernel, {5, 4}), Catch::Contains("resized an output"));
}

TEST_CASE_METHOD(Running, "A failed assertion tells the hook the number of its text and aborts") {
  const auto kernel = c(R"(#include <assert.h>
    void f(const int x[1]) {
      assert(x[0] != 0);
      assert(x[0] != 1);
    })");
  const auto end_of = [](const LoadedKernel& loaded, int argument) {
    const pid_t child = ::fork();
    if (child == 0) {
      std::signal(SIGABRT, [](int) { std::_Exit(100); });
      call(loaded, {argument});
      std::_Exit(101);
    }
    int status = 0;
    ::waitpid(child, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  };
  const auto hooked =
      load(kernel, [](std::uint32_t label) { std::_Exit(static_cast<int>(label)); });
  CHECK(kernel.texts.at(end_of(hooked, 0)) == "<source>:3: assert(x[0] != 0)");
  CHECK(kernel.texts.at(end_of(hooked, 1)) == "<source>:4: assert(x[0] != 1)");
  CHECK(end_of(hooked, 2) == 101);
  CHECK(end_of(load(kernel), 0) == 100);
}

TEST_CASE_METHOD(Running, "Eigen is found through include_dirs") {
  std::string eigen = conda_folder("include/eigen3");
  if (eigen.empty()) eigen = "/usr/include/eigen3";
  const auto kernel = cpp(R"(#include <Eigen/Dense>
    int f(const int* x, int n) { return Eigen::Map<const Eigen::VectorXi>(x, n).squaredNorm(); })",
                          {.shapes = "x[n]", .include_dirs = {eigen}});
  CHECK(call(kernel, {1, 2, 3}) == std::vector<Numbers>{{14}});
}

}  // namespace
}  // namespace kernelcast::testing
