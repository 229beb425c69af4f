#include "client/job.hpp"

#include <limits>

#include <fmt/core.h>

#include "client/completions.hpp"
#include "client/registry.hpp"
#include "wire/limits.hpp"

namespace kernelcast::detail {
namespace {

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

}  // namespace

Job::Job(std::shared_ptr<const RemoteKernel> kernel, const TaskOptions& options, ByteSpan arguments,
         bool broadcasts, Time began)
    : kernel_(std::move(kernel)), ticket_{.kernel = kernel_.get(), .broadcasts = broadcasts} {
  try {
    kernel_->registry().engine().submit(ticket_, run_options(*kernel_, options), arguments, began);
  } catch (const LimitError& error) {
    throw_failure(kernel_->labelled({FailureKind::limit, error.what()}));
  }
}

Job::Job(std::shared_ptr<const RemoteKernel> kernel, const TaskOptions& options, MapPlan plan,
         Time began)
    : kernel_(std::move(kernel)), ticket_{.kernel = kernel_.get()} {
  ticket_.map = std::make_shared<Ticket::Map>(std::move(plan), run_options(*kernel_, options));
  kernel_->registry().engine().start_map(ticket_, began);
}

bool Job::wait(std::optional<std::chrono::nanoseconds> limit) const {
  return done() || kernel_->registry().engine().wait(ticket_, limit);
}

bool Job::cancel() { return !done() && kernel_->registry().engine().cancel(ticket_); }

std::int64_t Job::rows_done() const {
  return is_map() ? ticket_.map->rows_done.load(std::memory_order_relaxed) : 0;
}

void Job::watch(const std::shared_ptr<Completions>& completions, std::uint64_t tag) const {
  if (done() || !kernel_->registry().engine().watch(ticket_, {completions, tag})) {
    completions->add(tag);
  }
}

std::optional<Failure> Job::failure() const {
  wait();
  if (!ticket_.failure) return std::nullopt;
  return kernel_->labelled(*ticket_.failure);
}

void Job::wait_for_success() const {
  if (const auto failed = failure()) throw_failure(*failed);
}

ByteSpan Job::payload() const {
  wait_for_success();
  return ticket_.payload();
}

std::vector<Value> Job::values() const {
  ByteReader reader(payload());
  std::vector<Value> values;
  for (const Port& port : kernel_->results()) {
    values.push_back(Value::copy_of(port.type, unpack_value(reader, port.type)));
  }
  return values;
}

const MapResults& Job::rows() const {
  wait_for_success();
  return ticket_.map->plan.results();
}

Timing Job::timing() const {
  wait();
  return {ticket_.submit_s,   ticket_.queued_s, ticket_.compile_s,
          ticket_.transfer_s, ticket_.run_s,    ticket_.worker != nullptr ? *ticket_.worker : ""};
}

std::string Job::output() const {
  wait();
  return ticket_.printed ? ticket_.printed->text() : "";
}

std::shared_ptr<void> Job::result_owner() const {
  wait();
  if (is_map()) return ticket_.map;
  return ticket_.large_payload;
}

Failure in_row(std::int64_t row, Failure failure) {
  failure.message = fmt::format("row {}: {}", row, failure.message);
  return failure;
}

}  // namespace kernelcast::detail
