#include "kernel_registry/compiler/wrapper.hpp"

#include <iterator>
#include <vector>

#include <fmt/format.h>

#include "kernel_registry/compiler/row_function.hpp"

namespace kernelcast::compiler {
namespace {

/// The row function's variables are local, so they hide whatever the user has by the same names.
class WrapperWriter {
 public:
  WrapperWriter(const CallPlan& plan, Language language)
      : plan_(plan), cpp_(language == Language::cpp) {}

  std::string write() && {
    open_function();
    for (std::size_t index = 0; index < plan_.arguments.size(); ++index) copy_if_writable(index);
    const bool guarded = cpp_ && !copies_.empty();
    if (guarded) line("try {{");
    call();
    if (guarded) {
      line("}} catch (...) {{");
      release_copies();
      line("throw; }}");
    }
    release_copies();
    line("return 0; }}");
    return std::move(text_);
  }

 private:
  template <class... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    fmt::format_to(std::back_inserter(text_), format, std::forward<Args>(args)...);
    text_ += '\n';
  }

  [[nodiscard]] const Parameter& parameter(std::uint32_t slot) const {
    return plan_.signature.parameters[slot];
  }

  void open_function() {
    const char* linkage = cpp_ ? "extern \"C\" " : "";
    line("{}void {}(void*, unsigned, const void*, const long long*);", linkage, emit_symbol);
    line("{}__attribute__((nothrow)) void* {}(const void*, long long);", linkage, copy_symbol);
    line("{}__attribute__((nothrow)) void {}(void*);", linkage, release_symbol);
    line("{}int {}(void* call", linkage, row_symbol);
    const auto slots = plan_.signature.parameters.size() + plan_.signature.returned.size();
    for (std::size_t slot = 0; slot < slots; ++slot) {
      line(", void* data{0}, const long long* extents{0}", slot);
    }
    line(") {{ typedef __typeof__(sizeof 0) length;");
  }

  [[nodiscard]] std::string size_bytes(std::uint32_t slot) const {
    const Type& type = parameter(slot).type;
    std::string product = fmt::format("{}LL", type.element.size_bytes);
    for (std::uint32_t axis = 0; axis < type.rank; ++axis) {
      product += fmt::format(" * extents{}[{}]", slot, axis);
    }
    return product;
  }

  /// Inputs may be shared between rows and tasks, so a function that could write gets a copy.
  void copy_if_writable(std::size_t index) {
    const Declared& declared = plan_.prototype.parameters[index];
    if (!declared.writable || owns_elements(declared.form)) return;
    const std::uint32_t slot = *plan_.arguments[index].slot;
    if (parameter(slot).role == Role::output || parameter(slot).role == Role::inout) return;
    line("data{0} = {1}(data{0}, {2} + {3});", slot, copy_symbol, size_bytes(slot),
         parameter(slot).type.is_string() ? 1 : 0);
    copies_.push_back(slot);
  }

  void release_copies() {
    for (const auto slot : copies_) line("{}(data{});", release_symbol, slot);
  }

  /// Declares a container over, or with a copy of, what is in `slot`.
  void construct(const Declared& declared, const std::string& type, const std::string& name,
                 std::uint32_t slot) {
    std::vector<std::string> lengths;
    lengths.reserve(declared.own_axes);
    for (std::size_t axis = 0; axis < declared.own_axes; ++axis) {
      lengths.push_back(fmt::format("(length)extents{}[{}]", slot, axis));
    }
    const auto shape = fmt::format("{}::Shape{{{}}}", type, fmt::join(lengths, ", "));
    if (declared.form == Form::view) {
      line("{0} {1}((decltype({0}().data()))data{2}, {3});", type, name, slot, shape);
    } else if (declared.form == Form::array) {
      line("{} {}({});", type, name, shape);
      line("__builtin_memcpy({}.data(), data{}, {});", name, slot, size_bytes(slot));
    } else {
      const auto first = fmt::format("({}::value_type*)data{}", type, slot);
      const auto second =
          declared.form == Form::vector ? fmt::format("{} + {}", first, lengths[0]) : lengths[0];
      line("{} {}({}, {});", type, name, first, second);
    }
  }

  /// Returns the expression to pass.
  std::string prepare_argument(std::size_t index) {
    const Declared& declared = plan_.prototype.parameters[index];
    const auto slot = plan_.arguments[index].slot;
    const std::string type = parameter_type_alias(index);
    if (declared.form == Form::pointer) return fmt::format("({})data{}", type, *slot);
    if (declared.form == Form::object) {
      const auto object = fmt::format("*({}*)data{}", type, *slot);
      const bool temporary = declared.passing == Passing::rvalue_reference;
      return temporary ? fmt::format("{}({})", type, object) : object;
    }
    auto name = fmt::format("argument{}", index);
    slot ? construct(declared, type, name, *slot) : line("{} {};", type, name);
    if (declared.passing == Passing::lvalue_reference) return name;
    return fmt::format("static_cast<{}&&>({})", type, name);
  }

  /// Declares `elements` and `extents` for a value of rank 1 and up.
  void expose(const Declared& declared, const std::string& value) {
    if (declared.form == Form::pointer) {
      line("const char* elements = {0} ? {0} : \"\";", value);
      line("const long long extents[] = {{(long long)__builtin_strlen(elements)}};");
      return;
    }
    if (declared.form == Form::object) {
      line("const void* elements = __builtin_addressof({});", value);
    } else if (declared.form == Form::vector && declared.element.kind == Kind::boolean &&
               declared.axes.size() == 1) {
      line("::std::vector<unsigned char> unpacked({0}.begin(), {0}.end());", value);
      line("const void* elements = unpacked.data();");
    } else {
      line("const void* elements = {}.data();", value);
    }
    const bool shaped = declared.form == Form::view || declared.form == Form::array;
    line("const long long extents[] = {{");
    for (std::size_t axis = 0; axis < declared.axes.size(); ++axis) {
      if (axis >= declared.own_axes) {
        line("{},", declared.axes[axis][0].number);
      } else if (shaped) {
        line("(long long){}.extent({}),", value, axis);
      } else {
        line("(long long){}.size(),", value);
      }
    }
    line("}};");
  }

  void deliver(const Declared& declared, const std::string& value, std::size_t slot) {
    line("{{");
    if (declared.axes.empty()) {
      line("__builtin_memcpy(data{}, {}({}), {});", slot, cpp_ ? "__builtin_addressof" : "&", value,
           declared.element.size_bytes);
    } else {
      expose(declared, value);
      line("{}(call, {}, elements, extents);", emit_symbol, slot);
    }
    line("}}");
  }

  void copy_back(const Declared& declared, const std::string& value, std::uint32_t slot) {
    line("{{");
    expose(declared, value);
    line("if (__builtin_memcmp(extents, extents{}, sizeof extents) != 0)", slot);
    line(R"(::std::__throw_length_error("the kernel resized an output that has a fixed shape");)");
    line("__builtin_memcpy(data{}, elements, {}); }}", slot, size_bytes(slot));
  }

  [[nodiscard]] std::string returned_value(std::size_t index) const {
    switch (plan_.prototype.bundle) {
      case Prototype::Bundle::pair:
        return index == 0 ? "result.first" : "result.second";
      case Prototype::Bundle::tuple:
        return fmt::format("::std::get<{}>(result)", index);
      case Prototype::Bundle::none:
        break;
    }
    return "result";
  }

  void call() {
    std::vector<std::string> arguments;
    arguments.reserve(plan_.arguments.size());
    for (std::size_t index = 0; index < plan_.arguments.size(); ++index) {
      arguments.push_back(prepare_argument(index));
    }
    const auto& returned = plan_.prototype.returned;
    if (!returned.empty()) line("{} result =", cpp_ ? "auto&&" : "__auto_type");
    line("{}({});", entry_alias, fmt::join(arguments, ", "));
    for (std::size_t index = 0; index < returned.size(); ++index) {
      deliver(returned[index], returned_value(index), plan_.signature.parameters.size() + index);
    }
    for (std::size_t index = 0; index < plan_.arguments.size(); ++index) {
      const Declared& declared = plan_.prototype.parameters[index];
      const auto [slot, returned_slot] = plan_.arguments[index];
      const auto name = fmt::format("argument{}", index);
      if (returned_slot) {
        deliver(declared, name, *returned_slot);
      } else if (owns_elements(declared.form) && parameter(*slot).role != Role::input) {
        copy_back(declared, name, *slot);
      }
    }
  }

  const CallPlan& plan_;
  bool cpp_;
  std::string text_;
  std::vector<std::uint32_t> copies_;
};

}  // namespace

std::string parameter_type_alias(std::size_t index) {
  return fmt::format("__kernelcast_type{}", index);
}

std::string write_wrapper(const CallPlan& plan, Language language) {
  return WrapperWriter(plan, language).write();
}

}  // namespace kernelcast::compiler
