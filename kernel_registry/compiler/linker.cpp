#include "kernel_registry/compiler/linker.hpp"

#include <algorithm>
#include <deque>
#include <filesystem>

#include <fmt/format.h>
#include <lld/Common/Driver.h>
#include <llvm/Support/ErrorHandling.h>
#include <unistd.h>

#include "kernel_registry/abi.hpp"
#include "kernel_registry/line_table.hpp"
#include "support/failure.hpp"
#include "support/files.hpp"

LLD_HAS_DRIVER(elf)

namespace kernelcast::compiler {
namespace {

/// A file with a path that needs no folder, and so leaves nothing behind if the helper is killed.
class InputFile {
 public:
  explicit InputFile(ByteSpan content) { write_all(file_.get(), content, "the linker's input"); }
  [[nodiscard]] std::string path() const { return fmt::format("/proc/self/fd/{}", file_.get()); }

 private:
  Descriptor file_ = memory_file("linker input");
};

/// Collects standard output, the one place where LLD writes without making and renaming a file.
class CapturedOutput {
 public:
  CapturedOutput() {
    if (!saved_ || ::dup2(file_.get(), STDOUT_FILENO) < 0) throw_errno("can't run the linker");
  }
  CapturedOutput(const CapturedOutput&) = delete;
  CapturedOutput& operator=(const CapturedOutput&) = delete;
  ~CapturedOutput() { ::dup2(saved_.get(), STDOUT_FILENO); }

  Buffer content() {
    llvm::outs().flush();
    ::lseek(file_.get(), 0, SEEK_SET);
    return read_all(file_.get(), "the linker's output");
  }

 private:
  Descriptor file_ = memory_file("linker output");
  Descriptor saved_{::dup(STDOUT_FILENO)};
};

/// LLD's errors, without the lines that place them in a file that the user has never seen.
std::string summary_of(llvm::StringRef printed) {
  llvm::SmallVector<llvm::StringRef> lines;
  printed.split(lines, '\n', -1, false);
  std::string summary;
  for (llvm::StringRef line : lines) {
    if (line.starts_with(">>>")) continue;
    line.consume_front("ld.lld: error: ");
    summary += (summary.empty() ? "" : "; ") + line.str();
  }
  return summary;
}

/// `context` ends the message if a symbol is undefined.
Bytes run_linker(const std::vector<std::string>& options, const std::string& context = {}) {
  std::vector<const char*> arguments{"ld.lld", "-shared", "--threads=1", "--output=-"};
  for (const std::string& option : options) arguments.push_back(option.c_str());
  std::string printed;
  llvm::raw_string_ostream errors(printed);
  CapturedOutput output;
  const auto result = lld::lldMain(arguments, llvm::outs(), errors, {{lld::Gnu, &lld::elf::link}});
  if (!result.canRunAgain) llvm::reportFatalUsageError(summary_of(printed).c_str());
  if (result.retCode == 0) return Bytes(output.content());
  const bool undefined = printed.find("undefined symbol") != std::string::npos;
  throw CompileError("can't link the kernel: " + summary_of(printed) + (undefined ? context : ""));
}

/// An empty library that is called `path`. A real one is known to the dynamic loader only by its
/// short name, under which it might find another file or none; linking this pins the path.
Bytes stand_in_for(const std::string& path) {
  // Spelt differently, or LLD would take a library that has no name of its own for a repeat.
  return run_linker({"--soname=/." + path, "--as-needed", path});
}

std::string where_symbols_were_sought(const std::vector<Library>& libraries) {
  std::string places;
  for (const Library& library : libraries) {
    places += fmt::format("{} ({}), ", library.name, library.path);
  }
  return fmt::format("; looked in {}the standard libraries; name any other in the option libraries",
                     places.empty() ? "" : places + "and ");
}

}  // namespace

Bytes link_shared_object(ByteSpan object, const std::vector<Library>& libraries,
                         const std::vector<std::string>& system) {
  const InputFile input(object);
  const InputFile exports(
      bytes_of(fmt::format("{{ global: {}; {}; {}; {}; {}; {}; local: *; }};", abi::entry_symbol,
                           abi::setup_symbol, abi::signature_symbol, abi::assertion_hook_symbol,
                           abi::raise_hook_symbol, thread_hook_symbol)));
  std::vector<std::string> options{"-zdefs",
                                   "-znow",
                                   "-Bsymbolic",
                                   "--eh-frame-hdr",
                                   "--build-id",
                                   "--hash-style=gnu",
                                   "--undefined-version",
                                   "--disable-new-dtags",
                                   "--version-script=" + exports.path(),
                                   input.path()};
  std::deque<InputFile> stand_ins;
  for (const Library& library : libraries) {
    // The helper runs on these, and so does every runner.
    const auto is_same = [&](const std::string& path) {
      std::error_code error;
      return std::filesystem::equivalent(path, library.path, error);
    };
    if (std::ranges::any_of(system, is_same)) continue;
    options.push_back(stand_ins.emplace_back(stand_in_for(library.path).span()).path());
    // In the older form of this tag, which the library's own needs inherit.
    if (library.name.starts_with('/')) {
      options.push_back("-rpath=" + std::filesystem::path(library.path).parent_path().string());
    }
  }
  options.emplace_back("--as-needed");
  for (const Library& library : libraries) options.push_back(library.path);
  options.insert(options.end(), system.begin(), system.end());
  return run_linker(options, where_symbols_were_sought(libraries));
}

}  // namespace kernelcast::compiler
