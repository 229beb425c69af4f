// How a Session checks and packs the arguments of tasks, maps and puts, and starts them.
#include <algorithm>
#include <limits>

#include <boost/container/small_vector.hpp>
#include <fmt/format.h>

#include "client/links.hpp"
#include "client/session.hpp"
#include "kernel_registry/broadcasting.hpp"
#include "store/call_description.hpp"
#include "wire/limits.hpp"

namespace kernelcast::detail {
namespace {

/// One for each argument, of which most kernels have few.
template <class T>
using Few = boost::container::small_vector<T, 8>;

template <class T>
std::span<const T> all(const Few<T>& items) {
  return {items.data(), items.size()};
}

wire::RunOptions run_options(const RemoteKernel& kernel, const TaskOptions& options) {
  constexpr int most_retries = std::numeric_limits<std::uint16_t>::max();
  const std::string& name = kernel.definition().name;
  if (options.timeout && !(options.timeout->count() > 0)) {
    throw ArgumentError(fmt::format("{}: timeout is {} s, but must be more than 0", name,
                                    options.timeout->count()));
  }
  const int retries = options.retries.value_or(0);
  if (retries < 0 || retries > most_retries) {
    throw ArgumentError(
        fmt::format("{}: retries is {}, but must be from 0 to {}", name, retries, most_retries));
  }
  const int threads = options.threads.value_or(1);
  if (threads < 1 || std::cmp_greater(threads, wire::max_worker_slots)) {
    throw ArgumentError(fmt::format("{}: threads is {}, but must be from 1 to {}", name, threads,
                                    wire::max_worker_slots));
  }
  // Beyond any run, and small enough for the integer that msgpack makes of a whole number.
  constexpr double forever_s = 1e12;
  return {options.timeout ? std::min(options.timeout->count(), forever_s) : 0,
          static_cast<std::uint16_t>(retries), options.priority.value_or(0),
          static_cast<std::uint32_t>(threads)};
}

void check_broadcast(const RemoteKernel& kernel, std::span<const ValueView> arguments,
                     std::span<const std::uint8_t> leading) {
  try {
    broadcast_shape(kernel.inputs(), kernel.results(), arguments, leading);
  } catch (const ArgumentError& error) {
    throw ArgumentError(fmt::format("{}: {}", kernel.definition().name, error.what()));
  } catch (const LimitError& error) {
    throw LimitError(fmt::format("{}: {}", kernel.definition().name, error.what()));
  }
  std::vector<ValueView> one_call;
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    if (leading[index] > 0 && kernel.extents_depend_on_value(index)) return;
    one_call.push_back({arguments[index].data, arguments[index].extents + leading[index]});
  }
  kernel.check_extents(one_call);
}

/// Checks one call, or a map's first row, if all that the check reads is known by now.
void check_known(const RemoteKernel& kernel, std::span<const std::optional<ValueView>> known,
                 std::span<const std::uint8_t> leading) {
  std::vector<ValueView> values;
  for (std::size_t index = 0; index < known.size(); ++index) {
    const auto& value = known[index];
    const bool is_single =
        kernel.inputs()[index].type.rank == 0 && (leading.empty() || leading[index] == 0);
    if (!value && !is_single) return;
    values.push_back(value.value_or(ValueView()));
    if (values.back().data == nullptr && kernel.extents_depend_on_value(index)) return;
  }
  leading.empty() ? kernel.check_extents(values) : check_broadcast(kernel, values, leading);
}

/// What is the same in every row, so that what would fail in each is refused at once.
std::optional<ValueView> common_part(const Column& column) {
  if (column.layout() == Layout::list || column.rows() == 0) return std::nullopt;
  const ValueView first = column.row(0);
  return ValueView{column.layout() == Layout::whole ? first.data : nullptr, first.extents};
}

std::size_t size_bytes_of(const Port& input, ValueView value, std::size_t leading) {
  if (leading == 0) return kernelcast::size_bytes_of(input.type, value.extents);
  return kernelcast::size_bytes_of(with_leading_axes(input.type, leading), value.extents);
}

std::size_t loop_rank_of(std::span<const std::uint8_t> leading) {
  return leading.empty() ? 0 : std::ranges::max(leading);
}

/// Gives a LimitError the kernel's name.
template <class Action>
void for_kernel(const RemoteKernel& kernel, Action action) {
  try {
    action();
  } catch (const LimitError& error) {
    throw_failure(kernel.labelled({FailureKind::limit, error.what()}));
  }
}

}  // namespace

std::shared_ptr<Job> Session::submit(const std::shared_ptr<const RemoteKernel>& kernel,
                                     std::span<const ValueView> arguments,
                                     const TaskOptions& options,
                                     std::span<const std::uint8_t> leading, Time began) {
  kernel->check_callable(arguments.size());
  leading.empty() ? kernel->check_extents(arguments) : check_broadcast(*kernel, arguments, leading);
  const std::vector<Port>& inputs = kernel->inputs();
  auto job = std::make_shared<Job>(own(kernel), loop_rank_of(leading));
  for_kernel(*kernel, [&] {
    Call call{run_options(*kernel, options)};
    std::size_t about_bytes = 0;
    for (std::size_t index = 0; index < arguments.size(); ++index) {
      about_bytes +=
          size_bytes_of(inputs[index], arguments[index], leading.empty() ? 0 : leading[index]);
    }
    // Packed before the lock is taken, so that a large copy holds up no other thread.
    call.arguments =
        pack_by_size(carrier(), about_bytes, wire::large_value_bytes, [&](ByteSink& sink) {
          if (job->loop_rank() > 0) return pack_broadcast(sink, inputs, arguments, leading);
          for (std::size_t index = 0; index < arguments.size(); ++index) {
            pack_value(sink, 0, inputs[index].type, arguments[index]);
          }
        });
    if (options.memoize.value_or(false)) {
      std::vector<LinkedArgument> described;
      described.reserve(arguments.size());
      for (std::size_t index = 0; index < arguments.size(); ++index) {
        described.push_back({arguments[index], leading.empty() ? std::uint8_t{0} : leading[index]});
      }
      call.description = store::describe_call(inputs, described);
    }
    registry_->engine().submit(job->ticket_, call, began);
  });
  return job;
}

std::shared_ptr<Job> Session::submit_linked(const std::shared_ptr<const RemoteKernel>& kernel,
                                            std::span<const Operand> arguments,
                                            const TaskOptions& options, bool broadcasts,
                                            Time began) {
  kernel->check_callable(arguments.size());
  const std::vector<Port>& inputs = kernel->inputs();
  Links links(*this, *kernel);
  Few<LinkedArgument> linked;
  Few<std::optional<ValueView>> known;
  Few<ValueView> values;
  Few<std::uint8_t> leading;
  std::size_t about_bytes = 0;
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    const auto& [value, axes] = arguments[index];
    const auto* given = std::get_if<ValueView>(&value);
    const auto [argument, seen] = given != nullptr
                                      ? Links::Resolved{{*given, axes}, *given}
                                      : links.resolve(index, std::get<ResultOf>(value), broadcasts);
    linked.push_back(argument);
    known.push_back(seen);
    leading.push_back(argument.leading);
    if (const auto* view = std::get_if<ValueView>(&argument.value)) {
      values.push_back(*view);
      about_bytes += size_bytes_of(inputs[index], *view, argument.leading);
    }
  }
  const std::size_t loop_rank = loop_rank_of(all(leading));
  if (loop_rank == 0) leading.clear();
  if (values.size() == arguments.size()) {
    return submit(kernel, all(values), options, all(leading), began);
  }

  check_known(*kernel, all(known), all(leading));
  Call call{.options = run_options(*kernel, options), .needs = links.needs()};
  auto job = std::make_shared<Job>(own(kernel), loop_rank);
  if (links.cause()) return failed(std::move(job), *links.cause());
  for_kernel(*kernel, [&] {
    call.arguments =
        pack_by_size(carrier(), about_bytes, wire::large_value_bytes,
                     [&](ByteSink& sink) { pack_linked(sink, inputs, all(linked), 0); });
    if (options.memoize.value_or(false))
      call.description = store::describe_call(inputs, all(linked));
    registry_->engine().submit(job->ticket_, call, began);
  });
  return job;
}

std::shared_ptr<Job> Session::map(const std::shared_ptr<const RemoteKernel>& kernel,
                                  std::vector<Column> arguments, std::int64_t rows,
                                  const TaskOptions& options, Time began) {
  return map_linked(kernel,
                    {std::move_iterator(arguments.begin()), std::move_iterator(arguments.end())},
                    rows, options, began);
}

std::shared_ptr<Job> Session::map_linked(const std::shared_ptr<const RemoteKernel>& kernel,
                                         std::vector<MapOperand> arguments, std::int64_t rows,
                                         const TaskOptions& options, Time began,
                                         bool as_one_piece) {
  kernel->check_callable(arguments.size());
  const wire::RunOptions run = run_options(*kernel, options);
  Links links(*this, *kernel);
  std::vector<MapPlan::Argument> planned;
  planned.reserve(arguments.size());
  std::vector<std::optional<ValueView>> known;
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    const Port& input = kernel->inputs()[index];
    share_if_large(arguments[index]);
    if (auto* column = std::get_if<Column>(&arguments[index])) {
      if (column->layout() != Layout::whole && column->rows() != rows) {
        throw ArgumentError(fmt::format("{}: column {} has {} rows, but an earlier one has {}",
                                        kernel->definition().name, input.name, column->rows(),
                                        rows));
      }
      known.push_back(common_part(std::get<Column>(planned.emplace_back(std::move(*column)))));
      continue;
    }
    const auto [argument, seen] = links.resolve(index, std::get<ResultOf>(arguments[index]), false);
    known.push_back(seen);
    if (const auto* link = std::get_if<Link>(&argument.value)) {
      planned.emplace_back(std::vector(link->members.begin(), link->members.end()));
    } else {
      planned.emplace_back(Column::whole(input.type, std::get<ValueView>(argument.value)));
    }
  }
  if (rows > 0) check_known(*kernel, known, {});

  auto job = std::make_shared<Job>(own(kernel), 0);
  job->extra_ = std::make_unique<Job::Extra>();
  auto cutting = as_one_piece ? MapPlan::Cutting::one_piece : MapPlan::Cutting::measured;
  if (options.memoize.value_or(false)) cutting = MapPlan::Cutting::memoized_calls;
  job->ticket_.map = std::make_shared<Ticket::Map>(
      MapPlan(std::move(planned), rows, kernel->result_types(), cutting), run, links.needs());
  if (links.cause()) return failed(std::move(job), *links.cause());
  registry_->engine().start_map(job->ticket_, began);
  return job;
}

void Session::share_if_large(MapOperand& argument) {
  const auto* column = std::get_if<Column>(&argument);
  if (column == nullptr || column->layout() != Layout::whole) return;
  if (column->slice(0, 1).data.size() < wire::large_value_bytes) return;
  argument = ResultOf{put(column->type(), column->row(0))};
}

std::shared_ptr<Job> Session::put(const Type& type, ValueView value) {
  return put_packed({type}, std::vector(value.extents, value.extents + type.rank),
                    pack_one(carrier(), type, value));
}

std::shared_ptr<Job> Session::put_packed(std::vector<Type> types,
                                         std::optional<std::vector<std::int64_t>> extents,
                                         Packed packed) {
  auto job = std::make_shared<Job>(registry_, std::move(types), std::move(extents));
  registry_->engine().put(job->ticket_, std::move(packed));
  return job;
}

std::shared_ptr<Job> Session::failed(std::shared_ptr<Job> job, const Failure& cause) {
  registry_->engine().tell([&](Core& core) { core.inherit(job->ticket_, cause); });
  return job;
}

}  // namespace kernelcast::detail
