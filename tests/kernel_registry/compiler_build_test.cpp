// The shared objects that the back end makes, and the definitions that it refuses.
#include <iterator>
#include <regex>
#include <set>
#include <sstream>

#include <catch2/catch.hpp>

#include "defining.hpp"
#include "harness/programs.hpp"
#include "kernel_registry/abi.hpp"
#include "support/files.hpp"

namespace kernelcast::testing {
namespace {

using Catch::Contains;

/// What one of LLVM's tools prints about a shared object.
std::string inspect(const Bytes& code, const char* tool, std::vector<std::string> arguments) {
  const TemporaryFolder folder;
  arguments.push_back(write_file(folder.path() / "kernel.so", text_of(code.span())));
  const auto finished = run({.program = tool, .arguments = arguments});
  REQUIRE(finished.status.ok());
  return finished.out;
}

#ifdef __x86_64__
bool has_instruction(const Bytes& code, const std::string& pattern) {
  return std::regex_search(inspect(code, "llvm-objdump-22", {"-d"}), std::regex(pattern));
}

TEST_CASE_METHOD(Defining,
                 "Built code uses this CPU's vector registers and baseline code does not") {
  const std::string widest = __builtin_cpu_supports("avx") ? "%[yz]mm" : "%xmm";
  for (const auto& kernel :
       {c("double f(double x, double y) { return x * y + 1; }"),
        cpp("struct P { double x, y; }; P f(const P& p) { return {p.x * p.y + 1, p.x}; }"),
        c("void f(const double *x, double *y, long n) {\n"
          "  for (long i = 0; i < n; ++i) y[i] += x[i] * x[i]; }",
          {.shapes = "x[n] inout y[n]"})}) {
    CAPTURE(describe(kernel.signature));
    const auto native = compiler.build(kernel.packed.body, "");
    CHECK(has_instruction(native, "mulpd.*" + widest));
    CHECK(!has_instruction(native, "fmadd"));
    CHECK(!has_instruction(compiler.build(kernel.packed.body, "x86-64"), "%[yz]mm"));
    CHECK(has_instruction(compiler.build(kernel.packed.body, "x86-64-v3"), "vmulpd.*%ymm"));
  }
}

TEST_CASE_METHOD(Defining, "Work on an argument that all rows share is done outside their loop") {
  const auto kernel = c("double exp(double); double f(double x, double r) { return x * exp(r); }");
  CHECK(has_instruction(compiler.build(kernel.packed.body, "x86-64"), "mulpd"));
  CHECK(has_instruction(compiler.build(kernel.packed.body, "x86-64-v3"), "vbroadcastsd"));
}

TEST_CASE_METHOD(Defining, "Features that the source asks for survive a build for the baseline") {
  const auto kernel = c(R"(
    __attribute__((target("sse4.2"))) unsigned f(unsigned a, unsigned b) {
      return __builtin_ia32_crc32si(a, b);
    })");
  CHECK(has_instruction(compiler.build(kernel.packed.body, "x86-64"), "crc32"));
}

TEST_CASE_METHOD(Defining, "The kernel file of format 1 still builds") {
  const auto file = read_file(KERNELCAST_SOURCE_DIR "/tests/kernel_registry/format_1.kernel");
  CHECK(has_instruction(compiler.build(decode_kernel_file(file.span()).packed.body, ""), "addsd"));
}
#endif

TEST_CASE_METHOD(Defining, "A shared object exports the symbols of the ABI and no others") {
  const auto exports = [&](const std::string& code) {
    const auto built = compiler.build(c(code, {.entry = "f"}).packed.body, "");
    std::istringstream names(inspect(built, "llvm-nm-22", {"-D", "--defined-only", "-j"}));
    return std::set<std::string>(std::istream_iterator<std::string>(names), {});
  };
  std::set<std::string> expected{abi::entry_symbol, abi::signature_symbol};
  CHECK(exports("int n; __attribute__((used)) int g() { return ++n; } int f() { return g(); }") ==
        expected);
  expected.insert(abi::assertion_hook_symbol);
  CHECK(exports("#include <assert.h>\nvoid f(int n) { assert(n); }") == expected);
}

TEST_CASE_METHOD(Defining,
                 "A definition that this host can't meet is refused with both sides named") {
  const auto original = unpack_body(c("void f() {}").packed.body);
  const auto refusal = [&](auto change) {
    auto body = original;
    change(body);
    return error_from([&] { compiler.build(pack_body(body), ""); });
  };
  CHECK_THAT(refusal([](auto& body) { body.triple = "mips-unknown-linux-gnu"; }),
             Contains("mips-unknown-linux-gnu") && Contains(original.triple));
  CHECK_THAT(refusal([](auto& body) { body.abi_version = 99; }),
             Contains("version 99") && Contains("version " + std::to_string(abi::version)));
  CHECK_THAT(refusal([](auto& body) { body.llvm_version = "100.1.0"; }),
             Contains("LLVM 100.1.0") && Contains("LLVM " + original.llvm_version));
  CHECK_THAT(refusal([](auto& body) { body.cpp_library = "libc++.so.1"; }),
             Contains("libc++.so.1") && Contains("libstdc++.so.6"));
  CHECK_THAT(refusal([](auto& body) { body.options["telepathy"] = "on"; }), Contains("telepathy"));
  CHECK_THAT(refusal([](auto& body) { body.bitcode = Bytes::copy_of(bytes_of("junk")); }),
             Contains("bitcode is damaged"));
  CHECK_THAT(refusal([](auto& body) { body.signature.returned = {Type::string()}; }),
             Contains("doesn't fit its signature"));
  CHECK(refusal([](auto& body) { body.llvm_version = "21.1.0"; }) == "nothing was thrown");
}

TEST_CASE_METHOD(Defining, "What fails only in a build is a CompileError that names the cause") {
  const auto error = [&](const Bytes& body, const std::string& cpu = "") {
    return error_from([&] { compiler.build(body, cpu); });
  };
  CHECK_THAT(error(c("void f() {}").packed.body, "abacus"), Contains("abacus is not a CPU level"));
  CHECK_THAT(error(c("void f() { __asm__(\"bogus\"); }").packed.body), Contains("bogus"));
  CHECK_THAT(error(Bytes::copy_of(bytes_of("x"))), Contains("can't read the kernel's definition"));

  auto body = unpack_body(cpp("void f() { throw new int; }").packed.body);
  CHECK(body.cpp_library == "libstdc++.so.6");
  body.cpp_library.clear();
  CHECK_THAT(error(pack_body(body)), Contains("undefined symbol: operator new(unsigned long)"));
}

}  // namespace
}  // namespace kernelcast::testing
