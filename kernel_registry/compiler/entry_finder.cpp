#include "kernel_registry/compiler/entry_finder.hpp"

#include <algorithm>
#include <iterator>
#include <vector>

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/Basic/SourceManager.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <llvm/IR/Module.h>

#include <kernelcast/error.hpp>

namespace kernelcast::compiler {
namespace {

constexpr std::size_t max_listed = 30;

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

/// Notes a function if another source must define it, and likewise those declared in its body.
void note_imports(const clang::Decl& declaration, std::set<std::string>& imported) {
  const clang::FunctionDecl* function = declaration.getAsFunction();
  if (function != nullptr && function->isReferenced() && !function->isDefined()) {
    imported.insert(qualified_name(*function));
  }
  const clang::DeclContext* scope =
      function != nullptr ? function : llvm::dyn_cast<clang::DeclContext>(&declaration);
  if (scope == nullptr) return;
  for (const clang::Decl* inner : scope->decls()) note_imports(*inner, imported);
}

void collect(const clang::DeclContext& scope, Candidates& found, std::set<std::string>& imported) {
  const clang::SourceManager& sources = scope.getParentASTContext().getSourceManager();
  for (clang::Decl* declaration : scope.decls()) {
    const auto place = sources.getExpansionLoc(declaration->getLocation());
    if (place.isInvalid()) continue;
    // A system header's C function may be one that another source defines.
    const bool in_system = sources.isInSystemHeader(place);
    if (in_system && !llvm::isa<clang::FunctionDecl, clang::LinkageSpecDecl>(declaration)) continue;
    if (clang::FunctionDecl* function = declaration->getAsFunction()) {
      note_imports(*function, imported);
      if (in_system || !can_be_named(*function)) continue;
      found.push_back({.name = qualified_name(*function),
                       .function = function,
                       .line = sources.getExpansionLineNumber(place),
                       .in_main_file = sources.isWrittenInMainFile(place),
                       .is_static = !function->isExternallyVisible() ||
                                    llvm::isa<clang::CXXMethodDecl>(function),
                       .is_template = function->isTemplated(),
                       .is_inline = function->isInlined()});
    } else if (llvm::isa<clang::NamespaceDecl, clang::LinkageSpecDecl, clang::CXXRecordDecl>(
                   declaration)) {
      collect(*llvm::cast<clang::DeclContext>(declaration), found, imported);
    }
  }
}

template <class Predicate>
Candidates those(const Candidates& all, Predicate predicate) {
  Candidates chosen;
  std::ranges::copy_if(all, std::back_inserter(chosen), predicate);
  return chosen;
}

Candidates matches_of(const Candidates& all, const std::string& name) {
  const std::string whole = name.starts_with("::") ? name.substr(2) : name;
  auto matches = those(all, [&](const Candidate& one) { return one.name == whole; });
  if (!matches.empty()) return matches;
  return those(all, [&](const Candidate& one) { return one.name.ends_with("::" + name); });
}

bool in_one_source(const Candidates& some) {
  return std::ranges::count(some, some[0].source, &Candidate::source) == std::ssize(some);
}

/// Another file's `static` function yields, and a header's inline function counts once.
Candidates without_repeats(Candidates matches) {
  if (in_one_source(matches)) return matches;
  const auto visible = those(matches, [](const Candidate& one) { return !one.is_static; });
  if (!visible.empty()) matches = visible;
  const Candidate first = matches[0];
  std::erase_if(matches, [&](const Candidate& one) {
    return one.source != first.source && one.is_inline && !one.in_main_file &&
           one.name == first.name && one.line == first.line;
  });
  return matches;
}

void check_callable(const Candidate& candidate, const char* purpose) {
  if (candidate.is_template) {
    throw CompileError(fmt::format(
        "the {} {} is a template; add a plain function that calls it with the types you mean",
        purpose, candidate.name));
  }
  if (candidate.function != nullptr && candidate.function->isVariadic()) {
    throw CompileError(
        fmt::format("the {} {} is variadic; add a function with fixed parameters that calls it",
                    purpose, candidate.name));
  }
}

}  // namespace

EntryFinder::EntryFinder(std::vector<std::string> files, std::string entry, std::string setup)
    : files_(std::move(files)), entry_(std::move(entry)), setup_(std::move(setup)) {}

bool EntryFinder::add(std::size_t source, const clang::ASTContext& context) {
  Candidates found;
  collect(*context.getTranslationUnitDecl(), found, imported_);
  for (Candidate& candidate : found) candidate.source = source;
  all_.insert(all_.end(), found.begin(), found.end());
  return entry_.empty() || !matches_of(found, entry_).empty() ||
         (!setup_.empty() && !matches_of(found, setup_).empty());
}

void EntryFinder::add(std::size_t source, const llvm::Module& module) {
  for (const llvm::Function& function : module) {
    std::string name = function.getName().str();
    if (function.isDeclarationForLinker()) {
      imported_.insert(std::move(name));
    } else if (name != "main") {
      all_.push_back({.name = std::move(name),
                      .source = source,
                      .is_static = function.isDiscardableIfUnused()});
    }
  }
}

Candidate EntryFinder::entry() const {
  Candidate found = entry_.empty() ? only_function() : named(entry_, "entry");
  check_callable(found, "entry");
  return found;
}

Candidate EntryFinder::setup() const {
  Candidate found = named(setup_, "setup function");
  check_callable(found, "setup function");
  return found;
}

std::string EntryFinder::list(const Candidates& candidates) const {
  std::vector<std::string> items;
  for (const auto& candidate : candidates) {
    if (items.size() == max_listed) {
      items.push_back(fmt::format("and {} more", candidates.size() - max_listed));
      break;
    }
    std::vector<std::string> notes;
    if (candidate.is_template || candidate.is_static) {
      notes.emplace_back(candidate.is_template ? "template" : "static");
    }
    if (files_.size() > 1) notes.push_back(files_[candidate.source]);
    if (candidate.line != 0) notes.push_back(fmt::format("line {}", candidate.line));
    items.push_back(fmt::format("{} ({})", candidate.name, fmt::join(notes, ", ")));
  }
  return items.empty() ? "none" : fmt::format("{}", fmt::join(items, ", "));
}

Candidate EntryFinder::only_function() const {
  const std::string setup_name = setup_.empty() ? "" : setup().name;
  const auto own =
      those(all_, [&](const Candidate& one) { return one.in_main_file && one.name != setup_name; });
  if (own.empty()) {
    throw CompileError(fmt::format("{} define{} no function to call{}", fmt::join(files_, ", "),
                                   files_.size() == 1 ? "s" : "",
                                   setup_.empty() ? "" : " besides the setup function"));
  }
  const auto visible = those(own, [&](const Candidate& one) {
    return !one.is_static && (files_.size() == 1 || !imported_.contains(one.name));
  });
  const auto plain = those(visible, [](const Candidate& one) { return !one.is_template; });
  if (plain.size() == 1) return plain[0];
  if (visible.size() == 1) return visible[0];
  throw CompileError(
      fmt::format("can't tell which function of {} to call; name one with `entry`: {}",
                  fmt::join(files_, ", "), list(own)));
}

Candidate EntryFinder::named(const std::string& name, const char* purpose) const {
  auto matches = matches_of(all_, name);
  if (matches.empty()) {
    const bool one = files_.size() == 1;
    throw CompileError(fmt::format(
        "{} {} no function {} to call{}; {} {}", fmt::join(files_, ", "),
        one ? "defines" : "define", name, name == setup_ ? " as `setup`" : "",
        one ? "it defines" : "they define", list(those(all_, &Candidate::in_main_file))));
  }
  matches = without_repeats(std::move(matches));
  if (matches.size() == 1) return matches[0];
  const char* problem = "is ambiguous; give its full name: {}";
  if (std::ranges::count(matches, matches[0].name, &Candidate::name) == std::ssize(matches)) {
    problem = in_one_source(matches)
                  ? "is overloaded: {}; add a function of another name that calls the one you mean"
                  : "is defined in several files: {}; rename one, or leave its file out";
  }
  throw CompileError(fmt::format("the {} {} {}", purpose, name,
                                 fmt::format(fmt::runtime(problem), list(matches))));
}

}  // namespace kernelcast::compiler
