// The library's side of the functions that the public templates call.
#include <boost/container/small_vector.hpp>
#include <fmt/core.h>

#include <kernelcast/detail/bridge.hpp>

#include "client/completions.hpp"
#include "client/declared_call.hpp"
#include "client/session.hpp"
#include "client/value_ref.hpp"
#include "support/huge_pages.hpp"

namespace kernelcast::detail {
namespace {

[[noreturn]] void throw_row_failure(std::int64_t row, const Failure& failure) {
  throw_failure(in_row(row, failure), row);
}

}  // namespace

KernelHandle define(Session& session, const Source& source, const KernelOptions& options,
                    const DeclaredCall& call) {
  Definition definition = session.registry().definer().define(source, options);
  check_declared_call(definition, call);
  return session.registry().add(std::move(definition));
}

KernelHandle find_kernel(Session& session, const std::string& reference, const DeclaredCall& call) {
  KernelHandle kernel = session.registry().find(reference);
  check_declared_call(kernel->definition(), call);
  return kernel;
}

void publish(Session& session, const RemoteKernel& kernel, const std::string& name) {
  session.registry().publish(kernel.definition(), name);
}

std::string kernel_id(const RemoteKernel& kernel) { return kernel.definition().id.hex(); }

const std::string& kernel_name(const RemoteKernel& kernel) { return kernel.definition().name; }

void throw_out_of_range(const RemoteKernel& kernel, std::size_t input, const std::string& value) {
  const Port& port = kernel.inputs()[input];
  throw ArgumentError(fmt::format("{}: argument {} is {}, which doesn't fit the kernel's {}",
                                  kernel_name(kernel), port.name, value, describe(port.type)));
}

void throw_wrong_length(std::size_t declared, std::size_t length) {
  throw ArgumentError(fmt::format("a result is declared as a std::array of {}, but has {} elements",
                                  declared, length));
}

TaskOptions merge(const TaskOptions& base, const TaskOptions& changes) {
  const auto pick = [&](auto member) { return changes.*member ? changes.*member : base.*member; };
  return {pick(&TaskOptions::timeout), pick(&TaskOptions::retries), pick(&TaskOptions::priority),
          pick(&TaskOptions::threads), pick(&TaskOptions::memoize)};
}

std::shared_ptr<Job> submit(Session& session, const KernelHandle& kernel,
                            const TaskOptions& options, std::span<const ValueRef> arguments) {
  boost::container::small_vector<ValueView, 16> views;
  for (const ValueRef& argument : arguments) views.push_back(view_of(argument));
  return session.submit(kernel, {views.data(), views.size()}, options);
}

bool is_done(const Job& job) { return job.done(); }

void wait(const Job& job) { job.wait(); }

bool wait_for(const Job& job, std::chrono::duration<double> limit) {
  return job.wait(limit_of(limit));
}

bool cancel(Job& job) { return job.cancel(); }

std::shared_ptr<Completions> make_completions() { return std::make_shared<Completions>(); }

void watch(const Job& job, const std::shared_ptr<Completions>& completions, std::size_t index) {
  job.watch(completions, index);
}

std::size_t next_completed(Completions& completions) {
  return completions.take(std::nullopt).value_or(0);
}

void prefer_huge_pages(void* data, std::size_t size_bytes) {
  if (size_bytes >= large_block_bytes) advise_huge_pages(data, size_bytes);
}

Timing timing_of(const Job& job) { return job.timing(); }

std::string output_of(const Job& job) { return job.output(); }

void check(const Job& job) {
  if (const auto failure = job.failure()) throw_failure(*failure);
  if (!job.is_map()) return;
  const auto& failures = job.rows().failures;
  if (!failures.empty()) throw_row_failure(failures.begin()->first, failures.begin()->second);
}

std::map<std::int64_t, std::exception_ptr> row_errors(const Job& job) {
  std::map<std::int64_t, std::exception_ptr> errors;
  if (!job.is_map()) return errors;
  for (const auto& [row, failure] : job.rows().failures) {
    try {
      throw_row_failure(row, failure);
    } catch (const Error&) {
      errors.emplace(row, std::current_exception());
    }
  }
  return errors;
}

void read_task(const Job& job, std::span<ValueRef> results) {
  ByteReader reader(job.payload());
  for (std::size_t index = 0; index < results.size(); ++index) {
    const ValueView value = unpack_value(reader, job.kernel().results()[index].type);
    results[index] = {value.data, value.extents};
  }
}

std::size_t row_count(const Job& job) {
  return static_cast<std::size_t>(job.rows().columns.front().rows());
}

bool read_row(const Job& job, std::size_t row, std::span<ValueRef> results) {
  const MapResults& rows = job.rows();
  for (std::size_t index = 0; index < results.size(); ++index) {
    const ValueView value = rows.columns[index].row(static_cast<std::int64_t>(row));
    results[index] = {value.data, value.extents};
  }
  return !rows.failures.contains(static_cast<std::int64_t>(row));
}

}  // namespace kernelcast::detail
