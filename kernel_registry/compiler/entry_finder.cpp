#include "kernel_registry/compiler/entry_finder.hpp"

#include <algorithm>
#include <iterator>
#include <vector>

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/Basic/SourceManager.h>
#include <fmt/format.h>

#include <kernelcast/error.hpp>

namespace kernelcast::compiler {
namespace {

constexpr std::size_t max_listed = 30;

struct Candidate {
  clang::FunctionDecl* function;
  std::string name;  ///< With its namespaces and classes.
  bool in_main_file;
  unsigned line;

  [[nodiscard]] bool is_template() const { return function->isTemplated(); }
  [[nodiscard]] bool is_static() const {
    return !function->isExternallyVisible() || llvm::isa<clang::CXXMethodDecl>(function);
  }
};
using Candidates = std::vector<Candidate>;

bool can_be_named(const clang::FunctionDecl& function) {
  const auto* method = llvm::dyn_cast<clang::CXXMethodDecl>(&function);
  return function.getIdentifier() != nullptr && function.doesThisDeclarationHaveABody() &&
         !function.isMain() && !function.isFunctionTemplateSpecialization() &&
         (method == nullptr || method->isStatic());
}

std::string qualified_name(const clang::FunctionDecl& function) {
  std::string name = function.getNameAsString();
  for (const auto* scope = function.getParent(); scope != nullptr; scope = scope->getParent()) {
    const auto* named = llvm::dyn_cast<clang::NamedDecl>(scope);
    if (named != nullptr && named->getIdentifier() != nullptr) {
      name.insert(0, named->getNameAsString() + "::");
    }
  }
  return name;
}

void collect(const clang::DeclContext& scope, const clang::SourceManager& sources,
             Candidates& found) {
  for (clang::Decl* declaration : scope.decls()) {
    const auto place = sources.getExpansionLoc(declaration->getLocation());
    if (place.isInvalid() || sources.isInSystemHeader(place)) continue;
    if (clang::FunctionDecl* function = declaration->getAsFunction()) {
      if (!can_be_named(*function)) continue;
      found.push_back({function, qualified_name(*function), sources.isWrittenInMainFile(place),
                       sources.getExpansionLineNumber(place)});
    } else if (llvm::isa<clang::NamespaceDecl, clang::LinkageSpecDecl, clang::CXXRecordDecl>(
                   declaration)) {
      collect(*llvm::cast<clang::DeclContext>(declaration), sources, found);
    }
  }
}

template <class Predicate>
Candidates those(const Candidates& all, Predicate predicate) {
  Candidates chosen;
  std::ranges::copy_if(all, std::back_inserter(chosen), predicate);
  return chosen;
}

std::string list(const Candidates& candidates) {
  std::vector<std::string> items;
  for (const auto& candidate : candidates) {
    if (items.size() == max_listed) {
      items.push_back(fmt::format("and {} more", candidates.size() - max_listed));
      break;
    }
    const char* kind = candidate.is_template() ? "template, "
                       : candidate.is_static() ? "static, "
                                               : "";
    items.push_back(fmt::format("{} ({}line {})", candidate.name, kind, candidate.line));
  }
  return fmt::format("{}", fmt::join(items, ", "));
}

Candidate only_function(const Candidates& own, const std::string& file) {
  if (own.empty()) throw CompileError(fmt::format("{} defines no function to call", file));
  const auto visible = those(own, [](const Candidate& one) { return !one.is_static(); });
  const auto plain = those(visible, [](const Candidate& one) { return !one.is_template(); });
  if (plain.size() == 1) return plain[0];
  if (visible.size() == 1) return visible[0];
  throw CompileError(fmt::format(
      "can't tell which function of {} to call; name one with `entry`: {}", file, list(own)));
}

Candidate named_function(const Candidates& all, const Candidates& own, const std::string& file,
                         const std::string& name) {
  const std::string whole = name.starts_with("::") ? name.substr(2) : name;
  auto matches = those(all, [&](const Candidate& one) { return one.name == whole; });
  if (matches.empty()) {
    matches = those(all, [&](const Candidate& one) { return one.name.ends_with("::" + name); });
  }
  if (matches.size() == 1) return matches[0];
  if (matches.empty()) {
    throw CompileError(fmt::format("{} defines no function {} to call; it defines {}", file, name,
                                   own.empty() ? "none" : list(own)));
  }
  if (std::ranges::count(matches, matches[0].name, &Candidate::name) == std::ssize(matches)) {
    throw CompileError(
        fmt::format("the entry {} is overloaded: {}; add a function of another name that calls the "
                    "one you mean",
                    name, list(matches)));
  }
  throw CompileError(
      fmt::format("the entry {} is ambiguous; give its full name: {}", name, list(matches)));
}

}  // namespace

clang::FunctionDecl& find_entry(clang::ASTContext& context, const std::string& file,
                                const std::string& name) {
  Candidates all;
  collect(*context.getTranslationUnitDecl(), context.getSourceManager(), all);
  const auto own = those(all, &Candidate::in_main_file);
  const auto entry = name.empty() ? only_function(own, file) : named_function(all, own, file, name);
  if (entry.is_template()) {
    throw CompileError(fmt::format(
        "the entry {} is a template; add a plain function that calls it with the types you mean",
        entry.name));
  }
  if (entry.function->isVariadic()) {
    throw CompileError(
        fmt::format("the entry {} is variadic; add a function with fixed parameters that calls it",
                    entry.name));
  }
  return *entry.function;
}

}  // namespace kernelcast::compiler
