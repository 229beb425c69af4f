// When defining a source again runs the compiler, and when it doesn't.
#include <algorithm>
#include <fstream>
#include <functional>
#include <future>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "counted_definer.hpp"
#include "harness/waiting.hpp"
#include "kernel_registry/compiler_protocol.hpp"
#include "kernel_registry/remembered.hpp"

namespace kernelcast::testing {
namespace {

const Source plain = c("int f(int x) { return x + 1; }");
const Source uses_k = c("#include <k.h>\nint f(void) { return K; }");

void put(const fs::path& path, std::string_view content) { write_file(absolute(path), content); }

std::string standard_error_of(const std::function<void()>& action) {
  const Descriptor captured = memory_file("err");
  const Descriptor saved(::dup(STDERR_FILENO));
  ::dup2(captured.get(), STDERR_FILENO);
  CHECK_NOTHROW(action());
  ::dup2(saved.get(), STDERR_FILENO);
  ::lseek(captured.get(), 0, SEEK_SET);
  return std::string(text_of(read_all(captured.get(), "standard error").span()));
}

TEST_CASE_METHOD(CountedDefiner, "A source that was defined before starts no compiler") {
  CHECK(compiles_once(plain));
  CHECK(
      compiles_once(Source::text("#include <cstdint>\nint f(int x) { return x; }", Language::cpp)));
  put("a.c", "#include <math.h>\n#include <stdio.h>\ndouble f(double x) { return sin(x); }");
  CHECK(compiles_once(Source::file("a.c")));
  fs::last_write_time("a.c", fs::last_write_time("a.c") - std::chrono::hours(1));
  CHECK_FALSE(compiles(Source::file("a.c")));
  fs::current_path("bin");
  CHECK_FALSE(compiles(plain));
}

TEST_CASE_METHOD(CountedDefiner, "An edit that keeps a file's size and time is noticed") {
  put("a.c", "#include \"outer.h\"\nint f(void) { return K + 1; }");
  put("outer.h", "#include \"deep/inner.h\"\n");
  put("deep/inner.h", "#define K 1");
  const auto edit = [](const char* path, int from_end, char to) {
    const auto time = fs::last_write_time(path);
    std::fstream(path).seekp(-from_end, std::ios::end).put(to);
    fs::last_write_time(path, time);
  };
  const auto source = Source::file("a.c");
  CHECK(compiles_once(source));
  edit("deep/inner.h", 1, '2');
  CHECK(compiles_once(source));
  CHECK(last.inputs == std::vector{absolute(fs::path("a.c")), absolute(fs::path("outer.h")),
                                   absolute(fs::path("deep/inner.h"))});
  edit("deep/inner.h", 1, '1');
  CHECK_FALSE(compiles(source));
  edit("deep/inner.h", 1, '2');
  definer.emplace(cache);
  CHECK_FALSE(compiles(source));
  edit("a.c", 4, '7');
  CHECK(compiles_once(source));
}

TEST_CASE_METHOD(CountedDefiner, "A header that appears earlier on the path is noticed") {
  const KernelOptions options{.include_dirs = {"missing", "empty", "last"}};
  fs::create_directory("empty");
  put("last/k.h", "#define K 1");
  CHECK(compiles_once(uses_k, options));
  put("empty/k.h", "#define K 2");
  CHECK(compiles_once(uses_k, options));
  put("missing/k.h", "#define K 3");
  CHECK(compiles_once(uses_k, options));
  fs::remove_all("missing");
  CHECK_FALSE(compiles(uses_k, options));

  const auto standard = c("#include <limits.h>\nint f(void) { return INT_MAX; }");
  CHECK(compiles_once(standard, options));
  put("last/limits.h", "#define INT_MAX 4");
  CHECK(compiles_once(standard, options));
}

TEST_CASE_METHOD(CountedDefiner, "A link that leads elsewhere or becomes a copy is noticed") {
  put("one/k.h", "#define K 1");
  put("two/k.h", "#define K 2");
  for (const char* target : {"one", "two"}) {
    fs::remove("current");
    fs::create_directory_symlink(target, "current");
    CHECK(compiles_once(uses_k, {.include_dirs = {"current"}}));
  }

  const auto twice = c("int f(void) { return 0\n#include \"a.h\"\n#include \"b.h\"\n; }");
  put("a.h", "#pragma once\n+ 1\n");
  fs::create_symlink("a.h", "b.h");
  CHECK(compiles_once(twice));
  const KernelId linked = last.definition.id;
  fs::remove("b.h");
  fs::copy_file("a.h", "b.h");
  CHECK(compiles_once(twice));
  CHECK(last.definition.id != linked);
}

TEST_CASE_METHOD(CountedDefiner, "Files that are only asked about or embedded are noticed") {
  const auto asks = c("int f(void) { return\n#if __has_include(\"x\")\n1 +\n#endif\n0; }");
  const auto asks_embed = c("int f(void) { return\n#if __has_embed(\"x\") == 1\n1 +\n#endif\n0; }");
  const auto embeds =
      c("int f(void) { return\n#pragma clang diagnostic ignored \"-Wc23-extensions\"\n#embed "
        "\"x\"\n; }");
  CHECK(compiles_once(asks));
  CHECK(compiles_once(asks_embed));
  put("x", "");
  CHECK(compiles_once(asks));
  CHECK(compiles_once(asks_embed));
  put("x", "a");
  CHECK(compiles_once(asks_embed));
  CHECK(compiles_once(embeds));
  put("x", "b");
  CHECK(compiles_once(embeds));
}

TEST_CASE_METHOD(CountedDefiner, "Variables that name header folders reach a warm compiler too") {
  const char* name = GENERATE("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH");
  const auto source = Source::text(
      uses_k.code(), std::string_view(name) == "CPLUS_INCLUDE_PATH" ? Language::cpp : Language::c);
  put("one/k.h", "#define K 1");
  put("two/k.h", "#define K 2");
  const auto id_with = [&](const char* headers) {
    const Variable variable(name, folder.path() / headers);
    return definer->define(source, {}).id;
  };
  const KernelId one = id_with("one");
  CHECK(id_with("two") != one);
  CHECK(id_with("one") == one);
  CHECK_THROWS_AS(definer->define(source, {}), CompileError);
}

TEST_CASE_METHOD(CountedDefiner, "Relative paths are followed from the current folder") {
  for (const std::string value : {"1", "2"}) {
    put(folder.path() / value / "include/k.h", "#define K " + value);
    fs::current_path(folder.path() / value);
    CHECK(compiles_once(uses_k, {.include_dirs = {"include"}}));
  }
}

TEST_CASE_METHOD(CountedDefiner, "The list of GCC installations is among what is checked") {
  const auto source = Source::text("#include <cstddef>\nint f() { return 1; }", Language::cpp);
  const auto reply = CompilerClient().run_front_end(request_for(source, {}));
  Observations observations = Observations::unpack(reply.observations.span());
  const auto versions = std::ranges::find_if(observations.seen, [](const Observation& seen) {
    return seen.question == Question::listing && seen.path.find("/gcc/") != std::string::npos &&
           fs::exists(seen.path);
  });
  REQUIRE(versions != observations.seen.end());
  // The system's own folder can't be changed here, so one with the same names stands in for it.
  for (const auto& entry : fs::directory_iterator(versions->path)) {
    fs::create_directories("gcc" / entry.path().filename());
  }
  versions->path = "gcc";
  CHECK(Inspector().confirms(observations));
  fs::create_directory("gcc/99");
  CHECK_FALSE(Inspector().confirms(observations));
}

TEST_CASE_METHOD(CountedDefiner, "A header that changes while Clang runs leaves nothing stale") {
  // Clang waits at each pipe until it is opened here, by when it has read the header.
  const auto source =
      c("#include \"k.h\"\n#if __has_include(\"first\") && __has_include(\"second\")\n"
        "#endif\nint f(void) { return K; }");
  REQUIRE(::mkfifo("first", S_IRWXU) == 0);
  REQUIRE(::mkfifo("second", S_IRWXU) == 0);
  const auto pass = [](const char* pipe) {
    return bool(Descriptor(::open(pipe, O_WRONLY | O_NONBLOCK)));
  };
  const auto define_meanwhile = [&](const std::function<void()>& action) {
    auto id = std::async(std::launch::async, [&] { return definer->define(source, {}).id; });
    action();
    REQUIRE(eventually([&] {
      pass("first");
      pass("second");
      return id.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    }));
    return id.get();
  };
  put("k.h", "#define K 1");
  const KernelId during = define_meanwhile([&] {
    CHECK(eventually([&] { return pass("first"); }));
    std::ofstream("k.h") << "#define K 2";
  });
  CHECK(during == definer->define(c("int f(void) { return 1; }"), {}).id);
  CHECK(define_meanwhile([] {}) == definer->define(c("int f(void) { return 2; }"), {}).id);
}

TEST_CASE_METHOD(CountedDefiner, "A source that uses the date or time is compiled every time") {
  const std::string macro = GENERATE("DATE", "TIME", "TIMESTAMP");
  const auto source = c("#define M(x) __##x##__\nint f(void) { return sizeof M(" + macro + "); }");
  CHECK(compiles(source));
  CHECK(compiles(source));
}

TEST_CASE_METHOD(CountedDefiner, "Every option is part of what is remembered") {
  const auto source = c("int f(const int *x, int n) { return x[0] + n; }");
  const KernelOptions base{.shapes = "x[n]"};
  std::vector<KernelOptions> all(9, base);
  all[1].entry = "f";
  all[2].shapes = "x[2]";
  all[3].defines = {"A", "B"};
  all[4].include_dirs = {"A", "B"};
  all[5].libraries = {"m"};
  all[6].fast_math = true;
  all[7].openmp = true;
  all[8].debug = true;
#ifdef __x86_64__
  all.emplace_back(base).min_cpu = "x86-64-v2";
#endif
  for (const auto& options : all) CHECK(compiles_once(source, options));
  CHECK_THROWS_AS(definer->define(source, {.shapes = "x[n]", .setup = "none"}), CompileError);
}

TEST_CASE_METHOD(CountedDefiner, "A rebuilt compiler is used at once and compiles again") {
  CHECK(compiles_once(plain));
  fs::copy_file(real_helper, "copy");
  install_helper(folder.path() / "copy");
  CHECK(definer->trace(plain, {}).ran_compiler);

  // Now only the program behind the script changes, while the old one still runs.
  const auto before = starts();
  fs::copy_file(real_helper, "newer");
  fs::rename("newer", "copy");
  CHECK(definer->trace(plain, {}).history->reasons ==
        std::vector<std::string>{"the compiler changed"});
  CHECK(starts() == before + 1);
  CHECK_FALSE(compiles(plain));
}

TEST_CASE_METHOD(CountedDefiner, "Warnings are shown again and errors are not remembered") {
  const auto warns = c("#warning mind the gap\nint f(void) { return 1; }");
  const auto first = standard_error_of([&] { definer->define(warns, {}); });
  CHECK_THAT(first, Catch::Contains("mind the gap"));
  CHECK(standard_error_of([&] { Definer(cache).define(warns, {}); }) == first);
  CHECK(starts() == 1);
  for (int turn = 0; turn < 2; ++turn) {
    CHECK_THROWS_AS(Definer(cache).define(c("int f(void) { return x; }"), {}), CompileError);
  }
  CHECK(starts() == 3);
}

TEST_CASE_METHOD(CountedDefiner, "Without a usable cache a source is remembered in memory") {
  put("cache", "a file in the folder's place");
  standard_error_of([&] { definer->define(plain, {}); });
  CHECK_FALSE(compiles(plain));
}

TEST_CASE_METHOD(CountedDefiner, "Results in memory are bounded and the least recently used go") {
  const auto result = std::make_shared<const CompilerResult>(
      CompilerResult{definer->define(plain, {}), std::string(100'000, 'w'), {.repeatable = true}});
  CacheFolder disk(cache);
  RememberedResults results(disk, ".define", 250'000);
  results.add({{1}}, result);
  results.add({{2}}, result);
  CHECK(results.find({{1}}));
  results.add({{3}}, result);
  fs::remove_all(cache);
  CHECK(results.find({{1}}));
  CHECK_FALSE(results.find({{2}}));
  CHECK(results.find({{3}}));
}

TEST_CASE_METHOD(CountedDefiner, "Binding the same things again starts no compiler") {
  const Definition add = definer->define(c("int f(int a, int b) { return a + 2 * b; }"), {});
  const Definition renamed = definer->define(c("int g(int p, int q) { return p + 2 * q; }"), {});
  const Definition apply = definer->define(c("int f(int (*h)(int, int)) { return h(1, 2); }"), {});
  const Definition other = definer->define(c("int f(int a, int b) { return a - b; }"), {});
  const auto number = [&](int value) {
    return Value{inputs_of(add.signature)[0].type.element,
                 {},
                 Bytes::copy_of(std::as_bytes(std::span(&value, 1)))};
  };
  const std::vector<std::pair<Definition, Binding>> all{
      {add, {0, number(1)}},     {add, {0, number(2)}}, {add, {1, number(1)}},
      {renamed, {0, number(1)}}, {apply, {0, add}},     {apply, {0, other}}};
  CompilerClient compiler;
  for (const auto& [kernel, binding] : all) {
    const Definition fresh = compiler.bind(kernel, {&binding, 1});
    CHECK(definer->bind(kernel, {&binding, 1}).id == fresh.id);
    definer->release_compiler();
    const auto before = starts();
    for (const Definition& again :
         {definer->bind(kernel, {&binding, 1}), Definer(cache).bind(kernel, {&binding, 1})}) {
      CHECK(again.id == fresh.id);
      CHECK(again.packed.labels == fresh.packed.labels);
    }
    CHECK(starts() == before);
  }
}

TEST_CASE_METHOD(CountedDefiner, "A compiled kernel is read as it is and takes no options") {
  const Definition definition = definer->define(plain, {});
  std::string content(text_of(encode_kernel_file(definition).span()));
  put("f.kernel", content);
  for (const auto& source : {Source::file("f.kernel"), Source::compiled(content)}) {
    const auto outcome = Definer(cache).trace(source, {});
    CHECK(outcome.definition.id == definition.id);
    CHECK_FALSE(outcome.history);
    CHECK_THROWS_WITH(definer->define(source, {.debug = true}), Catch::Contains("no options"));
  }
  CHECK(starts() == 1);
  content[content.size() / 2] ^= 1;
  put("f.kernel", content);
  CHECK_THROWS_WITH(definer->define(Source::file("f.kernel"), {}),
                    Catch::Contains("f.kernel") && Catch::Contains("damaged"));
  for (const auto& source :
       {Source::compiled(content), Source::compiled(""), Source::file("none.kernel"),
        Source::files({"f.kernel", "g.kernel"})}) {
    CHECK_THROWS_AS(definer->define(source, {}), ArgumentError);
  }
}

}  // namespace
}  // namespace kernelcast::testing
