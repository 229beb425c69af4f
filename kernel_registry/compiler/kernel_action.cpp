#include "kernel_registry/compiler/kernel_action.hpp"

#include <optional>
#include <set>
#include <string>

#include <clang/Basic/CharInfo.h>
#include <clang/CodeGen/ModuleBuilder.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Parse/Parser.h>
#include <clang/Sema/EnterExpressionEvaluationContext.h>
#include <clang/Sema/Sema.h>
#include <llvm/IR/Module.h>

#include "kernel_registry/compiler/callee_reader.hpp"

namespace kernelcast::compiler {
namespace {

/// A variable-length array's type can't be named outside its function, and is passed as a pointer.
clang::QualType nameable(clang::QualType type, const clang::ASTContext& context) {
  return type->isVariablyModifiedType() ? context.VoidPtrTy : type;
}

void declare_type(clang::Sema& sema, const std::string& name, clang::QualType type,
                  clang::SourceLocation place) {
  clang::ASTContext& context = sema.getASTContext();
  type = nameable(type.getCanonicalType().getUnqualifiedType(), context);
  auto* alias = clang::TypedefDecl::Create(context, context.getTranslationUnitDecl(), place, place,
                                           &context.Idents.get(name),
                                           context.getTrivialTypeSourceInfo(type, place));
  sema.PushOnScopeChains(alias, sema.TUScope);
}

void declare_parameter_types(clang::Sema& sema, const clang::FunctionDecl& function,
                             Purpose purpose) {
  const auto place = function.getLocation();
  for (unsigned index = 0; index < function.getNumParams(); ++index) {
    const auto type = function.getParamDecl(index)->getType().getNonReferenceType();
    declare_type(sema, parameter_type_alias(purpose, index), type, place);
    const auto* callee = llvm::dyn_cast_or_null<clang::FunctionProtoType>(function_within(type));
    if (callee == nullptr) continue;
    std::size_t position = 0;
    for (const auto inner : callee->param_types()) {
      declare_type(sema, callee_type_alias(purpose, index, position++), inner, place);
    }
    declare_type(sema, callee_type_alias(purpose, index, position), callee->getReturnType(), place);
  }
}

/// Refers to the function itself, where its name could be hidden, overloaded or inaccessible.
void declare_function_pointer(clang::Sema& sema, clang::FunctionDecl& function, Purpose purpose) {
  clang::ASTContext& context = sema.getASTContext();
  const auto place = function.getLocation();
  clang::QualType type = function.getType();
  if (const auto* prototype = type->getAs<clang::FunctionProtoType>()) {
    llvm::SmallVector<clang::QualType> parameters;
    for (const auto parameter : prototype->param_types()) {
      parameters.push_back(nameable(parameter.getCanonicalType(), context));
    }
    type =
        context.getFunctionType(prototype->getReturnType(), parameters,
                                clang::FunctionProtoType::ExtProtoInfo(prototype->getCallConv()));
  }
  type = context.getPointerType(type).withConst();
  auto* spelled = context.getTrivialTypeSourceInfo(type, place);
  const auto kind = context.getLangOpts().CPlusPlus ? clang::VK_LValue : clang::VK_PRValue;
  const auto address = sema.BuildCStyleCastExpr(
      place, spelled, place, sema.BuildDeclRefExpr(&function, function.getType(), kind, place));
  if (address.isInvalid()) return;
  auto* pointer = clang::VarDecl::Create(context, context.getTranslationUnitDecl(), place, place,
                                         &context.Idents.get(function_alias(purpose)), type,
                                         spelled, clang::SC_Static);
  sema.PushOnScopeChains(pointer, sema.TUScope);
  sema.AddInitializerToDecl(pointer, address.get(), false);
  sema.getASTConsumer().HandleTopLevelDecl(clang::DeclGroupRef(pointer));
}

/// Lines that keep the user's macros and choice of warnings from `text`.
std::string shield_for(const std::string& text, clang::Preprocessor& preprocessor) {
  std::set<std::string> words;
  std::string word;
  for (const char letter : text) {
    if (clang::isAsciiIdentifierContinue(letter)) {
      word += letter;
    } else if (!word.empty()) {
      words.insert(std::exchange(word, {}));
    }
  }
  std::string shield = "#pragma clang diagnostic ignored \"-Weverything\"\n";
  for (const auto& name : words) {
    if (preprocessor.isMacroDefined(name)) shield += "#undef " + name + "\n";
  }
  return shield;
}

void collect_builtins(const clang::DeclContext& scope, std::set<std::string>& names) {
  const clang::ASTContext& context = scope.getParentASTContext();
  for (const clang::Decl* member : scope.decls()) {
    if (llvm::isa<clang::LinkageSpecDecl, clang::NamespaceDecl>(member)) {
      collect_builtins(*llvm::cast<clang::DeclContext>(member), names);
    }
    const auto* function = llvm::dyn_cast<clang::FunctionDecl>(member);
    if (function != nullptr && function->isThisDeclarationADefinition() &&
        function->getBuiltinID() != 0 && function->isExternC() &&
        !context.getSourceManager().isInSystemHeader(function->getLocation())) {
      names.insert(function->getNameAsString());
    }
  }
}

}  // namespace

struct KernelAction::Parse {
  explicit Parse(clang::Sema& sema) : parser(sema.getPreprocessor(), sema, false) {}

  clang::Parser parser;
  std::optional<clang::EnterExpressionEvaluationContext> evaluated;
  clang::Sema::ModuleImportState imports = clang::Sema::ModuleImportState::NotACXX20Module;
};

KernelAction::KernelAction(llvm::LLVMContext& context) : context_(context) {}

KernelAction::~KernelAction() = default;

clang::Parser& KernelAction::parser() { return parse_->parser; }

std::unique_ptr<clang::ASTConsumer> KernelAction::CreateASTConsumer(
    clang::CompilerInstance& compiler, llvm::StringRef /*file*/) {
  return clang::CreateLLVMCodeGen(compiler, "kernel", context_);
}

void KernelAction::parse_to_end() {
  clang::Parser::DeclGroupPtrTy group;
  while (parser().getCurToken().isNot(clang::tok::eof)) {
    parser().ParseTopLevelDecl(group, parse_->imports);
    if (group) getCompilerInstance().getASTConsumer().HandleTopLevelDecl(group.get());
  }
}

// This and `finish` are the two halves of clang::ParseAST.
void KernelAction::ExecuteAction() {
  clang::CompilerInstance& compiler = getCompilerInstance();
  compiler.createSema(clang::TU_Complete, nullptr);
  clang::Sema& sema = compiler.getSema();
  compiler.getPreprocessor().enableIncrementalProcessing();
  parse_ = std::make_unique<Parse>(sema);
  compiler.getPreprocessor().EnterMainSourceFile();
  parser().Initialize();
  parse_->evaluated.emplace(sema, clang::Sema::ExpressionEvaluationContext::PotentiallyEvaluated);
  sema.ActOnStartOfTranslationUnit();
  parse_to_end();
  // Reading the end once more drops any tokens that the parser looked ahead at.
  if (!compiler.getDiagnostics().hasErrorOccurred()) parser().ConsumeToken();
}

void KernelAction::find_redefined_builtins(std::set<std::string>& names) const {
  collect_builtins(*getCompilerInstance().getASTContext().getTranslationUnitDecl(), names);
}

void KernelAction::add_wrapper(clang::FunctionDecl& function, const CallPlan& plan,
                               Purpose purpose) {
  clang::Sema& sema = getCompilerInstance().getSema();
  declare_parameter_types(sema, function, purpose);
  declare_function_pointer(sema, function, purpose);
  const Language language = sema.getLangOpts().CPlusPlus ? Language::cpp : Language::c;
  wrappers_ += write_wrapper(plan, purpose, language);
}

std::unique_ptr<llvm::Module> KernelAction::finish() {
  clang::Sema& sema = getCompilerInstance().getSema();
  if (!wrappers_.empty()) {
    // As if included at the source's end.
    const auto end = parser().getCurToken().getLocation();
    const std::string text = shield_for(wrappers_, sema.getPreprocessor()) + wrappers_;
    const auto file = sema.getSourceManager().createFileID(
        llvm::MemoryBuffer::getMemBufferCopy(text, wrapper_file), clang::SrcMgr::C_User, 0, 0, end);
    sema.getPreprocessor().EnterSourceFile(file, nullptr, end);
    parser().ConsumeToken();
    parse_to_end();
  }
  sema.ActOnEndOfTranslationUnit();
  auto& generator = static_cast<clang::CodeGenerator&>(sema.getASTConsumer());
  for (clang::Decl* weak : sema.WeakTopLevelDecls()) {
    generator.HandleTopLevelDecl(clang::DeclGroupRef(weak));
  }
  generator.HandleTranslationUnit(sema.getASTContext());
  return generator.ReleaseModule();
}

void KernelAction::EndSourceFile() {
  parse_.reset();
  ASTFrontendAction::EndSourceFile();
}

}  // namespace kernelcast::compiler
