// What setup, fast_math and min_cpu do to a kernel's native code.
#include <bit>
#include <limits>

#include <catch2/catch.hpp>

#include "built_kernel.hpp"
#include "kernel_registry/host_cpu.hpp"
#include "kernel_registry/requirements.hpp"

namespace kernelcast::testing {
namespace {

using Catch::Contains;

TEST_CASE("A setup runs once however many calls follow") {
  BuiltKernel kernel(R"(
    static int runs;
    int* start(void) { ++runs; return &runs; }
    double f(int* state, double x) { return *state + x; })",
                     {.entry = "f", .setup = "start"});
  CHECK(kernel(10) == 11);
  CHECK_FALSE(kernel.loaded().set_up());
  CHECK(kernel(20) == 21);
}

TEST_CASE("A setup that throws fails the call and is tried again") {
  BuiltKernel kernel(R"(
    #include <stdexcept>
    static int runs;
    int* start() { if (++runs < 3) throw std::runtime_error("not yet"); return &runs; }
    double f(int* state, double x) { return *state + x; })",
                     {.entry = "f", .setup = "start"}, Language::cpp);
  CHECK(kernel.loaded().set_up() ==
        Failure{FailureKind::kernel, "its setup threw std::runtime_error: not yet"});
  CHECK_THROWS_AS(kernel(0), KernelError);
  CHECK(kernel(0) == 3);
  CHECK(kernel(0) == 3);
}

TEST_CASE("A kernel with an unbound parameter is not built") {
  const Bytes body = body_of("double f(double x, double (*g)(double)) { return g(x); }", {});
  CHECK_THROWS_WITH(build(body), Contains("parameter 2 is bound"));
}

constexpr const char* wave_sum = R"(
  #include <math.h>
  double f(double count) {
    double sum = 0;
    for (int i = 0; i < (int)count; ++i) sum += exp(i * -0.01) * sin(i);
    return sum;
  })";

TEST_CASE("A strict kernel stays exact in a process that has run fast maths") {
  BuiltKernel fast(wave_sum, {.fast_math = true});
  const double approximate = fast(1000);
  CHECK(approximate == Approx(BuiltKernel(wave_sum, {})(1000)).epsilon(1e-10));

  const double tiny = std::numeric_limits<double>::denorm_min();
  CHECK(std::bit_cast<std::uint64_t>(
            BuiltKernel("double f(double x) { return x * 3; }", {})(tiny)) == 3);
  // Fused, this would keep the square's last bit.
  BuiltKernel unfused("double f(double x) { return x * x - (1 + 0x1p-29); }", {});
  CHECK(unfused(1 + 0x1p-30) == 0);
}

#if defined(__x86_64__)
bool mentions(const Bytes& shared_object, std::string_view symbol) {
  return text_of(shared_object.span()).find(symbol) != std::string_view::npos;
}

TEST_CASE("Only with fast_math do loops call vector functions that suit the CPU level") {
  const Bytes fast = body_of(wave_sum, {.fast_math = true});
  const Bytes wide = build(fast, "x86-64-v3");
  CHECK(mentions(wide, "_ZGVdN4v_exp"));
  CHECK(mentions(wide, "_ZGVdN4v_sin"));
  const Bytes narrow = build(fast, "x86-64");
  CHECK(mentions(narrow, "_ZGVbN2v_exp"));
  CHECK_FALSE(mentions(narrow, "_ZGVd"));
  CHECK_FALSE(mentions(build(body_of(wave_sum, {}), "x86-64-v3"), "_ZGV"));
}

TEST_CASE("With fast_math a product and a sum are fused where the CPU can") {
  BuiltKernel fused("double f(double x) { return x * x - (1 + 0x1p-29); }", {.fast_math = true});
  CHECK(fused(1 + 0x1p-30) == (HostCpu::detect().features.contains("fma") ? 0x1p-60 : 0));
}

TEST_CASE("Intrinsics build for min_cpu and a lower level declines") {
  const Bytes body = body_of(R"(
    #include <smmintrin.h>
    double f(double x) { return _mm_cvtsd_f64(_mm_floor_pd(_mm_set1_pd(x))); })",
                             {.min_cpu = "x86-64-v2"});
  CHECK(BuiltKernel(build(body))(2.5) == 2);
  CHECK(BuiltKernel(build(body, "x86-64-v2"))(-2.5) == -3);
  CHECK_THROWS_WITH(build(body, "x86-64"),
                    Contains("level x86-64-v2") && Catch::EndsWith("compiles for x86-64"));
}

TEST_CASE("A host declines a level that its CPU doesn't reach") {
  DefinitionBody body = unpack_body(body_of("double f(double x) { return x; }", {}));
  body.options = Requirements{.min_cpu = "x86-64-v9"}.to_options();
  CHECK_THROWS_WITH(build(pack_body(body)),
                    Contains("x86-64-v9") && Contains(HostCpu::detect().levels().back()));
}
#endif

}  // namespace
}  // namespace kernelcast::testing
