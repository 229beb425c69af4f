#include "kernel_registry/compiler/shape_constants.hpp"

#include <algorithm>
#include <optional>

#include <clang/Parse/Parser.h>
#include <clang/Sema/Lookup.h>
#include <clang/Sema/Sema.h>
#include <fmt/core.h>

#include <kernelcast/error.hpp>

namespace kernelcast::compiler {
namespace {

using Number = std::optional<std::int64_t>;

Number value_of_macro(const std::string& name, clang::Parser& parser) {
  clang::Sema& sema = parser.getActions();
  const auto end = parser.getCurToken().getLocation();
  const auto file = sema.getSourceManager().createFileID(llvm::MemoryBuffer::getMemBufferCopy(name),
                                                         clang::SrcMgr::C_User, 0, 0, end);
  // A macro may be any text at all, and Clang's complaints would point at no line of the user's.
  sema.getDiagnostics().setSuppressAllDiagnostics(true);
  sema.getPreprocessor().EnterSourceFile(file, nullptr, end);
  parser.ConsumeToken();
  const clang::ExprResult parsed = parser.ParseConstantExpression();
  sema.getDiagnostics().setSuppressAllDiagnostics(false);

  clang::Expr::EvalResult result;
  if (!parsed.isUsable() || parser.getCurToken().isNot(clang::tok::eof) ||
      parsed.get()->containsErrors() ||
      !parsed.get()->EvaluateAsInt(result, sema.getASTContext())) {
    return std::nullopt;
  }
  return result.Val.getInt().tryExtValue();
}

/// What the name means just outside the function, if that is a variable or an enumerator.
const clang::NamedDecl* find_value(const clang::IdentifierInfo& name, clang::FunctionDecl& entry,
                                   clang::Sema& sema) {
  for (auto* scope = entry.getDeclContext(); scope != nullptr; scope = scope->getParent()) {
    if (scope->isTransparentContext()) continue;
    clang::LookupResult found(sema, &name, entry.getLocation(), clang::Sema::LookupOrdinaryName);
    found.suppressDiagnostics();
    if (scope->isTranslationUnit()) {
      sema.LookupName(found, sema.TUScope);
    } else {
      sema.LookupQualifiedName(found, scope);
    }
    if (found.empty()) continue;
    const clang::NamedDecl* meaning = found.getRepresentativeDecl()->getUnderlyingDecl();
    return llvm::isa<clang::VarDecl, clang::EnumConstantDecl>(meaning) ? meaning : nullptr;
  }
  return nullptr;
}

Number value_of(const clang::NamedDecl& declaration) {
  if (const auto* enumerator = llvm::dyn_cast<clang::EnumConstantDecl>(&declaration)) {
    return enumerator->getInitVal().tryExtValue();
  }
  const clang::VarDecl* variable = nullptr;
  const auto* initialiser = llvm::cast<clang::VarDecl>(declaration).getAnyInitializer(variable);
  if (initialiser == nullptr || !variable->getType().isConstQualified()) return std::nullopt;
  const clang::APValue* value = variable->evaluateValue();
  return value != nullptr && value->isInt() ? value->getInt().tryExtValue() : std::nullopt;
}

/// Leaves a name that the source doesn't define as it is.
void resolve(NamedTerm& term, const Shape& shape, clang::FunctionDecl& entry,
             clang::Parser& parser) {
  clang::Sema& sema = parser.getActions();
  const clang::IdentifierInfo& name = sema.getASTContext().Idents.get(term.name);
  const clang::MacroInfo* macro = sema.getPreprocessor().getMacroInfo(&name);
  const bool is_macro = macro != nullptr && macro->isObjectLike();
  const clang::NamedDecl* declaration = find_value(name, entry, sema);
  if (!is_macro && declaration == nullptr) return;
  const Number number = is_macro ? value_of_macro(term.name, parser) : value_of(*declaration);
  if (!number) {
    throw CompileError(fmt::format(
        "{}: the shape of {} uses the {} {}, which is not a constant integer; make it one, or give "
        "the dimension another name",
        entry.getNameAsString(), shape.name, is_macro ? "macro" : "global", term.name));
  }
  term = {Term::Op::number, *number};
}

}  // namespace

void resolve_constants(std::vector<Shape>& shapes, const Prototype& prototype,
                       clang::FunctionDecl& entry, clang::Parser& parser) {
  const auto& parameters = prototype.parameters;
  for (Shape& shape : shapes) {
    if (!shape.axes) continue;
    for (Formula& formula : *shape.axes) {
      for (NamedTerm& term : formula) {
        if (term.op == Term::Op::variable &&
            std::ranges::find(parameters, term.name, &Declared::name) == parameters.end()) {
          resolve(term, shape, entry, parser);
        }
      }
    }
  }
}

}  // namespace kernelcast::compiler
