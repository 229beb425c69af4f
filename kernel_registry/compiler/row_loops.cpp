#include "kernel_registry/compiler/row_loops.hpp"

#include <algorithm>
#include <cstddef>

#include <fmt/format.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/IR/Module.h>

#include "kernel_registry/abi.hpp"
#include "kernel_registry/compiler/row_function.hpp"

namespace kernelcast::compiler {
namespace {

using fmt::arg;

/// Each loop is compiled, so there are few, and only around little code.
constexpr std::size_t most_varying_inputs = 2;
constexpr unsigned most_instructions = 400;

/// The parts of a loop's text that have something for each slot.
struct LoopParts {
  std::string reads;          ///< From the call's slots, before the loop.
  std::string arguments;      ///< Of the loop's own function.
  std::string parameters;     ///< Of the same.
  std::string addresses;      ///< Of one row.
  std::string row_arguments;  ///< Of the row function.
  std::string row_types;

  /// Inputs in slots from `first_shared` on are the same in every row.
  LoopParts(const Signature& signature, std::size_t first_shared) {
    std::size_t slot = 0;
    for (const auto& parameter : signature.parameters) {
      add(slot, parameter.type, slot >= first_shared && parameter.role == Role::input);
      ++slot;
    }
    for (const auto& type : signature.returned) {
      if (type.rank == 0) {
        add(slot, type, false);
      } else {
        row_types += ", ptr, ptr";
        row_arguments += ", ptr null, ptr null";
      }
      ++slot;
    }
  }

  /// Reads a member of a slot, and hands it to the loop under the name that is returned.
  std::string pass(std::size_t slot, std::string_view member, std::size_t offset,
                   std::string_view type, std::string_view attributes = "") {
    auto name = fmt::format("%{}{}", member, slot);
    reads += fmt::format(
        "{0}.place = getelementptr i8, ptr %slots, i64 {1}\n"
        "{0} = load {2}, ptr {0}.place\n",
        name, (slot * sizeof(abi::Slot)) + offset, type);
    arguments += fmt::format(", {} {}", type, name);
    parameters += fmt::format(", {} {} {}", type, attributes, name);
    return name;
  }

  void add(std::size_t slot, const Type& type, bool shared) {
    // Inputs may overlap each other, which `noalias` allows of memory that is only read.
    const auto data = pass(slot, "data", offsetof(abi::Slot, data), "ptr", "noalias");
    std::string step = std::to_string(shared ? 0 : type.element.size_bytes);
    std::string extents = "null";
    if (type.rank > 0) {
      step = pass(slot, "step", offsetof(abi::Slot, step_bytes), "i64");
      extents = pass(slot, "extents", offsetof(abi::Slot, extents), "ptr", "noalias");
    }
    addresses += fmt::format(
        "{0}.offset = mul nsw i64 %row, {1}\n"
        "{0}.row = getelementptr inbounds i8, ptr {0}, i64 {0}.offset\n",
        data, step);
    row_types += ", ptr, ptr";
    row_arguments += fmt::format(", ptr {}.row, ptr {}", data, extents);
  }
};

/// A loop is a function of its own, because only parameters can be marked `noalias`.
std::string loop_function(const LoopParts& parts, std::string_view name) {
  return fmt::format(R"(
define internal i32 @{name}(ptr %call, i64 %rows{parameters}) noinline {{
start:
  br label %test
test:
  %row = phi i64 [0, %start], [%next, %body]
  %more = icmp slt i64 %row, %rows
  br i1 %more, label %body, label %end
body:
  {addresses}
  %status = call i32 @{row}(ptr %call{row_arguments})
  %next = add nuw nsw i64 %row, 1
  %fine = icmp eq i32 %status, 0
  br i1 %fine, label %test, label %end
end:
  %result = phi i32 [0, %test], [%status, %body]
  ret i32 %result
}}
)",
                     arg("name", name), arg("row", row_symbol), arg("parameters", parts.parameters),
                     arg("addresses", parts.addresses), arg("row_arguments", parts.row_arguments));
}

/// Part of the entry: runs the loop `name` and returns, if these slots all have a step of 0.
std::string choice_of(std::string_view name, const LoopParts& parts, std::span<const Port> shared) {
  std::string text;
  std::string steps = "0";
  for (const Port& input : shared) {
    const auto step = fmt::format("%{}.step{}", name, input.slot);
    text += fmt::format(
        "{0}.place = getelementptr i8, ptr %slots, i64 {1}\n"
        "{0} = load i64, ptr {0}.place\n"
        "{0}.all = or i64 {2}, {0}\n",
        step, (input.slot * sizeof(abi::Slot)) + offsetof(abi::Slot, step_bytes), steps);
    steps = step + ".all";
  }
  return text + fmt::format(R"(
  %{0}.fits = icmp eq i64 {1}, 0
  br i1 %{0}.fits, label %{0}.run, label %{0}.pass
{0}.run:
  %{0}.status = call i32 @{0}(ptr %call, i64 %rows{2})
  ret i32 %{0}.status
{0}.pass:
)",
                            name, steps, parts.arguments);
}

bool is_short_and_scalar(const llvm::Module& module, const Signature& signature) {
  const auto has_loop = [](const llvm::Function& function) {
    llvm::SmallVector<std::pair<const llvm::BasicBlock*, const llvm::BasicBlock*>> back_edges;
    if (!function.isDeclaration()) llvm::FindFunctionBackedges(function, back_edges);
    return !back_edges.empty();
  };
  return std::ranges::all_of(signature.parameters,
                             [](const auto& one) { return one.type.rank == 0; }) &&
         std::ranges::all_of(signature.returned, [](const Type& one) { return one.rank == 0; }) &&
         module.getInstructionCount() <= most_instructions && llvm::none_of(module, has_loop);
}

void mark_for_inlining(llvm::Module& module) {
  for (llvm::Function& function : module) {
    if (function.isDeclaration() || function.hasFnAttribute(llvm::Attribute::NoInline) ||
        function.hasFnAttribute("target-features")) {
      continue;
    }
    // One with several callers could double the code at each level, and is left to the inliner.
    if (function.hasOneUse()) function.addFnAttr(llvm::Attribute::AlwaysInline);
  }
}

}  // namespace

std::string prepare_row_loops(llvm::Module& module, const Signature& signature) {
  const LoopParts general(signature, signature.parameters.size());
  std::string loops = loop_function(general, "kernel_rows");
  std::string choices;
  const std::vector<Port> inputs = inputs_of(signature);
  if (inputs.size() > 1 && is_short_and_scalar(module, signature)) {
    mark_for_inlining(module);
    for (std::size_t varying = 1; varying < inputs.size() && varying <= most_varying_inputs;
         ++varying) {
      const auto name = fmt::format("kernel_rows_{}", varying);
      const LoopParts parts(signature, inputs[varying].slot);
      loops += loop_function(parts, name);
      choices += choice_of(name, parts, std::span(inputs).subspan(varying));
    }
  }
  return loops + fmt::format(R"(
declare i32 @{row}(ptr{row_types})

define i32 @{entry}(ptr %call) {{
start:
  %slots.place = getelementptr i8, ptr %call, i64 {slots_offset}
  %slots = load ptr, ptr %slots.place
  %rows.place = getelementptr i8, ptr %call, i64 {rows_offset}
  %rows = load i64, ptr %rows.place
  {reads}
  {choices}
  %status = call i32 @kernel_rows(ptr %call, i64 %rows{arguments})
  ret i32 %status
}}
)",
                             arg("row", row_symbol), arg("entry", abi::entry_symbol),
                             arg("slots_offset", offsetof(abi::Call, slots)),
                             arg("rows_offset", offsetof(abi::Call, rows)),
                             arg("reads", general.reads), arg("choices", choices),
                             arg("arguments", general.arguments),
                             arg("row_types", general.row_types));
}

}  // namespace kernelcast::compiler
