// Turns Clang's types of numbers, structs and fixed arrays into elements.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include <clang/AST/TemplateBase.h>
#include <clang/AST/Type.h>

#include <kernelcast/error.hpp>

#include "wire/type.hpp"

namespace kernelcast::compiler {

/// Why a type is not a value, as a clause that follows "is not supported: ".
class UnsupportedType : public Error {
 public:
  using Error::Error;
};

/// The arguments of `type` if it is an instance of the template `space::name`; otherwise none.
llvm::ArrayRef<clang::TemplateArgument> arguments_of(clang::QualType type, std::string_view space,
                                                     std::string_view name);

/// Neither `signed` nor `unsigned`.
inline bool is_plain_char(clang::QualType type) {
  return type->isSpecificBuiltinType(clang::BuiltinType::Char_S) ||
         type->isSpecificBuiltinType(clang::BuiltinType::Char_U);
}

class ElementReader {
 public:
  /// Instantiates a type if that is still to do, and says whether it has a definition.
  using Completer = std::function<bool(clang::QualType)>;

  ElementReader(clang::ASTContext& context, Completer complete)
      : context_(context), complete_(std::move(complete)) {}

  /// What is inside any C arrays and `std::array`s. Their lengths are appended to `extents`.
  clang::QualType peel(clang::QualType type, std::vector<std::int64_t>& extents) const;

  /// Throws UnsupportedType or LimitError.
  [[nodiscard]] Element read(clang::QualType type) const;

 private:
  /// Counted while reading, since a few lines can declare a struct of billions of fields.
  struct Tally {
    std::uint32_t nesting;
    std::uint32_t* fields;
  };

  [[nodiscard]] Element read(clang::QualType type, Tally tally) const;
  [[nodiscard]] Element read_record(clang::QualType type, const clang::RecordDecl& record,
                                    Tally tally) const;
  void add_fields(const clang::RecordDecl& record, std::int64_t start_bytes, Element& into,
                  Tally tally) const;

  clang::ASTContext& context_;
  Completer complete_;
};

}  // namespace kernelcast::compiler
