#include "kernel_registry/compiler/prototype_reader.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include <clang/AST/ASTContext.h>
#include <clang/AST/Expr.h>
#include <fmt/core.h>

#include "kernel_registry/compiler/callee_reader.hpp"

namespace kernelcast::compiler {
namespace {

struct Container {
  std::string_view space;
  std::string_view name;
  Form form;
};

constexpr std::array containers{
    Container{"std", "span", Form::span},
    Container{"std", "vector", Form::vector},
    Container{"std", "basic_string", Form::string},
    Container{"std", "basic_string_view", Form::string_view},
    Container{"kernelcast", "View", Form::view},
    Container{"kernelcast", "Array", Form::array},
};

Formula constant(std::int64_t number) { return {{Term::Op::number, number}}; }

Passing passing_of(clang::QualType type) {
  if (!type->isReferenceType()) return Passing::value;
  return type->isLValueReferenceType() ? Passing::lvalue_reference : Passing::rvalue_reference;
}

std::optional<Term::Op> operation_of(const clang::BinaryOperator& binary) {
  switch (binary.getOpcode()) {
    case clang::BO_Add:
      return Term::Op::add;
    case clang::BO_Sub:
      return Term::Op::subtract;
    case clang::BO_Mul:
      return Term::Op::multiply;
    case clang::BO_Div:
      return Term::Op::divide;
    default:
      return std::nullopt;
  }
}

class PrototypeReader {
 public:
  PrototypeReader(const clang::FunctionDecl& function, const ElementReader& elements)
      : function_(function), context_(function.getASTContext()), elements_(elements) {}

  [[nodiscard]] Prototype read_parameters(std::optional<unsigned> state) const {
    Prototype prototype{.name = function_.getNameAsString()};
    for (const clang::ParmVarDecl* parameter : function_.parameters()) {
      std::string name = parameter->getNameAsString();
      if (name.empty()) name = fmt::format("arg{}", prototype.parameters.size());
      try {
        prototype.parameters.push_back(
            read_parameter(parameter->getOriginalType(), state == prototype.parameters.size()));
        prototype.parameters.back().name = name;
      } catch (const UnsupportedType& error) {
        throw CompileError(fmt::format("{}: parameter {} ({}) is not supported: {}", prototype.name,
                                       name, spell(parameter->getOriginalType()), error.what()));
      }
    }
    return prototype;
  }

  [[nodiscard]] Prototype read(std::optional<unsigned> state) const {
    Prototype prototype = read_parameters(state);
    try {
      read_returned(prototype);
    } catch (const UnsupportedType& error) {
      throw CompileError(fmt::format("{}: the return type ({}) is not supported: {}",
                                     prototype.name, spell(function_.getReturnType()),
                                     error.what()));
    }
    return prototype;
  }

 private:
  [[nodiscard]] std::string spell(clang::QualType type) const {
    return type.getAsString(context_.getPrintingPolicy());
  }

  void read_returned(Prototype& prototype) const {
    const auto type = function_.getReturnType().getNonReferenceType();
    if (type->isVoidType()) return;
    llvm::ArrayRef<clang::TemplateArgument> members = arguments_of(type, "std", "pair");
    if (!members.empty()) {
      prototype.bundle = Prototype::Bundle::pair;
    } else if (const auto pack = arguments_of(type, "std", "tuple"); !pack.empty()) {
      prototype.bundle = Prototype::Bundle::tuple;
      members = pack[0].getPackAsArray();
    } else {
      prototype.returned.push_back(read_value(type));
    }
    for (const auto& member : members) prototype.returned.push_back(read_value(member.getAsType()));
    for (const auto& returned : prototype.returned) {
      if (returned.form != Form::pointer) continue;
      if (returned.writable || returned.kind_at_rank_one != Kind::text ||
          returned.axes.size() > 1) {
        throw UnsupportedType(
            "a returned pointer has no length or owner; write to an `out` parameter, or return a "
            "container or a const char *");
      }
    }
  }

  [[nodiscard]] Declared read_parameter(clang::QualType type, bool is_state) const {
    const clang::FunctionType* function = function_within(type);
    if (!is_state && function == nullptr) return read_value(type);
    Declared declared{.spelling = spell(type),
                      .form = is_state ? Form::state : Form::function,
                      .passing = passing_of(type)};
    if (!is_state) declared.function = read_callee(*function, elements_);
    return declared;
  }

  [[nodiscard]] Declared read_value(clang::QualType type) const {
    Declared declared{.spelling = spell(type), .passing = passing_of(type)};
    type = type.getNonReferenceType();
    const clang::QualType content = read_form(type, declared);
    declared.own_axes = declared.axes.size();
    if (is_list(declared.form, content)) {
      read_items(content, declared);
      declared.writable = declared.form == Form::vector &&
                          declared.passing == Passing::lvalue_reference && !type.isConstQualified();
      return declared;
    }

    std::vector<std::int64_t> fixed;
    const clang::QualType unit = elements_.peel(read_variable_axes(content, declared), fixed);
    for (const auto length : fixed) declared.axes.push_back(constant(length));
    read_unit(unit, declared);

    const bool by_reference = declared.passing == Passing::lvalue_reference;
    if (owns_elements(declared.form)) {
      declared.writable = by_reference && !type.isConstQualified();
    } else {
      declared.writable =
          !unit.isConstQualified() && (by_reference || declared.form != Form::object);
    }
    return declared;
  }

  static bool is_list(Form form, clang::QualType content) {
    const bool is_run = form == Form::span || form == Form::vector;
    if (content->isPointerType()) {
      return (is_run || form == Form::pointer) && is_plain_char(content->getPointeeType());
    }
    if (!is_run) return false;
    return std::ranges::any_of(containers, [&](const Container& container) {
      return !arguments_of(content, container.space, container.name).empty();
    });
  }

  void read_items(clang::QualType content, Declared& list) const {
    const Declared item = read_value(content);
    if (item.is_list()) throw UnsupportedType("a list holds strings or arrays, but no lists");
    if (item.writable)
      throw UnsupportedType("the items of a list can't be written; make their elements const");
    const auto is_free = [](const Declared& each) {
      return std::ranges::all_of(each.axes, &Formula::empty);
    };
    if ((list.form != Form::pointer && !is_free(list)) || !is_free(item)) {
      throw UnsupportedType(
          "a list and its items can't have fixed lengths; for a fixed array, use a struct that "
          "holds it");
    }
    const auto rank = static_cast<std::uint32_t>(item.axes.size());
    const bool is_sequence = rank == 1 && item.kind_at_rank_one != item.element.kind;
    list.element =
        Type::list_of(is_sequence ? Type::of(item.kind_at_rank_one, 1) : Type{item.element, rank})
            .element;
    list.kind_at_rank_one = Kind::list;
    list.item_form = item.form;
  }

  /// Sets the form and its own axes, and returns what it holds.
  clang::QualType read_form(clang::QualType type, Declared& declared) const {
    if (declared.passing == Passing::value && (type->isPointerType() || type->isArrayType())) {
      declared.form = Form::pointer;
      const auto* array = context_.getAsArrayType(type);
      declared.axes.push_back(array != nullptr ? length_of(*array) : Formula());
      declared.unreadable_length =
          llvm::isa_and_nonnull<clang::VariableArrayType>(array) && declared.axes[0].empty();
      return array != nullptr ? array->getElementType() : type->getPointeeType();
    }
    for (const auto& [space, name, form] : containers) {
      const auto arguments = arguments_of(type, space, name);
      if (arguments.empty()) continue;
      declared.form = form;
      const bool ranked = form == Form::view || form == Form::array;
      const auto rank = ranked ? arguments[1].getAsIntegral().getZExtValue() : 1;
      if (rank > max_rank) {
        throw LimitError(fmt::format("a view has {} axes; the limit is {}", rank, max_rank));
      }
      declared.axes.resize(rank);
      if (form == Form::span && !arguments[1].getAsIntegral().isAllOnes()) {
        declared.axes[0] = constant(arguments[1].getAsIntegral().getExtValue());
      }
      const auto content = arguments[0].getAsType();
      if ((form == Form::string || form == Form::string_view) && !is_plain_char(content)) {
        throw UnsupportedType("strings are made of char");
      }
      return form == Form::string_view ? content.withConst() : content;
    }
    return type;
  }

  /// Adds the inner axes of a variable-length array, and returns what is inside them.
  clang::QualType read_variable_axes(clang::QualType type, Declared& declared) const {
    while (type->isVariablyModifiedType() && type->isArrayType()) {
      const auto* array = context_.getAsArrayType(type);
      declared.axes.push_back(length_of(*array));
      if (declared.axes.back().empty()) {
        throw UnsupportedType("an array's lengths may use only parameters, numbers and + - * /");
      }
      type = array->getElementType();
    }
    return type;
  }

  void read_unit(clang::QualType unit, Declared& declared) const {
    declared.untyped = unit->isVoidType() && declared.form == Form::pointer;
    declared.element = declared.untyped ? Element::of(Kind::uint8) : elements_.read(unit);
    declared.kind_at_rank_one = declared.element.kind;
    // A vector or fixed array of char holds numbers; nothing says that it ends at a NUL.
    const bool textual = declared.form == Form::pointer || declared.form == Form::span ||
                         declared.form == Form::string || declared.form == Form::string_view;
    if (textual && is_plain_char(unit)) declared.kind_at_rank_one = Kind::text;
    if (declared.untyped || unit->isStdByteType()) declared.kind_at_rank_one = Kind::byte;
  }

  /// Empty if the length is not given, or is beyond what a formula can say.
  [[nodiscard]] Formula length_of(const clang::ArrayType& array) const {
    if (const auto* fixed = llvm::dyn_cast<clang::ConstantArrayType>(&array)) {
      return constant(fixed->getSExtSize());
    }
    const auto* variable = llvm::dyn_cast<clang::VariableArrayType>(&array);
    Formula formula;
    if (variable == nullptr || variable->getSizeExpr() == nullptr ||
        !append_terms(*variable->getSizeExpr(), formula)) {
      formula.clear();
    }
    return formula;
  }

  bool append_terms(const clang::Expr& whole, Formula& formula) const {
    const clang::Expr* expression = whole.IgnoreParenImpCasts();
    if (const auto* binary = llvm::dyn_cast<clang::BinaryOperator>(expression)) {
      if (const auto op = operation_of(*binary)) {
        const bool known =
            append_terms(*binary->getLHS(), formula) && append_terms(*binary->getRHS(), formula);
        formula.push_back({*op});
        return known;
      }
    }
    if (const auto* use = llvm::dyn_cast<clang::DeclRefExpr>(expression);
        use != nullptr && llvm::isa<clang::ParmVarDecl>(use->getDecl())) {
      formula.push_back({Term::Op::variable, 0, use->getDecl()->getNameAsString()});
      return true;
    }
    clang::Expr::EvalResult result;
    if (!expression->EvaluateAsInt(result, context_)) return false;
    formula.push_back({Term::Op::number, result.Val.getInt().getExtValue()});
    return true;
  }

  const clang::FunctionDecl& function_;
  clang::ASTContext& context_;
  const ElementReader& elements_;
};

}  // namespace

Prototype read_prototype(const clang::FunctionDecl& function, const ElementReader& elements,
                         std::optional<unsigned> state) {
  return PrototypeReader(function, elements).read(state);
}

Prototype read_setup_prototype(const clang::FunctionDecl& function, const ElementReader& elements) {
  return PrototypeReader(function, elements).read_parameters(std::nullopt);
}

}  // namespace kernelcast::compiler
