#include "kernel_registry/compiler/entry_code.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <llvm/AsmParser/Parser.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Module.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Support/SourceMgr.h>

#include "kernel_registry/abi.hpp"
#include "kernel_registry/compiler/ir_functions.hpp"
#include "kernel_registry/compiler/row_function.hpp"
#include "kernel_registry/compiler/row_loops.hpp"
#include "kernel_registry/signature_codec.hpp"

namespace kernelcast::compiler {
namespace {

using fmt::arg;

// `atexit` and `__dso_handle` would come from the C library's static parts, which a worker lacks.
constexpr std::array supplied{emit_symbol,      offer_symbol, copy_symbol, release_symbol,
                              assertion_symbol, raise_symbol, "atexit",    "__dso_handle"};

std::string support_code() {
  return fmt::format(R"(
@{hook} = global ptr null
@{raise_hook} = global ptr null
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

define zeroext i1 @{offer}(ptr %call, ptr %block) {{
  %place = getelementptr i8, ptr %call, i64 {offer_offset}
  %offer = load ptr, ptr %place
  %taken = call zeroext i1 %offer(ptr %call, ptr %block)
  ret i1 %taken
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

define void @{raise}(ptr %type, ptr %builtin, ptr %message) cold noinline noreturn {{
  %hook = load ptr, ptr @{raise_hook}
  call void %hook(ptr %type, ptr %builtin, ptr %message)
  call void @abort()
  unreachable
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
                     arg("emit_offset", offsetof(abi::Call, emit)), arg("offer", offer_symbol),
                     arg("offer_offset", offsetof(abi::Call, offer)), arg("copy", copy_symbol),
                     arg("release", release_symbol), arg("assertion", assertion_symbol),
                     arg("raise", raise_symbol), arg("raise_hook", abi::raise_hook_symbol));
}

void link_code(llvm::Module& module, const std::string& text, llvm::Linker::Flags flags) {
  llvm::SMDiagnostic diagnostic;
  const auto layout = fmt::format("target datalayout = \"{}\"\n", module.getDataLayoutStr());
  auto added = llvm::parseAssemblyString(layout + text, diagnostic, module.getContext());
  if (!added) throw CompileError("can't make the kernel's entry: " + diagnostic.getMessage().str());
  added->setTargetTriple(module.getTargetTriple());
  for (llvm::Function& function : *added) {
    if (!function.isDeclaration()) mark_as_clang_does(function);
  }
  if (llvm::Linker::linkModules(module, std::move(added), flags)) {
    throw CompileError("the kernel defines a symbol that its entry needs for itself");
  }
}

/// Binding has compiled the setup's inputs in, so it is given no slots.
void add_setup_entry(llvm::Module& module, const llvm::Function& row) {
  llvm::Function* const setup = module.getFunction(setup_symbol);
  if (setup == nullptr) return;
  if (setup->isDeclaration() || setup->getFunctionType() != row.getFunctionType()) {
    throw CompileError("the definition's setup doesn't fit its signature");
  }
  const std::vector<std::string_view> types(row.arg_size(), "ptr");
  const std::vector<std::string_view> nulls(row.arg_size(), "ptr null");
  link_code(module,
            fmt::format(R"(
declare i32 @{setup}({types})

define i32 @{entry}(ptr %unused) {{
  %status = call i32 @{setup}({nulls})
  ret i32 %status
}}
)",
                        arg("setup", setup_symbol), arg("entry", abi::setup_symbol),
                        arg("types", fmt::join(types, ", ")), arg("nulls", fmt::join(nulls, ", "))),
            llvm::Linker::None);
  setup->setLinkage(llvm::GlobalValue::InternalLinkage);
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
  if (!fits_signature(row, signature)) {
    throw CompileError("the definition's code doesn't fit its signature");
  }
  row->removeFnAttr(llvm::Attribute::OptimizeNone);
  row->removeFnAttr(llvm::Attribute::NoInline);
  row->addFnAttr(llvm::Attribute::AlwaysInline);

  link_code(module, prepare_row_loops(module, signature), llvm::Linker::None);
  add_setup_entry(module, *row);
  link_code(module, support_code(), llvm::Linker::LinkOnlyNeeded);
  add_signature(module, signature);
  row->setLinkage(llvm::GlobalValue::InternalLinkage);
  for (const char* name : supplied) {
    llvm::GlobalValue* value = module.getNamedValue(name);
    if (value != nullptr) value->setLinkage(llvm::GlobalValue::InternalLinkage);
  }
}

}  // namespace kernelcast::compiler
