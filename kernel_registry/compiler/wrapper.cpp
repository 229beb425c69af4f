#include "kernel_registry/compiler/wrapper.hpp"

#include <algorithm>
#include <iterator>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "kernel_registry/compiler/list_code.hpp"
#include "kernel_registry/compiler/row_function.hpp"

namespace kernelcast::compiler {
namespace {

/// Holds what the setup function returned.
constexpr const char* state_symbol = "__kernelcast_state";

/// The row function's variables are local, so they hide whatever the user has by the same names.
class WrapperWriter {
 public:
  WrapperWriter(const CallPlan& plan, Purpose purpose, Language language)
      : plan_(plan), purpose_(purpose), cpp_(language == Language::cpp) {}

  std::string write() && {
    for (std::size_t index = 0; index < plan_.arguments.size(); ++index) {
      if (plan_.prototype.parameters[index].form == Form::function) define_adapter(index);
    }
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

  [[nodiscard]] bool is_setup() const { return purpose_ == Purpose::setup; }
  [[nodiscard]] const char* c_linkage() const { return cpp_ ? "extern \"C\" " : "extern "; }
  [[nodiscard]] const char* address_of() const { return cpp_ ? "__builtin_addressof" : "&"; }

  /// A function of the type that the parameter points to, which calls the one that binding defines.
  void define_adapter(std::size_t index) {
    const auto& [callee, pointers, may_throw] = plan_.prototype.parameters[index].function;
    const std::uint32_t slot = *plan_.arguments[index].slot;
    std::vector<std::string> parameters;
    std::vector<std::string> addresses;
    for (std::size_t place = 0; place < pointers.size(); ++place) {
      parameters.push_back(fmt::format("{} p{}", callee_type_alias(purpose_, index, place), place));
      addresses.push_back(
          fmt::format("(void*){}(p{})", pointers[place] ? "" : address_of(), place));
    }
    if (parameters.empty()) parameters.emplace_back("void");
    if (callee.returned) addresses.emplace_back("(void*)&result");
    const std::vector<const char*> types(std::max<std::size_t>(addresses.size(), 1),
                                         addresses.empty() ? "void" : "void*");
    const std::string returned = callee_type_alias(purpose_, index, pointers.size());
    line("{}void {}{}({});", c_linkage(), callee_prefix, slot, fmt::join(types, ", "));
    line("static {} __kernelcast_adapter{}({}) {} {{", returned, slot, fmt::join(parameters, ", "),
         cpp_ && !may_throw ? "noexcept" : "");
    // In a union, it needs no constructor.
    if (callee.returned) {
      line("union holder {{ {} value; {} }} result;", returned, cpp_ ? "holder() {}" : "");
    }
    line("{}{}({});", callee_prefix, slot, fmt::join(addresses, ", "));
    line("{} }}", callee.returned ? "return result.value;" : "");
  }

  void open_function() {
    const char* linkage = c_linkage();
    line("{}void* {};", linkage, state_symbol);
    if (is_setup()) line("void* {} = 0;", state_symbol);
    line("{}void {}(void*, unsigned, const void*, const long long*);", linkage, emit_symbol);
    line("{}__attribute__((nothrow)) void* {}(const void*, long long);", linkage, copy_symbol);
    line("{}__attribute__((nothrow)) void {}(void*);", linkage, release_symbol);
    line("{}int {}(void* call", linkage, is_setup() ? setup_symbol : row_symbol);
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
    const bool needs_pointers = declared.is_list() && declared.form == Form::pointer;
    if (!needs_pointers && (!declared.writable || owns_elements(declared.form))) return;
    const std::uint32_t slot = *plan_.arguments[index].slot;
    if (parameter(slot).role == Role::output || parameter(slot).role == Role::inout) return;
    if (needs_pointers) {
      line("{}", code_pointing_to_strings(slot));
    } else {
      line("data{0} = {1}(data{0}, {2} + {3});", slot, copy_symbol, size_bytes(slot),
           parameter(slot).type.is_string() ? 1 : 0);
    }
    // What the setup function returns may point into its arguments.
    if (!is_setup()) copies_.push_back(slot);
  }

  void release_copies() {
    for (const auto slot : copies_) line("{}(data{});", release_symbol, slot);
  }

  /// Declares a container over, or with a copy of, what is in `slot`.
  void construct(const Declared& declared, const std::string& type, const std::string& name,
                 std::uint32_t slot) {
    if (declared.is_list()) {
      line("{}", code_reading_list(declared, type, name, slot, is_setup()));
      return;
    }
    std::vector<std::string> lengths;
    lengths.reserve(declared.own_axes);
    for (std::size_t axis = 0; axis < declared.own_axes; ++axis) {
      lengths.push_back(fmt::format("(length)extents{}[{}]", slot, axis));
    }
    // What the setup function returns may refer to its arguments.
    const bool lasting = is_setup() && declared.passing != Passing::value;
    const auto variable =
        fmt::format(fmt::runtime(lasting ? "{0}& {1} = *::new {0}" : "{0} {1}"), type, name);
    const auto shape = fmt::format("{}::Shape{{{}}}", type, fmt::join(lengths, ", "));
    if (declared.form == Form::view) {
      line("{}((decltype({}().data()))data{}, {});", variable, type, slot, shape);
    } else if (declared.form == Form::array) {
      line("{}({});", variable, shape);
      line("__builtin_memcpy({}.data(), data{}, {});", name, slot, size_bytes(slot));
    } else {
      const auto first = fmt::format("({}::value_type*)data{}", type, slot);
      const auto second =
          declared.form == Form::vector ? fmt::format("{} + {}", first, lengths[0]) : lengths[0];
      line("{}({}, {});", variable, first, second);
    }
  }

  /// Returns the expression to pass.
  std::string prepare_argument(std::size_t index) {
    const Declared& declared = plan_.prototype.parameters[index];
    const auto slot = plan_.arguments[index].slot;
    const std::string type = parameter_type_alias(purpose_, index);
    if (declared.form == Form::state) {
      const bool is_pointer = declared.passing == Passing::value;
      return fmt::format(fmt::runtime(is_pointer ? "({}){}" : "*({}*){}"), type, state_symbol);
    }
    if (declared.form == Form::pointer) return fmt::format("({})data{}", type, *slot);
    if (declared.form == Form::object) {
      const auto object = fmt::format("*({}*)data{}", type, *slot);
      const bool temporary = declared.passing == Passing::rvalue_reference;
      return temporary ? fmt::format("{}({})", type, object) : object;
    }
    auto name = fmt::format("argument{}", index);
    if (declared.form == Form::function) {
      auto adapter = fmt::format("__kernelcast_adapter{}", *slot);
      if (declared.passing != Passing::lvalue_reference) return adapter;
      line("{}{}&& {} = {};", is_setup() ? "static " : "", type, name, adapter);
      return name;
    }
    slot ? construct(declared, type, name, *slot) : line("{} {};", type, name);
    if (declared.passing == Passing::lvalue_reference) return name;
    return fmt::format("static_cast<{}&&>({})", type, name);
  }

  /// Declares `elements` and `extents` for a value of rank 1 and up.
  void expose(const Declared& declared, const std::string& value) {
    if (declared.is_list()) {
      line("{}", code_writing_list(declared, value));
      return;
    }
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
      line("__builtin_memcpy(data{}, {}({}), {});", slot, address_of(), value,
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
    if (is_setup()) line("{} = (void*)", state_symbol);
    line("{}({});", function_alias(purpose_), fmt::join(arguments, ", "));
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
  Purpose purpose_;
  bool cpp_;
  std::string text_;
  std::vector<std::uint32_t> copies_;
};

}  // namespace

std::string function_alias(Purpose purpose) {
  return purpose == Purpose::entry ? "__kernelcast_entry_function" : "__kernelcast_setup_function";
}

std::string parameter_type_alias(Purpose purpose, std::size_t index) {
  return fmt::format("{}_type{}", function_alias(purpose), index);
}

std::string callee_type_alias(Purpose purpose, std::size_t index, std::size_t position) {
  return fmt::format("{}_{}", parameter_type_alias(purpose, index), position);
}

std::string write_wrapper(const CallPlan& plan, Purpose purpose, Language language) {
  return WrapperWriter(plan, purpose, language).write();
}

}  // namespace kernelcast::compiler
