// Kernels that call real libraries, OpenMP's among them.
#include "kernel_registry/libraries.hpp"

#include <cstdlib>
#include <optional>

#include <catch2/catch.hpp>
#include <unistd.h>

#include "built_kernel.hpp"
#include "harness/programs.hpp"

namespace kernelcast::testing {
namespace {

namespace fs = std::filesystem;
using Catch::Contains;

constexpr const char* calls_scale = "double scale(double); double f(double x) { return scale(x); }";

std::string make_library(const fs::path& path, const std::string& code,
                         std::vector<std::string> arguments = {}) {
  const fs::path source = write_file(path.parent_path() / "library.c", code);
  arguments.insert(arguments.begin(), {"-shared", "-fPIC", "-xc", source, "-xnone", "-o", path});
  const Finished compiler = run({KERNELCAST_HOST_COMPILER, arguments});
  INFO(compiler.err);
  REQUIRE(compiler.status.ok());
  return path;
}

std::string make_scale(const fs::path& path, int factor) {
  return make_library(path, "double scale(double x) { return x * " + std::to_string(factor) + "; }",
                      {"-Wl,-soname," + path.filename().string()});
}

/// Helpers that start meanwhile inherit it, while this process's dynamic loader never sees it.
class LibraryPath {
 public:
  explicit LibraryPath(const fs::path& folder) {
    if (const char* value = std::getenv(name)) before_ = value;
    ::setenv(name, (folder.string() + ":" + before_.value_or("")).c_str(), 1);
  }
  LibraryPath(const LibraryPath&) = delete;
  LibraryPath& operator=(const LibraryPath&) = delete;
  ~LibraryPath() { before_ ? ::setenv(name, before_->c_str(), 1) : ::unsetenv(name); }

 private:
  static constexpr const char* name = "LD_LIBRARY_PATH";
  std::optional<std::string> before_;
};

TEST_CASE("A kernel calls GSL and the CBLAS that comes with it") {
  BuiltKernel kernel(R"(
    #include <gsl/gsl_cblas.h>
    #include <gsl/gsl_sf_gamma.h>
    double f(double x) {
      const double sides[] = {3, 4};
      return gsl_sf_gamma(x) + cblas_dnrm2(2, sides, 1);
    })",
                     {.libraries = {"gsl"}});
  CHECK(kernel(5) == Approx(24 + 5));
}

TEST_CASE("Kernels that share OpenBLAS each get the threads that they are given") {
  const std::string code = R"(
    #include <cblas.h>
    double f(double x) { return x == 0 ? openblas_get_num_threads() : cblas_ddot(1, &x, 1, &x, 1); })";
  BuiltKernel first(code, {.libraries = {"openblas"}});
  BuiltKernel second(code, {.libraries = {"libopenblas.so.0"}});
  CHECK(first(3) == 9);
  for (int round = 0; round < 2; ++round) {
    first.loaded().set_threads(1);
    CHECK(first(0) == 1);
    second.loaded().set_threads(3);
    CHECK(second(0) == 3);
  }
}

TEST_CASE("An OpenMP region runs on as many threads as it is given") {
  BuiltKernel kernel(R"(
    #include <omp.h>
    #include <pthread.h>
    double f(double unused) {
      pthread_t seen[64] = {0};
      #pragma omp parallel
      seen[omp_get_thread_num() % 64] = pthread_self();
      int distinct = 1;
      for (int i = 1; i < 64; ++i) distinct += seen[i] && seen[i] != seen[i - 1];
      omp_set_num_threads(7);
      return distinct;
    })",
                     {.openmp = true});
  for (const int threads : {1, 3, 3, 2, 1}) {
    kernel.loaded().set_threads(threads);
    CHECK(kernel(0) == threads);
  }
  CHECK_FALSE(fs::exists("/dev/shm/__KMP_REGISTERED_LIB_" + std::to_string(::getpid()) + "_" +
                         std::to_string(::getuid())));
}

TEST_CASE("Libraries at absolute paths stay apart even if they have one name") {
  const TemporaryFolder folder;
  BuiltKernel twice(calls_scale, {.libraries = {make_scale(folder.path() / "a/libscale.so", 2)}});
  BuiltKernel thrice(calls_scale, {.libraries = {make_scale(folder.path() / "b/libscale.so", 3)}});
  CHECK(twice(10) == 20);
  CHECK(thrice(10) == 30);
}

TEST_CASE("A library finds what it needs beside itself or among the kernel's other libraries") {
  const TemporaryFolder folder;
  const std::string code = "double base(double); double scale(double x) { return base(x) + 1; }";
  const std::string base =
      make_library(folder.path() / "libbase.so", "double base(double x) { return x * 5; }",
                   {"-Wl,-soname,libbase.so"});
  const std::string linked = make_library(folder.path() / "liblinked.so", code, {base});
  const std::string loose = make_library(folder.path() / "elsewhere/libloose.so", code);
  CHECK(BuiltKernel(calls_scale, {.libraries = {linked}})(2) == 11);
  CHECK(BuiltKernel(calls_scale, {.libraries = {loose, base}})(3) == 16);
}

TEST_CASE("A name finds the newest numbered file and that very file is loaded") {
  const TemporaryFolder folder;
  make_scale(folder.path() / "libnumbered.so.9", 9);
  make_scale(folder.path() / "libnumbered.so.10", 10);
  write_file(folder.path() / "libnumbered.so.11", "not a library");
  const LibraryPath path(folder.path());
  CHECK(BuiltKernel(calls_scale, {.libraries = {"numbered"}})(1) == 10);
  CHECK(BuiltKernel(calls_scale, {.libraries = {"libnumbered.so.9"}})(1) == 9);
}

TEST_CASE("A linker script stands for the libraries that it lists") {
  const TemporaryFolder folder;
  make_scale(folder.path() / "libreal.so.1", 4);
  const std::string script = write_file(folder.path() / "libscript.so",
                                        "/* INPUT(libno.so) */ GROUP(libreal.so.1 libx.a -lm)");
  CHECK(BuiltKernel(calls_scale, {.libraries = {script}})(2) == 8);
  BuiltKernel root("#include <math.h>\ndouble f(double x) { return cbrt(x); }",
                   {.libraries = {"m", "libm.so", "pthread", "c"}});
  CHECK(root(27) == Approx(3));
}

TEST_CASE("A library's identity changes with its file even if size and time are kept") {
  const TemporaryFolder folder;
  const std::string path = make_scale(folder.path() / "libscale.so", 3);
  const std::string other = make_scale(folder.path() / "other/libscale.so", 5);
  const auto identity = [&] { return find_libraries({.libraries = {path}}).at(0).identity; };
  const std::string before = identity();
  CHECK(identity() == before);
  const auto time = fs::last_write_time(path);
  fs::copy_file(other, path, fs::copy_options::overwrite_existing);
  fs::last_write_time(path, time);
  CHECK(identity() != before);
}

TEST_CASE("A missing library is named with where it was sought") {
  for (const std::string name : {"no_such", "libno_such.so.2", "/no/such.so", "lib/relative.so"}) {
    CHECK_THROWS_AS(find_libraries({.libraries = {"m", name}}), MissingLibrary);
    CHECK_THROWS_WITH(find_libraries({.libraries = {name}}), Contains("the library " + name));
  }
  const Bytes body = body_of(calls_scale, {.libraries = {"no_such"}});
  CHECK_THROWS_WITH(build(body), Contains("libno_such.so") && Contains("LD_LIBRARY_PATH"));
}

TEST_CASE("A symbol that the worker's library lacks is named with that library") {
  const TemporaryFolder folder;
  const fs::path path = folder.path() / "libempty.so";
  const Bytes body = body_of(calls_scale, {.libraries = {path}});
  make_library(path, "int unrelated;");
  CHECK_THROWS_WITH(build(body), Contains("undefined symbol: scale") && Contains(path));
}

}  // namespace
}  // namespace kernelcast::testing
