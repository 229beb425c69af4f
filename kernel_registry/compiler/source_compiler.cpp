#include "kernel_registry/compiler/source_compiler.hpp"

#include <optional>
#include <vector>

#include <clang/Basic/DiagnosticAST.h>
#include <clang/Basic/DiagnosticLex.h>
#include <clang/Basic/DiagnosticParse.h>
#include <clang/Basic/DiagnosticSema.h>
#include <clang/Driver/CreateInvocationFromArgs.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <clang/Lex/Lexer.h>
#include <clang/Lex/PreprocessorOptions.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/VirtualFileSystem.h>

#include <kernelcast/error.hpp>

#include "embedded_headers.hpp"
#include "kernel_registry/compiler/observed_files.hpp"
#include "kernel_registry/conda_prefix.hpp"

namespace kernelcast::compiler {
namespace {

using compiler_protocol::DefineRequest;
using compiler_protocol::SourceText;

/// Exists only in Clang's view of the file system.
constexpr const char* embedded_folder = "/<embedded>";

/// A kernel has no use for the client, so it gets only the types that signatures are made of.
constexpr const char* umbrella_header = R"(#pragma once
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>
#include <kernelcast/view.hpp>
)";

/// Prints as Clang does, but never shows the wrapper, which the user didn't write.
class DiagnosticPrinter final : public clang::TextDiagnosticPrinter {
 public:
  DiagnosticPrinter(llvm::raw_ostream& stream, clang::DiagnosticOptions& options)
      : TextDiagnosticPrinter(stream, options), stream_(stream) {}

  void HandleDiagnostic(clang::DiagnosticsEngine::Level level,
                        const clang::Diagnostic& diagnostic) override {
    over_limit_ = over_limit_ || is_about_limit(diagnostic.getID());
    if (!in_wrapper(diagnostic)) {
      TextDiagnosticPrinter::HandleDiagnostic(level, diagnostic);
      if (diagnostic.getID() == clang::diag::warn_pragma_omp_ignored) {
        stream_ << "note: OpenMP pragmas are ignored without the option `openmp` (--openmp)\n";
      }
    } else if (level >= clang::DiagnosticsEngine::Error) {
      llvm::SmallString<256> message;
      diagnostic.FormatDiagnostic(message);
      stream_ << "error: the entry can't be called as a kernel: " << message << '\n';
    }
  }

  [[nodiscard]] bool over_limit() const { return over_limit_; }

 private:
  static bool is_about_limit(unsigned id) {
    namespace diag = clang::diag;
    return id == diag::err_template_recursion_depth_exceeded ||
           id == diag::note_constexpr_depth_limit_exceeded ||
           id == diag::note_constexpr_step_limit_exceeded || id == diag::err_pp_include_too_deep ||
           id == diag::err_bracket_depth_exceeded;
  }

  static bool in_wrapper(const clang::Diagnostic& diagnostic) {
    if (diagnostic.getLocation().isInvalid() || !diagnostic.hasSourceManager()) return false;
    const auto& sources = diagnostic.getSourceManager();
    return sources.getBufferName(sources.getExpansionLoc(diagnostic.getLocation())) == wrapper_file;
  }

  llvm::raw_ostream& stream_;
  bool over_limit_ = false;
};

/// Whether the code uses our namespace before it includes one of our headers. Only then is the
/// header included for it, since that costs more than the rest of a small kernel.
bool lacks_view_header(const std::string& code) {
  clang::LangOptions language;
  language.CPlusPlus = true;
  language.CPlusPlus11 = true;
  language.CPlusPlus14 = true;
  language.LineComment = true;
  language.RawStringLiterals = true;
  clang::Lexer lexer({}, language, code.data(), code.data(), code.data() + code.size());
  clang::Token token{};
  while (!lexer.LexFromRawLexer(token)) {
    if (token.is(clang::tok::raw_identifier) && token.getRawIdentifier() == "kernelcast") {
      lexer.LexFromRawLexer(token);
      return token.isNot(clang::tok::slash);
    }
  }
  return false;
}

std::vector<std::string> option_flags(const Requirements& options) {
  std::vector<std::string> flags;
  const auto add = [&](const auto&... words) { (flags.emplace_back(words), ...); };
  if (options.fast_math) {
    // Kernels share a process, so none may have subnormal numbers flushed to zero.
    add("-ffast-math", "-fdenormal-fp-math=ieee");
  } else {
    add("-ffp-contract=off", "-fno-math-errno");
  }
  add(options.openmp ? "-fopenmp=libomp" : "-Wsource-uses-openmp");
  // DWARF 5 would add a checksum of each file, which even a comment changes.
  if (options.debug) {
    add("-gdwarf-4", "-gline-tables-only", "-gno-column-info");
  }
  if (!options.min_cpu.empty()) flags.push_back("-march=" + options.min_cpu);
  // Conda's Clang looks only at its own C library's headers. Those of other libraries are sought
  // where the libraries are: in the environment, then on the system.
  if (const auto conda = conda_folder("include"); !conda.empty()) {
    add("-idirafter", conda, "-idirafter", "/usr/local/include", "-idirafter", "/usr/include");
  }
  return flags;
}

/// The result points into `request` and `flags`.
std::vector<const char*> command_line(const SourceText& source, const DefineRequest& request,
                                      const std::vector<std::string>& flags) {
  // The driver finds Clang's own headers from the first of these, which it never runs. With no
  // passes run, -O2 only selects code that a worker can optimise. C has unwind tables too, since
  // `emit` may throw through it.
  std::vector<const char*> arguments{
      KERNELCAST_CLANG_PATH,  "--no-default-config",   "-O2",      "-fPIC",        "-fexceptions",
      "-fno-stack-protector", "-fdiscard-value-names", "-isystem", embedded_folder};
  const auto add = [&](const auto&... words) { (arguments.push_back(words), ...); };
  // A null pointer or a missing return crashes, where the optimiser would drop the code around it.
  add("-fno-delete-null-pointer-checks", "-fsanitize=return", "-fsanitize-trap=return");
  for (const auto& flag : flags) add(flag.c_str());
  for (const auto& define : request.defines) add("-D", define.c_str());
  for (const auto& folder : request.include_dirs) add("-I", folder.c_str());
  if (source.language == Language::cpp) {
    if (lacks_view_header(source.code)) add("-include", "kernelcast/view.hpp");
    add("-std=gnu++20", "-Wno-vla-cxx-extension", "-x", "c++");
  } else {
    add("-std=gnu17", "-x", "c");
  }
  add("-");
  return arguments;
}

llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> files_with_embedded_headers(
    ObservedFiles& observed) {
  auto embedded = llvm::makeIntrusiveRefCnt<llvm::vfs::InMemoryFileSystem>();
  const auto add = [&](const char* name, const char* text) {
    embedded->addFile(llvm::Twine(embedded_folder) + name, 0,
                      llvm::MemoryBuffer::getMemBuffer(text));
  };
  add("/kernelcast/view.hpp", view_header);
  add("/kernelcast/kernelcast.hpp", umbrella_header);
  // With fast maths, glibc before 2.31 renames functions to ones that later versions won't link.
  add("/bits/math-finite.h", "");
  auto files = llvm::makeIntrusiveRefCnt<llvm::vfs::OverlayFileSystem>(
      observed.wrap(llvm::vfs::getRealFileSystem()));
  files->pushOverlay(embedded);
  return files;
}

/// Has Clang read the source's code under its file name.
void set_input(clang::CompilerInvocation& invocation, const SourceText& source) {
  auto& options = invocation.getFrontendOpts();
  const std::string name = source.file.starts_with('-') ? "./" + source.file : source.file;
  options.Inputs = {clang::FrontendInputFile(name, options.Inputs.front().getKind())};
  invocation.getPreprocessorOpts().addRemappedFile(
      name, llvm::MemoryBuffer::getMemBuffer(source.code, name).release());
  // The driver expects the process to end after one source.
  options.DisableFree = false;
  auto& code = invocation.getCodeGenOpts();
  code.DisableFree = false;
  // Line tables name files from the source's own folder, so that moving it keeps the ID.
  code.DebugCompilationDir.clear();
  const llvm::StringRef folder = llvm::sys::path::parent_path(name);
  code.DebugPrefixMap.emplace_back(folder.empty() ? "./" : folder.str() + "/", "");
}

}  // namespace

struct SourceCompiler::Run {
  explicit Run(llvm::LLVMContext& context) : action(context) {}
  ~Run() {
    if (begun) action.EndSourceFile();
  }
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;

  [[nodiscard]] std::string diagnostics() const { return llvm::StringRef(printed).rtrim().str(); }

  void require(bool succeeded) const {
    if (succeeded && !compiler->getDiagnostics().hasErrorOccurred()) return;
    if (printer && printer->over_limit()) throw LimitError(diagnostics());
    throw CompileError(printed.empty() ? "Clang made no code from the source" : diagnostics());
  }

  std::string printed;
  llvm::raw_string_ostream stream{printed};
  std::shared_ptr<clang::CompilerInvocation> invocation;
  std::optional<DiagnosticPrinter> printer;
  std::optional<clang::CompilerInstance> compiler;
  KernelAction action;
  bool begun = false;
};

SourceCompiler::SourceCompiler(const SourceText& source, const DefineRequest& request,
                               const std::set<std::string>& not_builtin, ObservedFiles& observed,
                               llvm::LLVMContext& context)
    : run_(std::make_unique<Run>(context)) {
  Run& run = *run_;
  const auto files = files_with_embedded_headers(observed);
  clang::DiagnosticOptions driver_options;
  DiagnosticPrinter driver_printer(run.stream, driver_options);
  clang::CreateInvocationOptions options;
  options.VFS = files;
  options.Diags =
      clang::CompilerInstance::createDiagnostics(*files, driver_options, &driver_printer, false);
  const auto flags = option_flags(request.requirements);
  run.invocation = clang::createInvocation(command_line(source, request, flags), options);
  if (!run.invocation) throw CompileError(run.diagnostics());
  set_input(*run.invocation, source);
  run.invocation->getLangOpts().NoBuiltinFuncs.assign(not_builtin.begin(), not_builtin.end());

  auto& printer = run.printer.emplace(run.stream, run.invocation->getDiagnosticOpts());
  clang::CompilerInstance& compiler = run.compiler.emplace(run.invocation);
  compiler.setVirtualFileSystem(files);
  compiler.createDiagnostics(&printer, false);
  compiler.setVerboseOutputStream(llvm::nulls());
  observed.watch(compiler);
  run.begun = compiler.createTarget() &&
              run.action.BeginSourceFile(compiler, compiler.getFrontendOpts().Inputs.front());
  run.require(run.begun);
  run.require(!llvm::errorToBool(run.action.Execute()));
}

SourceCompiler::~SourceCompiler() = default;

KernelAction& SourceCompiler::action() { return run_->action; }

const clang::ASTContext& SourceCompiler::syntax_tree() const {
  return run_->compiler->getASTContext();
}

std::unique_ptr<llvm::Module> SourceCompiler::finish() {
  auto module = run_->action.finish();
  run_->require(module != nullptr);
  return module;
}

std::string SourceCompiler::warnings() const { return run_->diagnostics(); }

}  // namespace kernelcast::compiler
