// `kernelcast doctor`: whether the programs are there, and can compile and run a kernel.
#include <array>

#include <fmt/core.h>
#include <unistd.h>

#include "cli/doctor.hpp"
#include "client/session.hpp"
#include "kernel_registry/compiler_client.hpp"
#include "kernel_registry/loader.hpp"
#include "support/process.hpp"
#include "support/programs.hpp"

namespace kernelcast::cli {
namespace {

/// Each of the kernels below returns this.
constexpr std::int32_t answer = 385;

constexpr const char* plain_c =
    "int check(void) { int sum = 0; for (int i = 1; i <= 10; ++i) sum += i * i; return sum; }";
constexpr const char* plain_cpp = "int check() { try { throw 385; } catch (int n) { return n; } }";

struct HeaderSample {
  const char* whose;
  Language language;
  const char* code;
  const char* debian_package;
};

/// Each needs the headers of those before it.
constexpr std::array<HeaderSample, 3> header_samples{{
    {"Clang's", Language::c, "#include <stddef.h>\nint check(void) { return (size_t)385; }",
     "libclang-common-22-dev"},
    {"the C library's", Language::c,
     "#include <math.h>\n#include <stdlib.h>\nint check(void) { return sqrt(atof(\"148225\")); }",
     "libc6-dev"},
    {"the C++ library's", Language::cpp,
     "#include <span>\n#include <vector>\n"
     "int check() { std::vector<char> all(385); return (int)std::span(all).size(); }",
     "g++"},
}};

std::string remedy_for_start(std::string_view printed) {
  if (mentions(printed, "libLLVM") || mentions(printed, "libclang") ||
      mentions(printed, "liblld")) {
    return "install LLVM 22's libraries: on Debian, `apt install libllvm22 libclang-cpp22`; "
           "without root, use the conda-forge environment";
  }
  if (mentions(printed, "shared libraries") || mentions(printed, "not found")) {
    return "install the package that has this library, or add its folder to LD_LIBRARY_PATH";
  }
  return "install Kernelcast again, from a build for this system";
}

bool is_installed(std::string_view name) {
  try {
    return !find_program(name).empty();
  } catch (const ClusterError&) {
    return false;
  }
}

/// A head node may have the scheduler alone, and a worker's host all but the scheduler.
bool may_be_absent(std::string_view name) {
  const bool runs_tasks = is_installed("kernelcast-worker") || is_installed("kernelcast-runner") ||
                          is_installed("kernelcast-compiler");
  return name == "kernelcast-scheduler" ? runs_tasks
                                        : !runs_tasks && is_installed("kernelcast-scheduler");
}

void require_answer(const std::byte* result) {
  const auto got = ByteReader({result, sizeof answer}).get<std::int32_t>();
  if (got != answer) throw Error(fmt::format("a test kernel gave {}, not {}", got, answer));
}

/// In this process, and past the cache.
void compile_and_run(CompilerClient& compiler, const char* code, Language language) {
  const Definition definition = compiler.define(Source::text(code, language), {});
  Descriptor file = memory_file("kernel");
  write_all(file.get(), compiler.build(definition.packed.body, "").span(), "a test kernel");
  const LoadedKernel kernel(std::move(file));
  Buffer results;
  const CallOutcome outcome = Caller(kernel, 4096).call({}, results);
  if (outcome.failure) throw Error("a test kernel failed: " + outcome.failure->message);
  require_answer(results.span().data());
}

Finding about_headers(CompilerClient& compiler) {
  for (const HeaderSample& sample : header_samples) {
    try {
      compile_and_run(compiler, sample.code, sample.language);
    } catch (const CompileError& error) {
      if (!mentions(error.what(), "file not found")) throw;
      return {"headers", Verdict::warning,
              fmt::format("{} headers are missing. A worker needs none, but sources that include "
                          "them can't be compiled on this host",
                          sample.whose),
              fmt::format("to compile sources here, `apt install {}`, or use the conda-forge "
                          "environment",
                          sample.debian_package)};
    }
  }
  return {"headers", Verdict::ok, "kernels can include the standard headers of C and C++"};
}

}  // namespace

void check_program(const Examination& examination, std::string_view name) {
  if (!is_installed(name) && may_be_absent(name)) {
    return examination.report(
        {"programs", Verdict::warning,
         fmt::format("{} is not installed, which is right for a host that only {}", name,
                     name == "kernelcast-scheduler" ? "runs a worker" : "runs the scheduler"),
         "to use it here, install all of Kernelcast: on Debian, the package kernelcast"});
  }
  const std::string path = find_program(name);
  const Descriptor output = memory_file("version");
  const Command command{
      .program = path,
      .arguments = {"--version"},
      .descriptors = {{STDOUT_FILENO, output.get()}, {STDERR_FILENO, output.get()}},
      .own_process_group = true};
  const auto status = Process(command).wait_for(std::chrono::seconds(20));
  const std::string printed = last_words_in(output);
  if (!status) throw Error(fmt::format("`{} --version` didn't end in 20 s", path));
  if (!status->ok()) {
    return examination.report(
        {"programs", Verdict::failed,
         fmt::format("{} can't start ({}): {}", name, status->describe(), printed),
         remedy_for_start(printed)});
  }
  const std::string wanted = fmt::format("{} {}", name, version());
  if (!mentions(printed + ' ', wanted + ' ') && !mentions(printed, wanted + '\n')) {
    return examination.report(
        {"programs", Verdict::failed,
         fmt::format("{} is \"{}\", but this is version {}", path, printed, version()),
         "remove the other version, or set KERNELCAST_BIN_DIR to this one's folder"});
  }
  examination.report({"programs", Verdict::ok, path});
}

void check_compiler(const Examination& examination) {
  CompilerClient compiler;
  compile_and_run(compiler, plain_c, Language::c);
  compile_and_run(compiler, plain_cpp, Language::cpp);
  examination.report({"compiler", Verdict::ok, "compiled and ran a C and a C++ kernel"});
  examination.report(about_headers(compiler));
}

void check_embedded_cluster(const Examination& examination) {
  try {
    const TemporaryFolder cache;
    const auto session = detail::Session::embedded({.slots = 1, .cache_dir = cache.path()});
    const auto kernel =
        session->registry().add(CompilerClient().define(Source::text(plain_c, Language::c), {}));
    const auto job = session->submit(kernel, {}, {});
    require_answer(job->values().at(0).view().data);
  } catch (const Error& error) {
    const std::string printed = examination.printed();
    throw Error(printed.empty() ? error.what() : fmt::format("{}\n{}", error.what(), printed));
  }
  examination.report({"local run", Verdict::ok, "an embedded cluster ran a task"});
}

}  // namespace kernelcast::cli
