#include "kernel_registry/compiler/element_reader.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <optional>

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/RecordLayout.h>
#include <fmt/core.h>

#include "kernel_registry/limits.hpp"

namespace kernelcast::compiler {
namespace {

constexpr std::int64_t max_alignment = 64;

[[noreturn]] void refuse(clang::QualType type, const clang::ASTContext& context,
                         std::string_view why) {
  throw UnsupportedType(fmt::format(
      "{} {}", type.getUnqualifiedType().getAsString(context.getPrintingPolicy()), why));
}

std::optional<Kind> real_kind(clang::QualType type) {
  if (type->isSpecificBuiltinType(clang::BuiltinType::Float)) return Kind::float32;
  if (type->isSpecificBuiltinType(clang::BuiltinType::Double)) return Kind::float64;
  return std::nullopt;
}

std::optional<Kind> complex_kind(clang::QualType part) {
  const auto kind = real_kind(part);
  if (!kind) return std::nullopt;
  return kind == Kind::float32 ? Kind::complex64 : Kind::complex128;
}

std::optional<Kind> number_kind(clang::QualType type, const clang::ASTContext& context) {
  if (const auto* enumeration = type->getAsEnumDecl(); enumeration && enumeration->isComplete()) {
    type = enumeration->getIntegerType();
  }
  if (type->isBooleanType()) return Kind::boolean;
  if (type->isBuiltinType() && type->isIntegerType() && context.getTypeSize(type) <= 64) {
    constexpr std::array with_sign{Kind::int8, Kind::int16, Kind::int32, Kind::int64};
    constexpr std::array without{Kind::uint8, Kind::uint16, Kind::uint32, Kind::uint64};
    const auto& kinds = type->isSignedIntegerType() ? with_sign : without;
    return kinds.at(std::countr_zero(context.getTypeSize(type) / 8));
  }
  if (const auto* complex = type->getAs<clang::ComplexType>()) {
    return complex_kind(complex->getElementType());
  }
  if (const auto arguments = arguments_of(type, "std", "complex"); !arguments.empty()) {
    return complex_kind(arguments[0].getAsType());
  }
  return real_kind(type);
}

}  // namespace

llvm::ArrayRef<clang::TemplateArgument> arguments_of(clang::QualType type, std::string_view space,
                                                     std::string_view name) {
  const auto* instance =
      llvm::dyn_cast_or_null<clang::ClassTemplateSpecializationDecl>(type->getAsCXXRecordDecl());
  if (instance == nullptr || instance->getName() != llvm::StringRef(name)) return {};
  const clang::DeclContext* scope = instance->getDeclContext()->getRedeclContext();
  while (scope->isInlineNamespace()) scope = scope->getParent()->getRedeclContext();
  const auto* named = llvm::dyn_cast<clang::NamespaceDecl>(scope);
  if (named == nullptr || named->getName() != llvm::StringRef(space) ||
      !named->getParent()->getRedeclContext()->isTranslationUnit()) {
    return {};
  }
  return instance->getTemplateArgs().asArray();
}

clang::QualType ElementReader::peel(clang::QualType type,
                                    std::vector<std::int64_t>& extents) const {
  while (true) {
    if (const auto* array = context_.getAsConstantArrayType(type)) {
      extents.push_back(array->getSExtSize());
      type = array->getElementType();
    } else if (const auto arguments = arguments_of(type, "std", "array"); !arguments.empty()) {
      extents.push_back(arguments[1].getAsIntegral().getExtValue());
      type = arguments[0].getAsType().withCVRQualifiers(type.getCVRQualifiers());
    } else {
      return type;
    }
    if (extents.back() == 0) throw UnsupportedType("a fixed array can't be empty");
  }
}

Element ElementReader::read(clang::QualType type) const {
  std::uint32_t fields = 0;
  return read(type, {0, &fields});
}

Element ElementReader::read(clang::QualType type, Tally tally) const {
  if (const auto kind = number_kind(type, context_)) return Element::of(*kind);
  if (type->isFunctionPointerType() || type->isFunctionType()) {
    throw UnsupportedType("a function is not a value");
  }
  if (type->isPointerType() || type->isReferenceType() || type->isMemberPointerType()) {
    refuse(type, context_, "is an address, which means nothing in another process");
  }
  if (type->isArrayType()) refuse(type, context_, "has no fixed length");
  if (const auto* record = type->getAsRecordDecl()) return read_record(type, *record, tally);
  refuse(type, context_,
         "is not among the numbers: bool, integers of 8 to 64 bits, float, double and their "
         "complex forms");
}

Element ElementReader::read_record(clang::QualType type, const clang::RecordDecl& record,
                                   Tally tally) const {
  if (++tally.nesting > max_struct_nesting) {
    throw LimitError(fmt::format("the signature nests structs over {} deep", max_struct_nesting));
  }
  if (record.isInStdNamespace() && arguments_of(type, "std", "pair").empty()) {
    refuse(type, context_, "is not a number or a struct of numbers");
  }
  if (!complete_(type)) refuse(type, context_, "is declared but not defined");
  const clang::RecordDecl& definition = *record.getDefinition();
  if (definition.isUnion()) refuse(type, context_, "is a union");
  if (const auto* cpp = llvm::dyn_cast<clang::CXXRecordDecl>(&definition)) {
    if (cpp->isDynamicClass()) refuse(type, context_, "has virtual functions or bases");
    if (cpp->hasNonTrivialCopyConstructor() || cpp->hasNonTrivialDestructor()) {
      // A member that is to blame makes the better message.
      Element ignored;
      add_fields(definition, 0, ignored, tally);
      refuse(type, context_, "has a copy constructor or destructor, so it can't travel as bytes");
    }
  }
  const auto size = context_.getTypeSizeInChars(type.getCanonicalType()).getQuantity();
  const auto alignment = context_.getTypeAlignInChars(type.getCanonicalType()).getQuantity();
  if (alignment > max_alignment) refuse(type, context_, "is aligned to more than 64 bytes");
  if (size > std::numeric_limits<std::int32_t>::max()) refuse(type, context_, "is too large");
  Element element{
      Kind::record, static_cast<std::uint32_t>(size), static_cast<std::uint32_t>(alignment), {}};
  add_fields(definition, 0, element, tally);
  if (element.fields.empty()) refuse(type, context_, "has no fields");
  std::ranges::sort(element.fields, {}, &Field::offset_bytes);
  return element;
}

void ElementReader::add_fields(const clang::RecordDecl& record, std::int64_t start_bytes,
                               Element& into, Tally tally) const {
  const auto& layout = context_.getASTRecordLayout(&record);
  if (const auto* cpp = llvm::dyn_cast<clang::CXXRecordDecl>(&record)) {
    for (const auto& specifier : cpp->bases()) {
      const auto* base = specifier.getType()->getAsCXXRecordDecl();
      add_fields(*base, start_bytes + layout.getBaseClassOffset(base).getQuantity(), into, tally);
    }
  }
  for (const clang::FieldDecl* member : record.fields()) {
    if (member->isUnnamedBitField()) continue;
    const auto offset =
        start_bytes + static_cast<std::int64_t>(layout.getFieldOffset(member->getFieldIndex()) / 8);
    if (member->isAnonymousStructOrUnion()) {
      if (member->getType()->isUnionType()) throw UnsupportedType("it holds a union");
      add_fields(*member->getType()->getAsRecordDecl(), offset, into, tally);
      continue;
    }
    if (into.fields.size() == max_struct_fields || ++*tally.fields > max_type_fields) {
      throw LimitError(
          fmt::format("the signature has a struct of over {} fields, or over {} with those of the "
                      "structs in it",
                      max_struct_fields, max_type_fields));
    }
    Field field{member->getNameAsString(), static_cast<std::uint32_t>(offset)};
    if (std::ranges::find(into.fields, field.name, &Field::name) != into.fields.end()) {
      throw UnsupportedType(
          fmt::format("with its bases, it has two fields named {}; rename one", field.name));
    }
    try {
      if (member->isBitField()) throw UnsupportedType("a bit-field has no address of its own");
      field.element = read(peel(member->getType(), field.extents), tally);
    } catch (const UnsupportedType& error) {
      throw UnsupportedType(fmt::format("in field {}, {}", field.name, error.what()));
    }
    into.fields.push_back(std::move(field));
  }
}

}  // namespace kernelcast::compiler
