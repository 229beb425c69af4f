// LLVM IR and bitcode as sources, from real compilers where that matters.
#include "harness/programs.hpp"
#include "workbench.hpp"

namespace kernelcast::testing {
namespace {

constexpr const char* scale = R"(
  define i32 @scale(ptr %x, ptr %y, i64 %n, double %factor) {
  start:
    br label %loop
  loop:
    %i = phi i64 [0, %start], [%next, %loop]
    %from = getelementptr double, ptr %x, i64 %i
    %to = getelementptr double, ptr %y, i64 %i
    %value = load double, ptr %from
    %scaled = fmul double %value, %factor
    store double %scaled, ptr %to
    %next = add i64 %i, 1
    %more = icmp ult i64 %next, %n
    br i1 %more, label %loop, label %end
  end:
    ret i32 -1
  })";

class Producers : public Workbench {
 public:
  /// Clang's bitcode for C, or with "-S" its text.
  std::string clang(const std::string& code, std::vector<std::string> flags = {}) {
    const auto output = folder.path() / "clang.out";
    flags.insert(flags.end(), {"-c", "-emit-llvm", "-fno-discard-value-names", "-o", output,
                               write_file(folder.path() / "source.c", code)});
    succeed("clang-22", flags);
    return std::string(text_of(read_file(output).span()));
  }

  static void succeed(const std::string& program, std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), program);
    const Finished finished = run({"/usr/bin/env", arguments});
    INFO(finished.err);
    REQUIRE(finished.status.ok());
  }

  std::string ir_error(const std::string& code, const KernelOptions& options = {}) {
    return error_from([&] { ir(code, options); });
  }

  TemporaryFolder folder;
};

/// Rewrites the first "LLVM22" in bitcode to "LLVM99". Bitcode keeps it in fields of 6, 7 or 8
/// bits.
std::string from_llvm_99(std::string bitcode) {
  const auto bits_of = [](std::string_view text, std::size_t width) {
    constexpr std::string_view six_bit_letters =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
    std::string bits;
    for (const char letter : text) {
      const auto code =
          width == 6 ? six_bit_letters.find(letter) : static_cast<unsigned char>(letter);
      for (std::size_t bit = 0; bit < width; ++bit) bits += static_cast<char>((code >> bit) & 1U);
    }
    return bits;
  };
  const std::string bits = bits_of(bitcode.substr(0, 64), 8);
  for (const std::size_t width : {6, 7, 8}) {
    auto place = bits.find(bits_of("LLVM22", width));
    if (place == std::string::npos) continue;
    for (const char bit : bits_of("LLVM99", width)) {
      if (bits[place] != bit)
        bitcode[place / 8] = static_cast<char>(bitcode[place / 8] ^ (1 << (place % 8)));
      ++place;
    }
    break;
  }
  return bitcode;
}

TEST_CASE_METHOD(Producers, "Shapes give IR the types that it lacks") {
  const auto kernel =
      ir(scale, {.shapes = "x: float64[n] out y : float64 [n], n: uint64 return: uint32"});
  CHECK(kernel.name == "scale");
  CHECK(describe(kernel.signature) == "(x: float64[n], factor: float64) -> (uint32, float64[n])");
  const Values results = call(kernel, {many(Doubles{1, 2}), one(3.0)});
  CHECK(as<std::uint32_t>(results[0]) == 0xFFFFFFFF);
  CHECK(elements_of<double>(results[1]) == Doubles{3, 6});
}

TEST_CASE_METHOD(Producers, "Numbers in IR need no shapes and unnamed parameters are numbered") {
  const auto kernel = ir(R"(define {i1, float} @f(i8 zeroext %0, i16 %1, i1 %flag.0, float %2) {
      %wide = zext i8 %0 to i16
      %equal = icmp eq i16 %wide, %1
      %both = and i1 %equal, %flag.0
      %first = insertvalue {i1, float} poison, i1 %both, 0
      %all = insertvalue {i1, float} %first, float %2, 1
      ret {i1, float} %all
    })");
  CHECK(describe(kernel.signature) ==
        "(arg0: uint8, arg1: int16, flag_0: bool, arg3: float32) -> (bool, float32)");
  const Values results =
      call(kernel, {one<std::uint8_t>(200), one<std::int16_t>(200), one(true), one(1.5F)});
  CHECK(as<char>(results[0]) == 1);
  CHECK(as<float>(results[1]) == 1.5F);
}

TEST_CASE_METHOD(Producers, "IR takes strings and single values and can't change its inputs") {
  const auto kernel = ir(clang(R"(#include <string.h>
    void f(const char *word, int *step, char *copy, long *length) {
      *length = strlen(word) - ++*step;
      strcpy(copy, word);
    })"),
                         {.shapes = "word: string step: int32 out copy: string[16]:length "
                                    "out length: int64"});
  CHECK(describe(kernel.signature) == "(word: string, step: int32) -> string");
  CHECK(string_of(call(kernel, {characters("kernel"), one(1)}, 2)[0]) == "kern");
}

TEST_CASE_METHOD(Producers, "Text and bitcode give one ID whatever CPU and linking they were for") {
  const std::string code = "#include <math.h>\ndouble f(double x) { return cbrt(x); }";
  const auto from_file = [&](const char* name, const std::string& content) {
    return compiler.define(Source::file(write_file(folder.path() / name, content)), {});
  };
  const auto kernel = from_file("f.bc", clang(code));
  CHECK(result(kernel, {one(8.0)}) == 2);
  CHECK(from_file("f.ll", clang(code, {"-S", "-fno-pic"})).id == kernel.id);
#ifdef __x86_64__
  CHECK(ir(clang(code, {"-march=x86-64-v4"})).id == kernel.id);
#endif
}

TEST_CASE_METHOD(Producers, "IR that was made without optimisation is optimised all the same") {
  const std::string text = clang(R"(static void *place(void) { return __builtin_return_address(0); }
    _Bool inlined(void) { return place() == __builtin_return_address(0); })",
                                 {"-S", "-O0"});
  REQUIRE_THAT(text, Contains("optnone"));
  CHECK(result<char>(ir(text)) == 1);
}

TEST_CASE_METHOD(Producers, "An entry in IR is named as it is or demangled") {
  const std::string code = R"(
    define i32 @_ZN4unit3oneEv() { ret i32 1 }
    define i32 @_ZN5crate3two17h0123456789abcdefE() { ret i32 2 }
    define i32 @rust_eh_personality() { ret i32 0 }
    define internal i32 @three() { ret i32 3 })";
  CHECK_THAT(ir_error(code),
             Contains("unit::one(), crate::two") && !Contains("rust") && !Contains("three"));
  CHECK_THAT(ir_error(code, {.entry = "four"}), Contains("no function four; it has unit::one()"));
  CHECK(result<int>(ir(code, {.entry = "unit::one"})) == 1);
  CHECK(ir(code, {.entry = "_ZN4unit3oneEv"}).name == "unit::one");
  CHECK(result<int>(ir(code, {.entry = "crate::two"})) == 2);
  CHECK(result<int>(ir(code, {.entry = "three"})) == 3);
}

TEST_CASE_METHOD(Producers,
                 "Types that IR lacks or contradicts are errors that say what to write") {
  CHECK_THAT(ir_error(scale), Contains("parameter x is a pointer") && Contains("x: float64[n]"));
  CHECK_THAT(ir_error(scale, {.shapes = "x: double[n]"}), Contains("the types are bool, int8"));
  CHECK_THAT(ir_error(scale, {.shapes = "z: int8"}), Contains("are x, y, n, factor"));
  const std::string pointers = "x: float64[n] out y: float64[n] ";
  CHECK_THAT(ir_error(scale, {.shapes = pointers + "n: int32"}), Contains("in the IR it is i64"));
  CHECK_THAT(ir_error(scale, {.shapes = pointers + "factor: float64[2]"}), Contains("rank 0"));
  CHECK_THAT(ir_error(scale, {.shapes = pointers + "n: int64 n: uint64"}), Contains("twice"));
  CHECK_THAT(ir_error("define void @f(i128 %big) { ret void }"), Contains("big is i128"));
}

TEST_CASE_METHOD(Producers, "Bitcode from a newer LLVM or another architecture names both") {
  const std::string code = "int f(int x) { return x; }";
  CHECK_THAT(ir_error(from_llvm_99(clang(code))),
             Contains("from LLVM 99.") && Contains("older LLVM 22."));
  const std::string host = unpack_body(c(code).packed.body).triple;
  for (const char* form : {"-c", "-S"}) {
    CHECK_THAT(ir_error(clang(code, {form, "--target=s390x-linux-gnu"})),
               Contains("is for s390x") && Contains("this host is " + host));
  }
}

TEST_CASE_METHOD(Producers, "Damaged IR is an error that says where") {
  const std::string bitcode = clang("int f(int x) { return x; }");
  for (const std::size_t kept : {4, 21, 400}) {
    CHECK_THAT(ir_error(bitcode.substr(0, kept)), Contains("is damaged"));
  }
  CHECK_THAT(ir_error("define i32 @f() {\n  ret i32 %none\n}"), Contains(":2:11: error"));
  CHECK_THAT(ir_error("define i32 @f() {\n  %x = add i32 %x, 1\n  ret i32 %x\n}"),
             Contains("not valid LLVM IR"));
  CHECK_THAT(ir_error(""), Contains("defines no function"));
}

TEST_CASE_METHOD(Producers, "The Rust example runs by itself and bound to a C function pointer") {
  // The system's compiler, and the one that comes first on the path, which may be far newer.
  const std::string rustc = GENERATE("/usr/bin/rustc", "rustc");
  const std::filesystem::path example = KERNELCAST_SOURCE_DIR "/examples/collatz";
  succeed(rustc,
          {"--crate-type=cdylib", "-O", "-Cpanic=abort", "-Clto", "--emit=llvm-bc,llvm-ir,link",
           "--out-dir", folder.path(), example / "collatz.rs"});
  const KernelOptions options{.shapes = "number: uint64 return: uint32"};
  const auto steps = compiler.define(Source::file(folder.path() / "collatz.bc"), options);
  CHECK(describe(steps.signature) == "(number: uint64) -> uint32");
  CHECK(result<std::uint32_t>(steps, {one(27UL)}) == 111);
  const auto from_text = compiler.define(Source::file(folder.path() / "collatz.ll"), options);
  CHECK(result<std::uint32_t>(from_text, {one(97UL)}) == 118);

  const auto longest = compiler.define(Source::file(example / "longest.c"), {});
  CHECK(result<std::uint64_t>(bind(longest, {{"score", steps}}), {one(1UL), one(10'000UL)}) ==
        6171);
}

}  // namespace
}  // namespace kernelcast::testing
