// A Definer in a folder of its own, whose helper is a script that counts how often it is started.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <optional>
#include <string>

#include <catch2/catch.hpp>
#include <fmt/core.h>

#include "harness/programs.hpp"
#include "kernel_registry/compiler_client.hpp"
#include "kernel_registry/definer.hpp"
#include "support/programs.hpp"

namespace kernelcast::testing {

namespace fs = std::filesystem;

/// Sets an environment variable for as long as it lives.
class Variable {
 public:
  Variable(const char* name, const std::string& value) : name_(name) {
    if (const char* before = std::getenv(name)) before_ = before;
    ::setenv(name, value.c_str(), 1);
  }
  Variable(const Variable&) = delete;
  Variable& operator=(const Variable&) = delete;
  ~Variable() { before_ ? ::setenv(name_, before_->c_str(), 1) : ::unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> before_;
};

inline Source c(std::string code) { return Source::text(std::move(code), Language::c); }

/// The test runs with the folder as its current one.
class CountedDefiner {
 public:
  CountedDefiner() {
    fs::current_path(folder.path());
    write_file(folder.path() / "starts", "");
    install_helper(real_helper);
    definer.emplace(cache);
  }
  CountedDefiner(const CountedDefiner&) = delete;
  CountedDefiner& operator=(const CountedDefiner&) = delete;
  ~CountedDefiner() { fs::current_path(first_folder_); }

  void install_helper(const fs::path& program) const {
    const auto script =
        write_file(folder.path() / "bin/kernelcast-compiler",
                   fmt::format("#!/bin/sh\nprintf x >> '{}/starts'\nexec '{}' \"$@\"\n",
                               folder.path().string(), program.string()));
    fs::permissions(script, fs::perms::owner_all);
  }

  [[nodiscard]] std::uintmax_t starts() const { return fs::file_size(folder.path() / "starts"); }

  /// Whether defining starts the helper. Either way, the kernel must be what the compiler makes.
  bool compiles(const Source& source, const KernelOptions& options = {}) {
    definer->release_compiler();
    const auto before = starts();
    last = definer->trace(source, options);
    const bool started = starts() != before;
    CHECK(last.ran_compiler == started);
    const Definition fresh = CompilerClient().define(source, options);
    CHECK(last.definition.id.hex() == fresh.id.hex());
    CHECK(last.definition.packed.labels == fresh.packed.labels);
    return started;
  }

  /// The same, and checks that it is remembered afterwards, both in memory and on disk.
  bool compiles_once(const Source& source, const KernelOptions& options = {}) {
    const bool started = compiles(source, options);
    definer->release_compiler();
    const auto before = starts();
    CHECK(definer->define(source, options).id == last.definition.id);
    CHECK(Definer(cache).define(source, options).id == last.definition.id);
    CHECK(starts() == before);
    return started;
  }

  TemporaryFolder folder;
  fs::path cache = folder.path() / "cache";
  fs::path real_helper = find_program("kernelcast-compiler");
  std::optional<Definer> definer;
  Definer::Outcome last;

 private:
  Variable bin_dir_{"KERNELCAST_BIN_DIR", folder.path() / "bin"};
  fs::path first_folder_ = fs::current_path();
};

}  // namespace kernelcast::testing
