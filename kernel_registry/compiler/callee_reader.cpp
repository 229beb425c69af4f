#include "kernel_registry/compiler/callee_reader.hpp"

#include <fmt/core.h>

namespace kernelcast::compiler {
namespace {

/// A const reference counts as a value, and any other reference as a pointer.
Type read_parameter(clang::QualType type, const ElementReader& elements) {
  const bool is_pointer = type->isPointerType();
  const clang::QualType content = is_pointer ? type->getPointeeType() : type.getNonReferenceType();
  if (is_pointer && is_plain_char(content)) return Type::string();
  if (is_pointer && (content->isVoidType() || content->isStdByteType())) return Type::bytes();
  std::vector<std::int64_t> fixed;
  const clang::QualType unit = elements.peel(content, fixed);
  const bool is_address =
      is_pointer || !fixed.empty() || (type->isLValueReferenceType() && !unit.isConstQualified());
  return {elements.read(unit), is_address ? 1U : 0U};
}

}  // namespace

const clang::FunctionType* function_within(clang::QualType type) {
  type = type.getNonReferenceType();
  if (const auto arguments = arguments_of(type, "std", "function"); !arguments.empty()) {
    type = arguments[0].getAsType();
  } else if (type->isPointerType()) {
    type = type->getPointeeType();
  }
  return type->getAs<clang::FunctionType>();
}

Declared::Function read_callee(const clang::FunctionType& function, const ElementReader& elements) {
  const auto* prototype = llvm::dyn_cast<clang::FunctionProtoType>(&function);
  if (prototype == nullptr) {
    throw UnsupportedType("it doesn't declare its parameters; write (void) if it has none");
  }
  if (prototype->isVariadic()) throw UnsupportedType("it is variadic");
  Declared::Function read{.may_throw = !prototype->isNothrow()};
  for (const clang::QualType type : prototype->param_types()) {
    try {
      read.callee.parameters.push_back(read_parameter(type, elements));
    } catch (const UnsupportedType& error) {
      throw UnsupportedType(
          fmt::format("in its parameter {}, {}", read.pointers.size() + 1, error.what()));
    }
    read.pointers.push_back(type->isPointerType());
  }
  if (function.getReturnType()->isVoidType()) return read;
  try {
    read.callee.returned = elements.read(function.getReturnType());
  } catch (const UnsupportedType& error) {
    throw UnsupportedType(fmt::format("in what it returns, {}", error.what()));
  }
  return read;
}

}  // namespace kernelcast::compiler
