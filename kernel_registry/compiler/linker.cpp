#include "kernel_registry/compiler/linker.hpp"

#include <fmt/core.h>
#include <lld/Common/Driver.h>
#include <llvm/Support/ErrorHandling.h>
#include <unistd.h>

#include "kernel_registry/abi.hpp"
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

}  // namespace

Bytes link_shared_object(ByteSpan object, const std::vector<std::string>& libraries) {
  const InputFile input(object);
  const InputFile exports(
      bytes_of(fmt::format("{{ global: {}; {}; {}; local: *; }};", abi::entry_symbol,
                           abi::signature_symbol, abi::assertion_hook_symbol)));
  const std::string input_path = input.path();
  const std::string exports_option = "--version-script=" + exports.path();
  std::vector<const char*> arguments{"ld.lld",
                                     "-shared",
                                     "-zdefs",
                                     "-znow",
                                     "-Bsymbolic",
                                     "--eh-frame-hdr",
                                     "--build-id",
                                     "--hash-style=gnu",
                                     "--threads=1",
                                     "--undefined-version",
                                     exports_option.c_str(),
                                     "--output=-",
                                     input_path.c_str(),
                                     "--as-needed"};
  for (const auto& library : libraries) arguments.push_back(library.c_str());

  std::string printed;
  llvm::raw_string_ostream errors(printed);
  CapturedOutput output;
  const auto result = lld::lldMain(arguments, llvm::outs(), errors, {{lld::Gnu, &lld::elf::link}});
  if (!result.canRunAgain) llvm::reportFatalUsageError(summary_of(printed).c_str());
  if (result.retCode != 0) throw CompileError("can't link the kernel: " + summary_of(printed));
  return Bytes(output.content());
}

}  // namespace kernelcast::compiler
