// The library's side of `put`, of futures as arguments, and of their members.
#include <algorithm>

#include <fmt/core.h>

#include "client/declared_call.hpp"
#include "client/map_builder.hpp"

namespace kernelcast::detail {
namespace {

/// A struct gets no fields: it is passed only where the compiler has seen that it is the input's.
Type type_of(const DeclaredType& declared, std::size_t alignment) {
  if (!declared.items.empty()) return Type::list_of(type_of(declared.items.front(), alignment));
  const auto rank = static_cast<std::uint32_t>(declared.rank);
  if (declared.element.family == Family::record) {
    return {{Kind::record, static_cast<std::uint32_t>(declared.element.size_bytes),
             static_cast<std::uint32_t>(alignment)},
            rank};
  }
  for (std::uint8_t kind = 0; kind < static_cast<std::uint8_t>(Kind::record); ++kind) {
    Type type = Type::of(static_cast<Kind>(kind), rank);
    if (matches(declared, type)) return type;
  }
  throw ArgumentError(fmt::format("put: no kernel takes a value of {}", describe(declared)));
}

}  // namespace

std::shared_ptr<Job> put(Session& session, const DeclaredType& type, std::size_t alignment,
                         ValueRef value) {
  if (alignment > ByteSink::alignment) {
    throw ArgumentError(fmt::format("put: the struct is aligned to {} bytes, but the most is {}",
                                    alignment, ByteSink::alignment));
  }
  return session.put(type_of(type, alignment), view_of(value));
}

std::shared_ptr<Job> submit_linked(Session& session, const KernelHandle& kernel,
                                   const TaskOptions& options,
                                   std::span<const OperandRef> arguments) {
  std::vector<Operand> operands;
  operands.reserve(arguments.size());
  for (const auto& [value, link] : arguments) {
    operands.push_back(link.job != nullptr ? Operand{result_of(link)} : Operand{view_of(value)});
  }
  return session.submit_linked(kernel, operands, options, false);
}

ValueRef read_member(const Job& job, std::size_t member) {
  const ValueView value = job.member(member);
  return {value.data, value.extents};
}

const void* locate_member(const Job& job, std::size_t member, std::span<std::size_t> shape) {
  if (job.is_map()) {
    const Column& column = job.rows().columns[member];
    shape[0] = static_cast<std::size_t>(column.rows());
    return column.slice(0, column.rows()).data.data();
  }
  const ValueView value = job.member(member);
  std::copy_n(value.extents, shape.size(), shape.begin());
  return value.data;
}

}  // namespace kernelcast::detail
