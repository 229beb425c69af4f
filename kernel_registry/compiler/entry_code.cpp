#include "kernel_registry/compiler/entry_code.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>

#include <fmt/format.h>
#include <llvm/AsmParser/Parser.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Module.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Support/SourceMgr.h>

#include "kernel_registry/abi.hpp"
#include "kernel_registry/compiler/row_function.hpp"
#include "kernel_registry/signature_codec.hpp"

namespace kernelcast::compiler {
namespace {

using fmt::arg;

// `atexit` and `__dso_handle` would come from the C library's static parts, which a worker lacks.
constexpr std::array supplied{emit_symbol,      copy_symbol, release_symbol,
                              assertion_symbol, "atexit",    "__dso_handle"};

std::string support_code() {
  return fmt::format(R"(
@{hook} = global ptr null
@__dso_handle = global ptr @__dso_handle

declare void @abort()
declare void @free(ptr)
declare ptr @aligned_alloc(i64, i64)
declare i32 @__cxa_atexit(ptr, ptr, ptr)

define i32 @atexit(ptr %function) {{
  %status = call i32 @__cxa_atexit(ptr %function, ptr null, ptr @__dso_handle)
  ret i32 %status
}}

define void @{emit}(ptr %call, i32 %slot, ptr %data, ptr %extents) {{
  %place = getelementptr i8, ptr %call, i64 {emit_offset}
  %emit = load ptr, ptr %place
  call void %emit(ptr %call, i32 %slot, ptr %data, ptr %extents)
  ret void
}}

define ptr @{copy}(ptr %data, i64 %size) {{
  %padded = add i64 %size, 64
  %rounded = and i64 %padded, -64
  %copy = call ptr @aligned_alloc(i64 64, i64 %rounded)
  %failed = icmp eq ptr %copy, null
  br i1 %failed, label %stop, label %fill
fill:
  call void @llvm.memcpy.p0.p0.i64(ptr %copy, ptr %data, i64 %size, i1 false)
  ret ptr %copy
stop:
  call void @abort()
  unreachable
}}

define void @{release}(ptr %copy) {{
  call void @free(ptr %copy)
  ret void
}}

define void @{assertion}(i32 %label) cold noinline noreturn {{
  %hook = load ptr, ptr @{hook}
  %unset = icmp eq ptr %hook, null
  br i1 %unset, label %stop, label %tell
tell:
  call void %hook(i32 %label)
  br label %stop
stop:
  call void @abort()
  unreachable
}}
)",
                     arg("hook", abi::assertion_hook_symbol), arg("emit", emit_symbol),
                     arg("emit_offset", offsetof(abi::Call, emit)), arg("copy", copy_symbol),
                     arg("release", release_symbol), arg("assertion", assertion_symbol));
}

/// The parts of the loop's text that have something for each slot.
struct LoopParts {
  std::string reads;          ///< From the call's slots, before the loop.
  std::string arguments;      ///< Of the loop's own function.
  std::string parameters;     ///< Of the same.
  std::string addresses;      ///< Of one row.
  std::string row_arguments;  ///< Of the row function.
  std::string row_types;

  /// Reads a member of a slot, and hands it to the loop under the name that is returned.
  std::string pass(std::size_t slot, std::string_view member, std::size_t offset, bool pointer) {
    auto name = fmt::format("%{}{}", member, slot);
    const char* type = pointer ? "ptr" : "i64";
    reads += fmt::format(
        "{0}.place = getelementptr i8, ptr %slots, i64 {1}\n"
        "{0} = load {2}, ptr {0}.place\n",
        name, (slot * sizeof(abi::Slot)) + offset, type);
    arguments += fmt::format(", {} {}", type, name);
    // Inputs may overlap each other, which `noalias` allows of memory that is only read.
    parameters += fmt::format(", {} {}", pointer ? "ptr noalias" : type, name);
    return name;
  }

  void add(std::size_t slot, const Type& type, bool returned) {
    row_types += ", ptr, ptr";
    if (returned && type.rank > 0) {
      row_arguments += ", ptr null, ptr null";
      return;
    }
    const auto data = pass(slot, "data", offsetof(abi::Slot, data), true);
    std::string step = std::to_string(type.element.size_bytes);
    std::string extents = "null";
    if (type.rank > 0) {
      step = pass(slot, "step", offsetof(abi::Slot, step_bytes), false);
      extents = pass(slot, "extents", offsetof(abi::Slot, extents), true);
    }
    addresses += fmt::format(
        "{0}.offset = mul nsw i64 %row, {1}\n"
        "{0}.row = getelementptr inbounds i8, ptr {0}, i64 {0}.offset\n",
        data, step);
    row_arguments += fmt::format(", ptr {}.row, ptr {}", data, extents);
  }
};

/// The loop is a function of its own, because only parameters can be marked `noalias`.
std::string loop_code(const Signature& signature) {
  LoopParts parts;
  std::size_t slot = 0;
  for (const auto& parameter : signature.parameters) parts.add(slot++, parameter.type, false);
  for (const auto& type : signature.returned) parts.add(slot++, type, true);
  return fmt::format(R"(
declare i32 @{row}(ptr{row_types})

define internal i32 @kernel_rows(ptr %call, i64 %rows{parameters}) noinline {{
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

define i32 @{entry}(ptr %call) {{
  %slots.place = getelementptr i8, ptr %call, i64 {slots_offset}
  %slots = load ptr, ptr %slots.place
  %rows.place = getelementptr i8, ptr %call, i64 {rows_offset}
  %rows = load i64, ptr %rows.place
  {reads}
  %status = call i32 @kernel_rows(ptr %call, i64 %rows{arguments})
  ret i32 %status
}}
)",
                     arg("row", row_symbol), arg("entry", abi::entry_symbol),
                     arg("slots_offset", offsetof(abi::Call, slots)),
                     arg("rows_offset", offsetof(abi::Call, rows)), arg("reads", parts.reads),
                     arg("arguments", parts.arguments), arg("parameters", parts.parameters),
                     arg("addresses", parts.addresses), arg("row_arguments", parts.row_arguments),
                     arg("row_types", parts.row_types));
}

void link_code(llvm::Module& module, const std::string& text, llvm::Linker::Flags flags) {
  llvm::SMDiagnostic diagnostic;
  const auto layout = fmt::format("target datalayout = \"{}\"\n", module.getDataLayoutStr());
  auto added = llvm::parseAssemblyString(layout + text, diagnostic, module.getContext());
  if (!added) throw CompileError("can't make the kernel's entry: " + diagnostic.getMessage().str());
  added->setTargetTriple(module.getTargetTriple());
  for (llvm::Function& function : *added) {
    if (function.isDeclaration()) continue;
    function.setUWTableKind(llvm::UWTableKind::Default);
    // As Clang marks its functions; without it, a CPU's preferred vector width is ignored.
    function.addFnAttr("min-legal-vector-width", "0");
    function.addFnAttr("no-trapping-math", "true");
  }
  if (llvm::Linker::linkModules(module, std::move(added), flags)) {
    throw CompileError("the kernel defines a symbol that its entry needs for itself");
  }
}

void add_signature(llvm::Module& module, const Signature& signature) {
  Buffer packed;
  pack_signature(packed, signature);
  Buffer counted;
  counted.put<std::uint64_t>(packed.size());
  counted.append(packed.span());
  auto* content =
      llvm::ConstantDataArray::getString(module.getContext(), text_of(counted.span()), false);
  auto* variable = module.getOrInsertGlobal(abi::signature_symbol, content->getType());
  variable->setInitializer(content);
  variable->setConstant(true);
  variable->setAlignment(llvm::Align(alignof(std::uint64_t)));
}

}  // namespace

bool is_supplied_by_back_end(std::string_view symbol) {
  return std::ranges::find(supplied, symbol) != supplied.end();
}

void add_entry_code(llvm::Module& module, const Signature& signature) {
  llvm::Function* row = module.getFunction(row_symbol);
  const std::size_t slots = signature.parameters.size() + signature.returned.size();
  if (row == nullptr || row->isDeclaration() || row->arg_size() != 1 + (2 * slots)) {
    throw CompileError("the definition's code doesn't fit its signature");
  }
  row->removeFnAttr(llvm::Attribute::OptimizeNone);
  row->removeFnAttr(llvm::Attribute::NoInline);
  row->addFnAttr(llvm::Attribute::AlwaysInline);

  link_code(module, loop_code(signature), llvm::Linker::None);
  link_code(module, support_code(), llvm::Linker::LinkOnlyNeeded);
  add_signature(module, signature);
  row->setLinkage(llvm::GlobalValue::InternalLinkage);
  for (const char* name : supplied) {
    llvm::GlobalValue* value = module.getNamedValue(name);
    if (value != nullptr) value->setLinkage(llvm::GlobalValue::InternalLinkage);
  }
}

}  // namespace kernelcast::compiler
