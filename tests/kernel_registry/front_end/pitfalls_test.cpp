// Sources that would compile and then go wrong, and their harmless lookalikes.
#include "kernel_registry/compiler_protocol.hpp"
#include "kernel_registry/host_cpu.hpp"
#include "making.hpp"

namespace kernelcast::testing {
namespace {

std::string warnings_of(const std::vector<File>& sources) {
  compiler_protocol::DefineRequest request{.folder = "."};
  for (const auto& [name, code] : sources) {
    request.sources.push_back({.file = name, .code = code});
  }
  return CompilerClient().run_front_end(request).warnings;
}

TEST_CASE_METHOD(Making, "Assembly that reads a file is refused") {
  const File source = GENERATE(
      File{"f.c", R"(__asm__("blob:.incbin \"data\""); int f(int x) { return x; })"},
      File{"f.c", R"(int f(int x) { __asm__("nop; .InClude \"code.s\""); return x; })"},
      File{"f.ll", "module asm \".INCBIN \\22data\\22\"\ndefine i32 @f(i32 %x) { ret i32 %x }"});
  CHECK_THROWS_WITH(files({source}), Contains("can't use .inc") && Contains("#embed"));
  const File label{"g.c", R"(__asm__(".included: nop"); int g(int x) { return x; })"};
  CHECK(int_from(files({label}), 3) == 3);
}

TEST_CASE_METHOD(Making, "Only the global allocation functions can't be replaced") {
  const std::string replaced =
      GENERATE("void* operator new(size_t n) { return malloc(n); }",
               "void operator delete[](void* p, size_t) noexcept { free(p); }",
               "void* operator new(size_t n, std::align_val_t) { return malloc(n); }");
  const std::string common = R"(#include <new>
    #include <stdlib.h>
    struct Own { int x; static void* operator new(size_t n) { return ::operator new(n); } };
    int f(int x) { Own* own = new Own{x}; ::new (own) Own{x + 1}; x = own->x; delete own; return x; }
  )";
  CHECK_THROWS_WITH(files({{"f.cpp", common + replaced}}, {.entry = "f"}),
                    Contains("can't replace the global operator"));
  CHECK(int_from(files({{"f.cpp", common}}), 1) == 2);
}

TEST_CASE_METHOD(Making, "A declaration that disagrees with another file gives a warning") {
  const auto [user, owner] = GENERATE(table<std::string, std::string>(
      {{"double g(double); int f(int x) { return g(x); }", "float g(float x) { return x; }"},
       {"int g(int); int f(int x) { return g(x); }", "int g(int x, int y) { return x + y; }"},
       {"extern double g; int f(int x) { return g; }", "int g = 4;"},
       {"extern float g[]; int f(int x) { return g[x]; }", "int g[2];"},
       {"extern int g[3]; int f(int x) { return g[x]; }", "int g[2];"}}));
  CHECK_THAT(warnings_of({{"a.c", user}, {"b.c", owner}}),
             Contains("g is declared in") && Contains("a.c") && Contains("b.c"));
}

TEST_CASE_METHOD(Making, "A declaration that only leaves something open gives no warning") {
  const std::vector<File> sources{{"a.c", R"(
      struct Hidden; struct Tail { int n; int items[]; };
      extern struct Hidden hidden; extern struct Tail tail; extern int open[], sparse[100];
      int old(), peek(struct Hidden*);
      int f(int x) { return old() + peek(&hidden) + tail.items[x] + open[x] + sparse[x]; })"},
                                  {"b.c", R"(
      struct Hidden { int n; } hidden = {1};
      struct Tail { int n; int items[]; } tail = {1, {2}};
      int open[2] = {4}, sparse[100] = {8};
      int old(void) { return 16; }
      int peek(struct Hidden* h) { return h->n; })"}};
  CHECK(warnings_of(sources).empty());
  CHECK(int_from(files(sources), 0) == 31);
}

TEST_CASE_METHOD(Making, "A function that another file declares in a block is not the entry") {
  const File entry =
      GENERATE(File{"f.c", "int f(int x) { { extern int g(int); return g(x) + 1; } }"},
               File{"f.cpp", "int f(int x) { return [&] { int g(int); return g(x) + 1; }(); }"});
  CHECK(int_from(files({{"g" + entry.name, "int g(int x) { return 2 * x; }"}, entry}), 3) == 7);
}

TEST_CASE_METHOD(Making, "With debug the spelling of a source's path keeps the ID") {
  write("step.h", "static int step(int x) { return x + 1; }");
  const auto path = write("f.c", "#include \"step.h\"\nint f(int x) { return step(x); }");
  CHECK(compiler.define(Source::file(path), {.debug = true}).id ==
        compiler.define(Source::file(std::filesystem::relative(path)), {.debug = true}).id);
}

#ifdef __x86_64__
TEST_CASE_METHOD(Making, "A host declines a function whose target its CPU lacks") {
  // No CPU has both.
  const Definition kernel =
      files({{"f.c", R"(__attribute__((target("xop,avx512f"))) int f(int x) { return x; })"}});
  const char* lacking = HostCpu::detect().features.contains("avx512f") ? "xop" : "avx512f";
  CHECK_THROWS_WITH(compiler.build(kernel.packed.body, ""),
                    Contains(lacking) && Contains("this host's CPU lacks"));
}
#endif

}  // namespace
}  // namespace kernelcast::testing
