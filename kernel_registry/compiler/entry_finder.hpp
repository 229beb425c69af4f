// Picks the entry and the setup function from the functions that the sources define.
#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <vector>

namespace clang {
class ASTContext;
class FunctionDecl;
}  // namespace clang

namespace llvm {
class Module;
}

namespace kernelcast::compiler {

/// A function that one of the sources defines.
struct Candidate {
  std::string name;  ///< With its namespaces and classes.
  std::size_t source = 0;
  /// Null in IR. It lasts only as long as its source's parse.
  clang::FunctionDecl* function = nullptr;
  unsigned line = 0;
  bool in_main_file = true;
  bool is_static = false;
  bool is_template = false;
  bool is_inline = false;
};

class EntryFinder {
 public:
  /// `files` names the sources. `entry` and `setup` may be qualified names, or empty.
  EntryFinder(std::vector<std::string> files, std::string entry, std::string setup);

  /// Returns whether the entry or the setup function may be in this source.
  bool add(std::size_t source, const clang::ASTContext& context);
  void add(std::size_t source, const llvm::Module& module);

  // These throw a CompileError that lists the functions found.

  /// With no name: the one function that isn't `static`, the setup function, or called by another
  /// source.
  [[nodiscard]] Candidate entry() const;
  [[nodiscard]] Candidate setup() const;

 private:
  using Candidates = std::vector<Candidate>;

  [[nodiscard]] std::string list(const Candidates& candidates) const;
  [[nodiscard]] Candidate only_function() const;
  [[nodiscard]] Candidate named(const std::string& name, const char* purpose) const;

  std::vector<std::string> files_;
  std::string entry_;
  std::string setup_;
  Candidates all_;
  std::set<std::string> imported_;  ///< What some source uses without defining it.
};

}  // namespace kernelcast::compiler
