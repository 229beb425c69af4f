#include "kernel_registry/compiler/kernel_action.hpp"

#include <set>
#include <string>

#include <clang/Basic/CharInfo.h>
#include <clang/CodeGen/ModuleBuilder.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Parse/Parser.h>
#include <clang/Sema/EnterExpressionEvaluationContext.h>
#include <clang/Sema/Sema.h>
#include <llvm/IR/Module.h>

#include "kernel_registry/compiler/entry_finder.hpp"
#include "kernel_registry/compiler/prototype_reader.hpp"
#include "kernel_registry/compiler/shape_constants.hpp"
#include "kernel_registry/compiler/wrapper.hpp"

namespace kernelcast::compiler {
namespace {

/// A variable-length array's type can't be named outside its function, and is passed as a pointer.
clang::QualType nameable(clang::QualType type, const clang::ASTContext& context) {
  return type->isVariablyModifiedType() ? context.VoidPtrTy : type;
}

void declare_parameter_types(clang::Sema& sema, const clang::FunctionDecl& function) {
  clang::ASTContext& context = sema.getASTContext();
  const auto place = function.getLocation();
  for (unsigned index = 0; index < function.getNumParams(); ++index) {
    const auto declared = function.getParamDecl(index)->getType().getNonReferenceType();
    const auto type = nameable(declared.getCanonicalType().getUnqualifiedType(), context);
    auto* alias =
        clang::TypedefDecl::Create(context, context.getTranslationUnitDecl(), place, place,
                                   &context.Idents.get(parameter_type_alias(index)),
                                   context.getTrivialTypeSourceInfo(type, place));
    sema.PushOnScopeChains(alias, sema.TUScope);
  }
}

/// Refers to the function itself, where its name could be hidden, overloaded or inaccessible.
void declare_entry_pointer(clang::Sema& sema, clang::FunctionDecl& function) {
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
  auto* pointer =
      clang::VarDecl::Create(context, context.getTranslationUnitDecl(), place, place,
                             &context.Idents.get(entry_alias), type, spelled, clang::SC_Static);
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

void find_redefined_builtins(const clang::DeclContext& scope, std::vector<std::string>& names) {
  const clang::ASTContext& context = scope.getParentASTContext();
  for (const clang::Decl* member : scope.decls()) {
    if (llvm::isa<clang::LinkageSpecDecl, clang::NamespaceDecl>(member)) {
      find_redefined_builtins(*llvm::cast<clang::DeclContext>(member), names);
    }
    const auto* function = llvm::dyn_cast<clang::FunctionDecl>(member);
    if (function != nullptr && function->isThisDeclarationADefinition() &&
        function->getBuiltinID() != 0 && function->isExternC() &&
        !context.getSourceManager().isInSystemHeader(function->getLocation())) {
      names.push_back(function->getNameAsString());
    }
  }
}

}  // namespace

KernelAction::KernelAction(const compiler_protocol::DefineRequest& request,
                           llvm::LLVMContext& context)
    : request_(request), context_(context), shapes_(parse_shapes(request.shapes)) {}

KernelAction::~KernelAction() = default;

CallPlan KernelAction::take_plan() {
  if (error_) std::rethrow_exception(error_);
  return std::move(plan_);
}

std::unique_ptr<llvm::Module> KernelAction::take_module() { return std::move(module_); }

std::unique_ptr<clang::ASTConsumer> KernelAction::CreateASTConsumer(
    clang::CompilerInstance& compiler, llvm::StringRef /*file*/) {
  return clang::CreateLLVMCodeGen(compiler, "kernel", context_);
}

void KernelAction::enter_wrapper(clang::Parser& parser) {
  const auto end = parser.getCurToken().getLocation();
  clang::Sema& sema = getCompilerInstance().getSema();
  clang::FunctionDecl& entry =
      find_entry(sema.getASTContext(), request_.sources.front().file, request_.entry);
  const ElementReader elements(sema.getASTContext(), [&](clang::QualType type) {
    return sema.isCompleteType(entry.getLocation(), type);
  });
  Prototype prototype = read_prototype(entry, elements);
  resolve_constants(shapes_, prototype, entry, parser);
  plan_ = plan_call(std::move(prototype), shapes_);
  declare_parameter_types(sema, entry);
  declare_entry_pointer(sema, entry);

  std::string text = write_wrapper(plan_, request_.sources.front().language);
  text.insert(0, shield_for(text, sema.getPreprocessor()));
  const auto file = sema.getSourceManager().createFileID(
      llvm::MemoryBuffer::getMemBufferCopy(text, wrapper_file), clang::SrcMgr::C_User, 0, 0, end);
  sema.getPreprocessor().EnterSourceFile(file, nullptr, end);
}

// This is clang::ParseAST with a pause at the source's end, before the translation unit is closed.
void KernelAction::ExecuteAction() {
  clang::CompilerInstance& compiler = getCompilerInstance();
  compiler.createSema(clang::TU_Complete, nullptr);
  clang::Sema& sema = compiler.getSema();
  auto& generator = static_cast<clang::CodeGenerator&>(compiler.getASTConsumer());
  compiler.getPreprocessor().enableIncrementalProcessing();
  clang::Parser parser(compiler.getPreprocessor(), sema, false);
  compiler.getPreprocessor().EnterMainSourceFile();
  parser.Initialize();
  const clang::EnterExpressionEvaluationContext evaluated(
      sema, clang::Sema::ExpressionEvaluationContext::PotentiallyEvaluated);

  sema.ActOnStartOfTranslationUnit();
  auto imports = clang::Sema::ModuleImportState::NotACXX20Module;
  clang::Parser::DeclGroupPtrTy group;
  const auto parse_to_end = [&] {
    while (parser.getCurToken().isNot(clang::tok::eof)) {
      parser.ParseTopLevelDecl(group, imports);
      if (group) generator.HandleTopLevelDecl(group.get());
    }
  };
  parse_to_end();
  if (compiler.getDiagnostics().hasErrorOccurred()) return;
  if (compiler.getLangOpts().NoBuiltinFuncs.empty()) {
    find_redefined_builtins(*sema.getASTContext().getTranslationUnitDecl(), redefined_);
    if (!redefined_.empty()) return;
  }

  // Reading the end once more drops any tokens that the parser looked ahead at.
  parser.ConsumeToken();
  try {
    enter_wrapper(parser);
  } catch (...) {
    error_ = std::current_exception();
    return;
  }
  parser.ConsumeToken();
  parse_to_end();

  sema.ActOnEndOfTranslationUnit();
  for (clang::Decl* weak : sema.WeakTopLevelDecls()) {
    generator.HandleTopLevelDecl(clang::DeclGroupRef(weak));
  }
  generator.HandleTranslationUnit(sema.getASTContext());
  module_ = generator.ReleaseModule();
}

}  // namespace kernelcast::compiler
