// Binding, setup, threads and debug reports, through the public interface and an embedded cluster.
#include <catch2/catch.hpp>

#include "harness/kernels.hpp"
#include "harness/programs.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;
using namespace std::chrono_literals;
using Catch::Contains;

namespace {

using Integral = double(double, double);

Kernel<double(double, double, int)> define_integrate(Client& client) {
  return client.define<double(double, double, int)>(c_text(R"(
      double integrate(double (*f)(double), double lo, double hi, int steps) {
        double sum = 0, width = (hi - lo) / steps;
        for (int i = 0; i < steps; ++i) sum += f(lo + (i + 0.5) * width);
        return sum * width;
      })"));
}

}  // namespace

TEST_CASE("a function pointer and a constant are bound into a new kernel") {
  Client client;
  const auto integrate = define_integrate(client);
  const auto square =
      client.define<double(double)>(cpp_text("double square(double x) { return x * x; }"));
  CHECK_THROWS_WITH(client.submit(integrate, 0, 3, 1), "integrate: bind f before it can run");

  const auto area = integrate.bind<Integral>({{"f", square}, {"steps", 2}});
  CHECK(client.submit(area, 0, 4).get() == 2 * (1 + 9));
  CHECK(integrate.bind<Integral>({{"steps", 2UL}, {"f", square}}).id() == area.id());
  CHECK(integrate.bind<Integral>({{"f", square}, {"steps", 3}}).id() != area.id());
  CHECK(client.submit(area.bind<double(double)>({{"lo", 0}}), 4).get() == 20);
}

TEST_CASE("what can't be bound is named") {
  Client client;
  const auto integrate = define_integrate(client);
  const auto complaint = [&](const std::vector<Bound>& arguments) -> std::string {
    try {
      return integrate.bind<Integral>(arguments).id();
    } catch (const ArgumentError& error) {
      return error.what();
    }
  };
  CHECK_THAT(complaint({{"step", 1}}), Contains("no input step to bind; it has f, lo, hi, steps"));
  CHECK_THAT(complaint({{"steps", 1}, {"steps", 2}}), Contains("steps is bound twice"));
  CHECK_THAT(complaint({{"steps", 1.5}}), Contains("steps is float64, but the kernel takes int32"));
  CHECK_THAT(complaint({{"steps", 1L << 31}}), Contains("2147483648, which doesn't fit"));
  CHECK_THAT(complaint({{"steps", -(1L << 31) - 1}}), Contains("-2147483649, which doesn't fit"));
  CHECK_THAT(complaint({{"f", 1}}), Contains("bind it to a kernel"));
  CHECK_THAT(complaint({{"lo", integrate}}), Contains("bind it to a value"));
  CHECK_THAT(complaint({{"steps", 1}, {"lo", 1}}), Contains("the declared call has 2 arguments"));
}

TEST_CASE("strings and arrays and structs and negative numbers are bound as they are") {
  struct Scale {
    char sign;
    double by;
  };
  Client client;
  const auto all =
      client.define<double(std::string_view, std::span<const double>, Scale, short, float)>(
          c_text(R"(typedef struct { char sign; double by; } Scale;
                double all(const char* s, const double* x, int n, Scale scale, short k, float f) {
                  return (s[0] + x[n - 1]) * scale.sign * scale.by + k + f; })"),
          {.shapes = "x[n]"});
  const auto bound = all.bind<double()>(
      {{"s", "A"}, {"x", std::vector{1.0, 5.0}}, {"scale", Scale{1, 10}}, {"k", -3}, {"f", -0.5}});
  CHECK(client.submit(bound).get() == 696.5);
}

TEST_CASE("setup runs once in a slot and again after a crash and outside the timeout") {
  Client client({.slots = 1});
  const TemporaryFolder folder;
  const auto look = client.define<long(int)>(c_text(R"(
      #include <stdio.h>
      #include <stdlib.h>
      #include <unistd.h>
      struct Tally { long runs; };
      struct Tally* prepare(const char* path) {
        FILE* file = fopen(path, "a");
        fputc('x', file);
        struct Tally* tally = malloc(sizeof *tally);
        tally->runs = ftell(file);
        fclose(file);
        usleep(600000);
        return tally;
      }
      long look(const struct Tally* tally, int crash) { if (crash) abort(); return tally->runs; })"),
                                             {.setup = "prepare"});
  CHECK_THROWS_WITH(client.submit(look, 0), Contains("bind path"));
  const auto ready = look.bind<long(int)>({{"path", (folder.path() / "tally").string()}})
                         .options({.timeout = 400ms});
  CHECK(client.submit(ready, 0).get() == 1);
  CHECK(client.submit(ready, 0).get() == 1);
  CHECK_THROWS_AS(client.submit(ready, 1).get(), KernelCrashed);
  CHECK(client.submit(ready, 0).get() == 2);
}

TEST_CASE("an OpenMP kernel gets as many threads as its task has slots") {
  Client client({.slots = 3});
  const auto count = client.define<int()>(c_text(R"(
      int count(void) {
        int threads = 0;
        #pragma omp parallel reduction(+ : threads)
        threads += 1;
        return threads;
      })"),
                                          {.openmp = true});
  CHECK(client.submit(count.options({.threads = 3})).get() == 3);
  CHECK(client.submit(count).get() == 1);
  CHECK_THROWS_AS(client.submit(count.options({.threads = 4})).get(), LimitError);
  CHECK_THROWS_AS(client.submit(count.options({.threads = 0})), ArgumentError);
}

TEST_CASE("a debug kernel's crash gives its file and line") {
  Client client;
  const TemporaryFolder folder;
  const auto path =
      write_file(folder.path() / "peek.c",
                 "int peek(long address) {\n  address *= 4;\n  return *(int*)address;\n}\n");
  const auto peek = client.define<int(long)>(Source::file(path), {.debug = true});
  CHECK_THROWS_WITH(client.submit(peek, 2).get(), Contains("SIGSEGV") && Contains("peek.c:3"));
}

TEST_CASE("kernels whose helpers and globals share names run side by side in one runner") {
  Client client({.slots = 1});
  const auto counter = [&](int step) {
    return client.define<int()>(
        c_text("int total; __attribute__((noinline)) int step(void) { return STEP; }"
               "int count(void) { return total += step(); }"),
        {.entry = "count", .defines = {"STEP=" + std::to_string(step)}});
  };
  const auto ones = counter(1);
  const auto tens = counter(10);
  for (int round = 1; round <= 3; ++round) {
    CHECK(client.submit(ones).get() == round);
    CHECK(client.submit(tens).get() == 10 * round);
  }
}
