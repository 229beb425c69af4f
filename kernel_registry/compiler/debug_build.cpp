#include "kernel_registry/compiler/debug_build.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <set>
#include <vector>

#include <fmt/core.h>
#include <llvm/DebugInfo/DWARF/DWARFContext.h>
#include <llvm/DebugInfo/DWARF/DWARFDebugLine.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Object/ObjectFile.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <kernelcast/error.hpp>

#include "kernel_registry/compiler/kernel_action.hpp"
#include "kernel_registry/conda_prefix.hpp"
#include "kernel_registry/line_table.hpp"

namespace kernelcast::compiler {
namespace {

/// DWARF doesn't say which headers were the system's, so their paths must.
constexpr auto system_folders = std::to_array<std::string_view>(
    {"/usr/include/", "/usr/local/include/", "/usr/lib/", "/usr/lib64/", "/rustc/"});
constexpr auto system_parts = std::to_array<std::string_view>(
    {"/include/c++/", "/lib/clang/", "/sysroot/usr/include/", "/<embedded>/"});

void keep_calls_apart(llvm::Function& function) {
  function.addFnAttr("disable-tail-calls", "true");
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    auto* const call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    if (call == nullptr) continue;
    // Two calls of abort that became one would have no line.
    call->setCannotMerge();
    // A call that never returns shares its line with the instruction that ends its block.
    if (!call->getDebugLoc() && call->doesNotReturn()) {
      call->setDebugLoc(call->getParent()->getTerminator()->getDebugLoc());
    }
    // Code that is inlined into a function without lines loses its own.
    const llvm::Function* const callee = call->getCalledFunction();
    if (function.getSubprogram() == nullptr && callee != nullptr &&
        callee->getSubprogram() != nullptr) {
      call->setIsNoInline();
    }
  }
}

void call_hook_first(llvm::Function& function, llvm::GlobalVariable& hook) {
  const auto start = function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca();
  llvm::IRBuilder<> builder(&function.getEntryBlock(), start);
  llvm::Value* const target = builder.CreateLoad(builder.getPtrTy(), &hook);
  builder.SetInsertPoint(
      llvm::SplitBlockAndInsertIfThen(builder.CreateIsNotNull(target), start, false));
  builder.CreateCall(llvm::FunctionType::get(builder.getVoidTy(), false), target)
      ->setDoesNotThrow();
}

bool is_users(const llvm::DILineInfo& frame, std::string_view file) {
  const auto is_start = [&](std::string_view folder) { return file.starts_with(folder); };
  const auto is_part = [&](std::string_view part) { return file.find(part) != file.npos; };
  const std::string conda = conda_folder("include/");
  return frame.FileName != llvm::DILineInfo::BadString && (conda.empty() || !is_start(conda)) &&
         !file.ends_with(wrapper_file) && !frame.FunctionName.starts_with("__kernelcast") &&
         std::ranges::none_of(system_folders, is_start) &&
         std::ranges::none_of(system_parts, is_part);
}

/// The innermost place in the user's source among the frames inlined at `address`, or nothing.
std::string site_at(llvm::DWARFContext& dwarf, llvm::object::SectionedAddress address) {
  using Wanted = llvm::DILineInfoSpecifier;
  const llvm::DIInliningInfo frames = dwarf.getInliningInfoForAddress(
      address, {Wanted::FileLineInfoKind::RelativeFilePath, Wanted::FunctionNameKind::ShortName});
  std::string without_line;
  for (unsigned index = 0; index < frames.getNumberOfFrames(); ++index) {
    const llvm::DILineInfo& frame = frames.getFrame(index);
    const std::string file = std::filesystem::path(frame.FileName).lexically_normal();
    if (!is_users(frame, file)) continue;
    // The optimiser leaves line 0 on code that it made of several lines.
    if (frame.Line != 0) return fmt::format("{}:{}", file, frame.Line);
    without_line = file;
  }
  return without_line;
}

/// The addresses at which the place in the source may change.
std::set<llvm::object::SectionedAddress> boundaries_in(llvm::DWARFContext& dwarf) {
  std::set<llvm::object::SectionedAddress> addresses;
  for (const auto& unit : dwarf.compile_units()) {
    if (const auto* lines = dwarf.getLineTableForUnit(unit.get())) {
      for (const auto& row : lines->Rows) addresses.insert({row.Address.Address});
    }
    // One line that is inlined twice in a row is a single row.
    for (const llvm::DWARFDebugInfoEntry& entry : unit->dies()) {
      if (entry.getTag() != llvm::dwarf::DW_TAG_inlined_subroutine) continue;
      auto ranges = llvm::expectedToOptional(llvm::DWARFDie(unit.get(), &entry).getAddressRanges());
      for (const auto& range : ranges.value_or(llvm::DWARFAddressRangesVector())) {
        addresses.insert({range.LowPC});
        addresses.insert({range.HighPC});
      }
    }
  }
  return addresses;
}

}  // namespace

void prepare_for_crashes(llvm::Module& module) {
  auto* const pointer = llvm::PointerType::getUnqual(module.getContext());
  llvm::GlobalVariable* const hook = module.getOrInsertGlobal(thread_hook_symbol, pointer);
  hook->setInitializer(llvm::ConstantPointerNull::get(pointer));
  for (llvm::Function& function : module) {
    if (function.isDeclaration() || function.hasFnAttribute(llvm::Attribute::Naked)) continue;
    function.setUWTableKind(llvm::UWTableKind::Async);
    keep_calls_apart(function);
    // No thread can come into the kernel by any other function.
    if (!function.hasLocalLinkage() || function.hasAddressTaken()) call_hook_first(function, *hook);
  }
}

Bytes with_line_table(const Bytes& shared_object) {
  Buffer result(shared_object.span());
  std::vector<LineSpan> spans;
  std::string texts;
  {
    auto object = llvm::object::ObjectFile::createObjectFile({text_of(result.span()), "kernel"});
    if (!object) {
      throw CompileError("can't read the linked kernel: " + llvm::toString(object.takeError()));
    }
    const auto dwarf = llvm::DWARFContext::create(**object);
    std::map<std::string, std::uint32_t> offsets;
    for (const auto address : boundaries_in(*dwarf)) {
      const auto [text, is_new] = offsets.emplace(site_at(*dwarf, address), texts.size());
      if (is_new) texts += text->first + '\0';
      if (!spans.empty() && spans.back().text_offset == text->second) continue;
      spans.push_back({static_cast<std::uint32_t>(address.Address), text->second});
    }
  }
  const LineTableHeader header{LineTableHeader::expected, static_cast<std::uint32_t>(spans.size()),
                               static_cast<std::uint32_t>(texts.size())};
  // LLD writes the section headers last.
  result.append(std::as_bytes(std::span(&header, 1)));
  result.append(std::as_bytes(std::span(spans)));
  result.append(bytes_of(texts));
  return Bytes(std::move(result));
}

}  // namespace kernelcast::compiler
