// Plans the calls of a C or C++ entry and its setup function from their declarations.
#pragma once

#include <vector>

#include "kernel_registry/compiler/call_plan.hpp"

namespace clang {
class FunctionDecl;
class Parser;
}  // namespace clang

namespace kernelcast::compiler {

struct ParsedFunction {
  clang::FunctionDecl& declaration;
  clang::Parser& parser;  ///< At the end of the function's source.
};

struct CallPlans {
  CallPlan entry;
  CallPlan setup;  ///< It has the same signature.
};

// These throw a CompileError that names the function and the culprit.

CallPlan read_call(const ParsedFunction& entry, std::vector<Shape> shapes);

/// The two may be in different sources and languages.
CallPlans read_calls(const ParsedFunction& entry, const ParsedFunction& setup,
                     const std::vector<Shape>& shapes);

}  // namespace kernelcast::compiler
