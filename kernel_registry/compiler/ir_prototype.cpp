#include "kernel_registry/compiler/ir_prototype.hpp"

#include <algorithm>
#include <optional>

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/Function.h>

#include "kernel_registry/compiler/complaints.hpp"
#include "kernel_registry/compiler/parameter_shape.hpp"

namespace kernelcast::compiler {
namespace {

std::string spelling_of(const llvm::Type& type) {
  std::string text;
  llvm::raw_string_ostream(text) << type;
  return text;
}

std::optional<Kind> kind_of(const llvm::Type& type, bool is_unsigned) {
  if (type.isFloatTy()) return Kind::float32;
  if (type.isDoubleTy()) return Kind::float64;
  if (type.isIntegerTy(1)) return Kind::boolean;
  if (type.isIntegerTy(8)) return is_unsigned ? Kind::uint8 : Kind::int8;
  if (type.isIntegerTy(16)) return is_unsigned ? Kind::uint16 : Kind::int16;
  if (type.isIntegerTy(32)) return is_unsigned ? Kind::uint32 : Kind::int32;
  if (type.isIntegerTy(64)) return is_unsigned ? Kind::uint64 : Kind::int64;
  return std::nullopt;
}

/// Names that `shapes` can spell, each once.
std::vector<std::string> parameter_names(const llvm::Function& function) {
  std::vector<std::string> names;
  for (const llvm::Argument& argument : function.args()) {
    std::string name = argument.getName().str();
    std::ranges::replace_if(name, std::not_fn(is_name_letter), '_');
    if (name.empty() || llvm::isDigit(name.front())) {
      name = fmt::format("arg{}", argument.getArgNo());
    }
    while (name == "return" || llvm::is_contained(names, name)) name += '_';
    names.push_back(std::move(name));
  }
  return names;
}

class PrototypeReader {
 public:
  PrototypeReader(const llvm::Function& function, const std::string& name, const TypedShapes& typed)
      : function_(function), typed_(typed), prototype_{.name = name} {}

  Prototype read() && {
    if (function_.isVarArg())
      fail_in(prototype_.name, "a kernel can't take a variable number of arguments");
    const auto names = parameter_names(function_);
    check_shape_names(prototype_.name, names, typed_.shapes);
    for (const llvm::Argument& argument : function_.args()) {
      const std::string& name = names[argument.getArgNo()];
      prototype_.parameters.push_back(
          argument.getType()->isPointerTy()
              ? pointer(argument, name)
              : number(*argument.getType(), argument.hasZExtAttr(), name));
    }
    read_returned();
    return std::move(prototype_);
  }

 private:
  [[nodiscard]] Declared number(const llvm::Type& type, bool zero_extended,
                                const std::string& name) const {
    const std::string what = name == "return" ? "the returned value" : "parameter " + name;
    auto kind = kind_of(type, zero_extended);
    if (!kind) {
      fail_in(
          prototype_.name,
          "{} is {}, but only integers of up to 64 bits, float and double can go by value; pass "
          "it through a pointer parameter",
          what, spelling_of(type));
    }
    if (const auto given = typed_.kinds.find(name); given != typed_.kinds.end()) {
      if (given->second != kind_of(type, false) && given->second != kind_of(type, true)) {
        fail_in(prototype_.name, "shapes says that {} is {}, but in the IR it is {}", what,
                describe(Element::of(given->second)), spelling_of(type));
      }
      kind = given->second;
    }
    return {.name = name == "return" ? "" : name,
            .spelling = spelling_of(type),
            .element = Element::of(*kind),
            .kind_at_rank_one = *kind};
  }

  [[nodiscard]] Declared pointer(const llvm::Argument& argument, const std::string& name) const {
    if (argument.hasPointeeInMemoryValueAttr()) {
      fail_in(prototype_.name,
              "parameter {} passes or returns a struct by value; use numbers and pointers to them",
              name);
    }
    const auto given = typed_.kinds.find(name);
    if (given == typed_.kinds.end()) {
      fail_in(
          prototype_.name,
          R"(parameter {0} is a pointer, and IR doesn't say to what; give its type in shapes, as )"
          R"(in "{0}: float64[n]", "out {0}: float64[n]", or "{0}: float64" for one value)",
          name);
    }
    const Kind kind = given->second;
    const Shape& shape = *std::ranges::find(typed_.shapes, name, &Shape::name);
    const bool is_sequence = kind == Kind::text || kind == Kind::byte;
    if (is_sequence && (shape.axes ? shape.axes->size() != 1 : kind == Kind::byte)) {
      fail_in(prototype_.name, R"({0} must have one length, as in "{0}: {1}[n]")", name,
              describe(Element::of(kind)));
    }
    Declared declared{.name = name,
                      .spelling = "ptr",
                      .element = Element::of(is_sequence ? Kind::uint8 : kind),
                      .kind_at_rank_one = kind,
                      .writable = shape.direction.value_or(Role::input) != Role::input};
    // Otherwise it is one value, as a reference is.
    if (shape.axes || is_sequence) {
      declared.form = Form::pointer;
      declared.axes.resize(1);
      declared.own_axes = 1;
    }
    return declared;
  }

  void read_returned() {
    const llvm::Type& type = *function_.getReturnType();
    if (!type.isVoidTy() && !type.isStructTy()) {
      const bool zero_extended = function_.hasRetAttribute(llvm::Attribute::ZExt);
      prototype_.returned.push_back(number(type, zero_extended, "return"));
      return;
    }
    if (typed_.kinds.contains("return")) {
      fail_in(prototype_.name, "shapes gives the returned value a type, but in the IR it is {}",
              spelling_of(type));
    }
    for (const llvm::Type* member : type.subtypes()) {
      prototype_.returned.push_back(number(*member, false, "return"));
      prototype_.bundle = Prototype::Bundle::tuple;
    }
  }

  const llvm::Function& function_;
  const TypedShapes& typed_;
  Prototype prototype_;
};

}  // namespace

Prototype read_ir_prototype(const llvm::Function& function, const std::string& name,
                            const TypedShapes& typed) {
  return PrototypeReader(function, name, typed).read();
}

}  // namespace kernelcast::compiler
