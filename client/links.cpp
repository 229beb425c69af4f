#include "client/links.hpp"

#include <fmt/core.h>

#include "kernel_registry/link_conversion.hpp"

namespace kernelcast::detail {
namespace {

/// A put of at most this size costs less to repeat than to name.
constexpr std::size_t repeated_put_bytes = 32;

Stacking stacking_for(const Port& input, const ResultOf& result) {
  const Type& row = result.job->result_types()[result.member];
  return {result.member, row.is_opaque() || (row.rank > 0 && input.type.is_list())};
}

}  // namespace

/// The types of the sequence that holds the value, up to its own.
std::vector<Type> Links::types_of(const Port& input, const ResultOf& result) const {
  const std::span<const Type> all = result.job->result_types();
  if (result.member >= all.size()) {
    throw ArgumentError(fmt::format("argument {} is {}", input.name,
                                    all.empty() ? "the future of a kernel that returns nothing"
                                                : "a member that its future doesn't have"));
  }
  if (!result.job->is_map()) return {all.begin(), all.begin() + result.member + 1};
  if (all[result.member].is_list()) {
    throw ArgumentError(fmt::format(
        "argument {} is a map whose rows are lists, and there are no lists of lists", input.name));
  }
  return {stacked_type(all[result.member], stacking_for(input, result).as_list)};
}

Links::Resolved Links::resolve(std::size_t input, const ResultOf& result, bool broadcasts) {
  const Port& port = kernel_->inputs()[input];
  Resolved resolved;
  try {
    Type& type = types_.emplace_back(types_of(port, result)).back();
    if (result.same_element && type.element.size_bytes == port.type.element.size_bytes) {
      const std::uint32_t packed_alignment = type.element.alignment;
      type.element = port.type.element;
      type.element.alignment = packed_alignment;
    }
    resolved.argument.leading = check_link(port, type, broadcasts);
    if (&result.job->registry() != &session_->registry() && !result.job->done()) {
      throw ArgumentError(fmt::format(
          "argument {} is an unfinished future of another client; wait for it first", port.name));
    }
  } catch (const ArgumentError& error) {
    throw ArgumentError(fmt::format("{}: {}", kernel_->definition().name, error.what()));
  }
  const std::vector<Type>& types = types_.back();
  const auto member = static_cast<std::uint32_t>(types.size() - 1);
  resolved.argument.value = Link{types, member};

  const Stacking stacking = stacking_for(port, result);
  const std::shared_ptr<Job> job = reachable(result.job, stacking);
  if (!job) return resolved;
  jobs_.push_back(job);
  const Ticket& ticket = job->ticket_;
  if (job->done() && !job->is_map() && !ticket.failure && !ticket.stored) {
    const ValueView value = job->member(member);
    const Element& element = types.back().element;
    const bool as_it_is =
        element.kind == port.type.element.kind && field_plan(element, port.type.element).empty();
    resolved.known = {as_it_is ? value.data : nullptr, value.extents};
    if (as_it_is && (!job->is_put() || ticket.payload().size() <= repeated_put_bytes)) {
      resolved.argument.value = value;
      return resolved;
    }
  } else if (job->is_put() && job->extra_->extents) {
    resolved.known = {nullptr, job->extra_->extents->data()};
  }
  needs_.push_back({&job->ticket_, static_cast<std::uint32_t>(input), stacking});
  return resolved;
}

/// Null if it has failed.
std::shared_ptr<Job> Links::reachable(const std::shared_ptr<Job>& job, Stacking stacking) {
  if (cause_) return nullptr;
  if (!job->done()) return job;
  cause_ = job->ticket_.cause();
  if (cause_) return nullptr;
  if (job->is_map()) return stacked(*job, stacking);
  if (&job->registry() == &session_->registry()) return job;
  job->fetch();
  cause_ = job->failure();
  if (cause_) return nullptr;
  const ByteSpan payload = job->payload();
  const auto copy = [&](ByteSink& sink) { sink.append(payload); };
  const std::span<const Type> types = job->result_types();
  return session_->put_packed(
      {types.begin(), types.end()}, std::nullopt,
      pack_by_size(session_->carrier(), payload.size(), wire::large_value_bytes, copy));
}

std::shared_ptr<Job> Links::stacked(Job& map, Stacking stacking) {
  const bool own = &map.registry() == &session_->registry();
  Job::Extra& extra = *map.extra_;
  if (own) {
    const std::scoped_lock lock(extra.mutex);
    for (const auto& [made_as, put] : extra.stacks) {
      if (made_as == stacking) return put;
    }
  }
  Packed packed;
  try {
    packed = pack_stacked(session_->carrier(), map.rows(), stacking);
  } catch (const ArgumentError& error) {
    cause_ = map.kernel().labelled({FailureKind::argument, error.what()});
    return nullptr;
  }
  // Not under the lock, since this may wait.
  auto put =
      session_->put_packed({stacked_type(map.result_types()[stacking.member], stacking.as_list)},
                           std::nullopt, std::move(packed));
  const std::scoped_lock lock(extra.mutex);
  if (own) extra.stacks.emplace_back(stacking, put);
  return put;
}

}  // namespace kernelcast::detail
