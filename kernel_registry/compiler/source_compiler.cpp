#include "kernel_registry/compiler/source_compiler.hpp"

#include <vector>

#include <clang/Driver/CreateInvocationFromArgs.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <clang/Lex/Lexer.h>
#include <clang/Lex/PreprocessorOptions.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/VirtualFileSystem.h>

#include <kernelcast/error.hpp>

#include "embedded_headers.hpp"
#include "kernel_registry/compiler/kernel_action.hpp"

namespace kernelcast::compiler {
namespace {

using compiler_protocol::DefineRequest;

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
    if (!in_wrapper(diagnostic)) {
      TextDiagnosticPrinter::HandleDiagnostic(level, diagnostic);
    } else if (level >= clang::DiagnosticsEngine::Error) {
      llvm::SmallString<256> message;
      diagnostic.FormatDiagnostic(message);
      stream_ << "error: the entry can't be called as a kernel: " << message << '\n';
    }
  }

 private:
  static bool in_wrapper(const clang::Diagnostic& diagnostic) {
    if (diagnostic.getLocation().isInvalid() || !diagnostic.hasSourceManager()) return false;
    const auto& sources = diagnostic.getSourceManager();
    return sources.getBufferName(sources.getExpansionLoc(diagnostic.getLocation())) == wrapper_file;
  }

  llvm::raw_ostream& stream_;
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

std::vector<const char*> command_line(const DefineRequest& request) {
  // The driver finds Clang's own headers from the first of these, which it never runs. With no
  // passes run, -O2 only selects code that a worker can optimise. C has unwind tables too, since
  // `emit` may throw through it.
  std::vector<const char*> arguments{KERNELCAST_CLANG_PATH,
                                     "--no-default-config",
                                     "-O2",
                                     "-fPIC",
                                     "-fexceptions",
                                     "-ffp-contract=off",
                                     "-fno-math-errno",
                                     "-fno-stack-protector",
                                     "-fdiscard-value-names",
                                     "-isystem",
                                     embedded_folder};
  const auto add = [&](auto... words) { (arguments.push_back(words), ...); };
  // A null pointer or a missing return crashes, where the optimiser would drop the code around it.
  add("-fno-delete-null-pointer-checks", "-fsanitize=return", "-fsanitize-trap=return");
  for (const auto& define : request.defines) add("-D", define.c_str());
  for (const auto& folder : request.include_dirs) add("-I", folder.c_str());
  if (request.sources.front().language == Language::cpp) {
    if (lacks_view_header(request.sources.front().code)) add("-include", "kernelcast/view.hpp");
    add("-std=gnu++20", "-Wno-vla-cxx-extension", "-x", "c++");
  } else {
    add("-std=gnu17", "-x", "c");
  }
  add("-");
  return arguments;
}

llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> files_with_embedded_headers() {
  auto embedded = llvm::makeIntrusiveRefCnt<llvm::vfs::InMemoryFileSystem>();
  const auto add = [&](const char* name, const char* text) {
    embedded->addFile(llvm::Twine(embedded_folder) + name, 0,
                      llvm::MemoryBuffer::getMemBuffer(text));
  };
  add("/kernelcast/view.hpp", view_header);
  add("/kernelcast/kernelcast.hpp", umbrella_header);
  auto files =
      llvm::makeIntrusiveRefCnt<llvm::vfs::OverlayFileSystem>(llvm::vfs::getRealFileSystem());
  files->pushOverlay(embedded);
  return files;
}

/// Has Clang read the request's code under the request's file name.
void set_input(clang::CompilerInvocation& invocation, const DefineRequest& request) {
  auto& options = invocation.getFrontendOpts();
  const std::string name = request.sources.front().file.starts_with('-')
                               ? "./" + request.sources.front().file
                               : request.sources.front().file;
  options.Inputs = {clang::FrontendInputFile(name, options.Inputs.front().getKind())};
  invocation.getPreprocessorOpts().addRemappedFile(
      name, llvm::MemoryBuffer::getMemBuffer(request.sources.front().code, name).release());
  // The driver expects the process to end after one source.
  options.DisableFree = false;
  invocation.getCodeGenOpts().DisableFree = false;
}

/// Returns Clang's warnings, and throws its errors. `not_builtin` are ordinary functions to it.
std::string run_clang(KernelAction& action, const DefineRequest& request,
                      const std::vector<std::string>& not_builtin) {
  std::string printed;
  llvm::raw_string_ostream stream(printed);
  const auto diagnostics = [&] { return llvm::StringRef(printed).rtrim().str(); };
  const auto files = files_with_embedded_headers();

  clang::DiagnosticOptions driver_options;
  DiagnosticPrinter driver_printer(stream, driver_options);
  clang::CreateInvocationOptions options;
  options.Diags =
      clang::CompilerInstance::createDiagnostics(*files, driver_options, &driver_printer, false);
  const std::shared_ptr invocation = clang::createInvocation(command_line(request), options);
  if (!invocation) throw CompileError(diagnostics());
  set_input(*invocation, request);
  invocation->getLangOpts().NoBuiltinFuncs = not_builtin;

  DiagnosticPrinter printer(stream, invocation->getDiagnosticOpts());
  clang::CompilerInstance compiler(invocation);
  compiler.setVirtualFileSystem(files);
  compiler.createDiagnostics(&printer, false);
  compiler.setVerboseOutputStream(llvm::nulls());
  compiler.ExecuteAction(action);
  if (compiler.getDiagnostics().hasErrorOccurred()) throw CompileError(diagnostics());
  return diagnostics();
}

/// A private function loses its name, so nothing later can take it for the library's. That makes
/// Clang's marks needless, and they would keep the kernel from being inlined into its row loops.
void make_private(llvm::Module& module, const std::string& name) {
  llvm::Function* own = module.getFunction(name);
  if (own != nullptr && !own->isDeclaration()) own->setLinkage(llvm::GlobalValue::InternalLinkage);
  for (llvm::Function& function : module) function.removeFnAttr("no-builtin-" + name);
}

}  // namespace

CompiledSource compile_source(const DefineRequest& request, llvm::LLVMContext& context) {
  auto action = std::make_unique<KernelAction>(request, context);
  std::string warnings = run_clang(*action, request, {});
  const std::vector<std::string> redefined = action->redefined_builtins();
  if (!redefined.empty()) {
    action = std::make_unique<KernelAction>(request, context);
    warnings = run_clang(*action, request, redefined);
  }

  CompiledSource compiled{action->take_plan(), action->take_module(), std::move(warnings)};
  if (!compiled.module)
    throw CompileError("Clang made no code from " + request.sources.front().file);
  for (const auto& name : redefined) make_private(*compiled.module, name);
  for (const auto& warning : compiled.plan.warnings) {
    compiled.warnings += (compiled.warnings.empty() ? "" : "\n") + warning;
  }
  return compiled;
}

}  // namespace kernelcast::compiler
