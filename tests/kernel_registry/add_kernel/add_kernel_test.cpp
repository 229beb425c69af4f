// `kernelcast compile` as a build system uses it: again and again, and through CMake.
#include <algorithm>
#include <filesystem>

#include <catch2/catch.hpp>
#include <fmt/core.h>

#include "harness/programs.hpp"
#include "kernel_registry/compiler_client.hpp"
#include "support/programs.hpp"

namespace kernelcast::testing {
namespace {

namespace fs = std::filesystem;

std::string output_of(const Command& command) {
  const Finished finished = run(command);
  INFO(finished.out << finished.err);
  REQUIRE(finished.status.ok());
  return finished.out;
}

/// A user's project, whose program prints the content of its kernel.
class Project {
 public:
  explicit Project(const std::string& calls) {
    put("CMakeLists.txt",
        fmt::format(R"(cmake_minimum_required(VERSION 3.25)
      project(user CXX)
      set(CMAKE_CXX_STANDARD 20)
      add_executable(kernelcast IMPORTED)
      set_target_properties(kernelcast PROPERTIES IMPORTED_LOCATION [[{0}]])
      include([[{1}/cmake/add_kernel.cmake]])
      add_executable(app main.cpp)
      target_compile_options(app PRIVATE -Wall -Wextra -Werror)
      target_include_directories(app PRIVATE [[{1}/kernel_registry/include]])
      {2})",
                    find_program("kernelcast").string(), KERNELCAST_SOURCE_DIR, calls));
    put("main.cpp", R"(#include <cstdio>
      #include "norm.kernel.hpp"
      int main() {
        const kernelcast::Source source = kernelcast::kernels::norm();
        std::fwrite(source.code().data(), 1, source.code().size(), stdout);
        return source.is_compiled() ? 0 : 1;
      })");
  }

  [[nodiscard]] fs::path at(const char* path) const { return folder_.path() / "my project" / path; }
  void put(const char* path, const std::string& content) const { write_file(at(path), content); }

  [[nodiscard]] Command configure(const char* generator) const {
    return {KERNELCAST_CMAKE, {"-G", generator, "-S", at(""), "-B", at("build")}};
  }

  /// Whether the kernel was compiled.
  [[nodiscard]] bool build() const {
    return output_of({KERNELCAST_CMAKE, {"--build", at("build")}}).find("Compiling kernel") !=
           std::string::npos;
  }

  [[nodiscard]] std::string built_id() const {
    return decode_kernel_file(bytes_of(output_of({at("build/app")}))).id.hex();
  }

 private:
  TemporaryFolder folder_;
};

TEST_CASE("A CMake project's kernel is built again when a nested header changes and only then") {
  // CMake rewrites a depfile for Ninja, and there escapes only spaces.
  const auto [generator, inner] = GENERATE(table<const char*, const char*>(
      {{"Ninja", "odd name/inner.h"}, {"Unix Makefiles", "odd $name #1/inner.h"}}));
  INFO(generator);
  const Project project(R"cmake(kernelcast_add_kernel(app norm SOURCES norm.c SHAPES "x[n]"
                                  DEFINES "BIAS=(1 + 2)" INCLUDE_DIRS include))cmake");
  project.put("norm.c", R"(#include <math.h>
    #include <outer.h>
    double norm(const double *x, int n) { return sqrt(x[n - 1] * K + BIAS); })");
  project.put("include/outer.h", fmt::format("#include \"../{}\"", inner));
  project.put(inner, "#define K 1");
  const auto expected_id = [&] {
    const KernelOptions options{
        .shapes = "x[n]", .defines = {"BIAS=3"}, .include_dirs = {project.at("include")}};
    return CompilerClient().define(Source::file(project.at("norm.c")), options).id.hex();
  };
  output_of(project.configure(generator));
  CHECK(project.build());
  const std::string first = project.built_id();
  CHECK(first == expected_id());

  const auto built_at = fs::last_write_time(project.at("build/app"));
  CHECK_FALSE(project.build());
  CHECK(fs::last_write_time(project.at("build/app")) == built_at);

  project.put(inner, "#define K 2");
  CHECK(project.build());
  CHECK(project.built_id() == expected_id());
  CHECK(project.built_id() != first);
  CHECK_FALSE(project.build());
}

TEST_CASE("Every keyword of kernelcast_add_kernel reaches the compiler") {
  KernelOptions options{.entry = "norm",
                        .shapes = "x[n] out y[n]",
                        .setup = "prepare",
                        .libraries = {"m"},
                        .fast_math = true,
                        .openmp = true};
#ifdef __x86_64__
  options.min_cpu = "x86-64-v2";
#endif
  const Project project(fmt::format(
      R"(kernelcast_add_kernel(app norm SOURCES norm.c more.c ENTRY norm SHAPES "x[n] out y[n]"
           SETUP prepare LIBRARIES m FAST_MATH OPENMP {})
         kernelcast_add_kernel(app traced SOURCES more.c DEBUG))",
      options.min_cpu.empty() ? "" : "MIN_CPU " + options.min_cpu));
  project.put("norm.c", R"(struct State { double bias; };
    double twice(double);
    struct State *prepare(void) { static struct State state = {1}; return &state; }
    void norm(struct State *state, const double *x, double *y, int n) {
      y[n - 1] = twice(x[0]) + state->bias;
    })");
  project.put("more.c", "double twice(double x) { return 2 * x; }");
  output_of(project.configure("Ninja"));
  CHECK(project.build());
  const auto sources = Source::files({project.at("norm.c"), project.at("more.c")});
  CHECK(project.built_id() == CompilerClient().define(sources, options).id.hex());
  const Buffer traced = read_file(project.at("build/app.kernels/traced.kernel"));
  CHECK(unpack_body(decode_kernel_file(traced.span()).packed.body).options.contains("debug"));
}

TEST_CASE("A wrong call of kernelcast_add_kernel says what is wrong") {
  const auto [arguments, complaint] = GENERATE(
      table<std::string, std::string>({{"app my-norm SOURCES a.c", "identifier"},
                                       {"app norm", "SOURCES is needed"},
                                       {"app norm a.c", "no keyword takes a.c"},
                                       {"app norm SOURCES a.c SHAPES", "SHAPES needs a value"},
                                       {"other norm SOURCES a.c", "no target other"}}));
  const Project project("");
  project.put("CMakeLists.txt",
              fmt::format("cmake_minimum_required(VERSION 3.25)\nproject(user NONE)\n"
                          "include([[{}/cmake/add_kernel.cmake]])\nadd_custom_target(app)\n"
                          "kernelcast_add_kernel({})",
                          KERNELCAST_SOURCE_DIR, arguments));
  Finished finished = run(project.configure("Ninja"));
  CHECK_FALSE(finished.status.ok());
  // CMake breaks its messages into indented lines.
  std::ranges::replace(finished.err, '\n', ' ');
  const auto repeated =
      std::ranges::unique(finished.err, [](char a, char b) { return a == ' ' && b == ' '; });
  finished.err.erase(repeated.begin(), repeated.end());
  CHECK_THAT(finished.err, Catch::Contains(complaint));
}

TEST_CASE("A second process prints the same ID without starting the compiler") {
  const TemporaryFolder folder;
  const auto starts = write_file(folder.path() / "starts", "");
  fs::permissions(
      write_file(folder.path() / "kernelcast-compiler",
                 fmt::format("#!/bin/sh\nprintf x >> '{}'\nexec '{}' \"$@\"\n", starts.string(),
                             find_program("kernelcast-compiler").string())),
      fs::perms::owner_all);
  const auto source = write_file(folder.path() / "a.c",
                                 "#include <assert.h>\nint f(int x) { assert(x); return x; }");
  const auto compile = [&](const char* cache) {
    return output_of({find_program("kernelcast"),
                      {"compile", source},
                      {"KERNELCAST_BIN_DIR=" + folder.path().string(),
                       "KERNELCAST_CACHE_DIR=" + (folder.path() / cache).string()}});
  };
  const std::string id = compile("cache");
  CHECK(compile("cache") == id);
  CHECK(fs::file_size(starts) == 1);
  CHECK(compile("another cache") == id);
  CHECK(fs::file_size(starts) == 2);
}

TEST_CASE("A depfile is refused without an output for it to describe") {
  const TemporaryFolder folder;
  const auto source = write_file(folder.path() / "a.c", "int f(void) { return 1; }");
  const auto finished =
      run({find_program("kernelcast"), {"compile", source, "--depfile", folder.path() / "a.d"}});
  CHECK(finished.status.code == 2);
  CHECK_THAT(finished.err, Catch::Contains("--depfile"));
  CHECK_FALSE(fs::exists(folder.path() / "a.d"));
}

}  // namespace
}  // namespace kernelcast::testing
