#include "kernel_registry/compiler/call_reader.hpp"

#include <algorithm>
#include <string>

#include <clang/Parse/Parser.h>
#include <clang/Sema/Sema.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "kernel_registry/compiler/prototype_reader.hpp"
#include "kernel_registry/compiler/setup_plan.hpp"
#include "kernel_registry/compiler/shape_constants.hpp"

namespace kernelcast::compiler {
namespace {

ElementReader elements_of(const ParsedFunction& function) {
  clang::Sema& sema = function.parser.getActions();
  return {sema.getASTContext(),
          [&sema, place = function.declaration.getLocation()](clang::QualType type) {
            return sema.isCompleteType(place, type);
          }};
}

CallPlan plan(const ParsedFunction& function, Prototype prototype, std::vector<Shape> shapes) {
  resolve_constants(shapes, prototype, function.declaration, function.parser);
  return plan_call(std::move(prototype), shapes);
}

/// Names what a pointer or reference leads to in the same way in every source, C or C++.
std::string target_of(clang::QualType type) {
  clang::LangOptions language;
  language.CPlusPlus = true;
  language.Bool = true;
  clang::PrintingPolicy policy(language);
  policy.PrintAsCanonical = true;
  return type->getPointeeType().getCanonicalType().getUnqualifiedType().getAsString(policy);
}

/// The entry's parameter that the setup function fills. Among several of its type, those that have
/// a shape are arguments.
unsigned find_state(const clang::FunctionDecl& entry, const clang::FunctionDecl& setup,
                    const std::vector<Shape>& shapes) {
  const clang::QualType returned = setup.getReturnType();
  const std::string what = fmt::format(
      "{}: the setup function {} returns {}", entry.getNameAsString(), setup.getNameAsString(),
      returned.getAsString(setup.getASTContext().getPrintingPolicy()));
  if (!returned->isPointerType()) {
    throw CompileError(what + ", which is not a pointer; return a pointer to what it builds");
  }
  std::vector<std::string> names;
  std::vector<unsigned> fitting;
  std::vector<unsigned> shapeless;
  for (unsigned index = 0; index < entry.getNumParams(); ++index) {
    const clang::QualType type = entry.getParamDecl(index)->getType();
    if (!type->isPointerType() && !type->isLValueReferenceType()) continue;
    if (target_of(type) != target_of(returned)) continue;
    names.push_back(entry.getParamDecl(index)->getNameAsString());
    fitting.push_back(index);
    if (std::ranges::count(shapes, names.back(), &Shape::name) == 0) shapeless.push_back(index);
  }
  if (fitting.size() == 1) return fitting[0];
  if (shapeless.size() == 1) return shapeless[0];
  if (fitting.empty()) throw CompileError(what + ", but the entry has no parameter of that type");
  throw CompileError(
      fmt::format("{}, and the entry has several parameters of that type: {}; give a shape to all "
                  "but the one to fill",
                  what, fmt::join(names, ", ")));
}

}  // namespace

CallPlan read_call(const ParsedFunction& entry, std::vector<Shape> shapes) {
  return plan(entry, read_prototype(entry.declaration, elements_of(entry), std::nullopt),
              std::move(shapes));
}

CallPlans read_calls(const ParsedFunction& entry, const ParsedFunction& setup,
                     const std::vector<Shape>& shapes) {
  if (&entry.declaration == &setup.declaration) {
    throw CompileError(fmt::format("{} can't be both the entry and the setup function",
                                   entry.declaration.getNameAsString()));
  }
  const unsigned state = find_state(entry.declaration, setup.declaration, shapes);
  Prototype of_entry = read_prototype(entry.declaration, elements_of(entry), state);
  Prototype of_setup = read_setup_prototype(setup.declaration, elements_of(setup));
  SharedShapes shared = share_shapes(shapes, of_entry, of_setup);
  CallPlans plans{plan(entry, std::move(of_entry), std::move(shared.entry)),
                  plan(setup, std::move(of_setup), std::move(shared.setup))};
  join_plans(plans.entry, plans.setup);
  return plans;
}

}  // namespace kernelcast::compiler
