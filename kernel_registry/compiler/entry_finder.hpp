// Picks the entry from the functions that a source defines.
#pragma once

#include <string>

namespace clang {
class ASTContext;
class FunctionDecl;
}  // namespace clang

namespace kernelcast::compiler {

/// `name` may be qualified, or empty for the file's one function that isn't `static`. Throws a
/// CompileError that lists the functions found.
clang::FunctionDecl& find_entry(clang::ASTContext& context, const std::string& file,
                                const std::string& name);

}  // namespace kernelcast::compiler
