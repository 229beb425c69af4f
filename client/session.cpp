#include "client/session.hpp"

#include <algorithm>
#include <cstdlib>

#include <fmt/format.h>

#include "client/embedded_cluster.hpp"
#include "kernel_registry/broadcasting.hpp"
#include "kernel_registry/native_cache.hpp"
#include "wire/limits.hpp"

namespace kernelcast::detail {
namespace {

/// Refuses at once what would fail in every row.
void check_common_extents(const RemoteKernel& kernel, const std::vector<Column>& arguments) {
  std::vector<ValueView> first_row;
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    const Column& column = arguments[index];
    if (column.layout() == Layout::list ||
        (column.layout() == Layout::dense && kernel.extents_depend_on_value(index))) {
      return;
    }
    first_row.push_back(column.row(0));
  }
  kernel.check_extents(first_row);
}

void check_broadcast(const RemoteKernel& kernel, std::span<const ValueView> arguments,
                     std::span<const std::uint8_t> leading) {
  try {
    broadcast_shape(kernel.inputs(), kernel.results(), arguments, leading);
  } catch (const ArgumentError& error) {
    throw ArgumentError(fmt::format("{}: {}", kernel.definition().name, error.what()));
  }
  std::vector<ValueView> one_call;
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    if (leading[index] > 0 && kernel.extents_depend_on_value(index)) return;
    one_call.push_back({arguments[index].data, arguments[index].extents + leading[index]});
  }
  kernel.check_extents(one_call);
}

}  // namespace

std::optional<std::filesystem::path> cluster_from_environment() {
  const char* path = std::getenv("KERNELCAST_CLUSTER");
  if (path == nullptr || *path == '\0') return std::nullopt;
  return path;
}

std::unique_ptr<Session> Session::connect(const std::filesystem::path& cluster_file,
                                          Waiter waiter) {
  return std::make_unique<Session>(nullptr, cluster_file, default_cache_dir(), waiter);
}

std::unique_ptr<Session> Session::embedded(const ClusterOptions& options, Waiter waiter) {
  auto cluster = std::make_unique<EmbeddedCluster>(options, waiter);
  const std::filesystem::path file = cluster->cluster_file();
  return std::make_unique<Session>(
      std::move(cluster), file, options.cache_dir.empty() ? default_cache_dir() : options.cache_dir,
      waiter);
}

Session::Session(std::unique_ptr<EmbeddedCluster> cluster,
                 const std::filesystem::path& cluster_file, const std::filesystem::path& cache_dir,
                 Waiter waiter)
    : cluster_(std::move(cluster)),
      registry_(std::make_shared<Registry>(wire::read_cluster_file(cluster_file),
                                           absolute(cache_dir), waiter)) {}

Session::~Session() {
  if (origin_.forked()) std::ignore = cluster_.release();
  close();
}

void Session::close() {
  if (origin_.forked()) return;
  const std::scoped_lock lock(closing_);
  registry_->engine().close();
  registry_->definer().release_compiler();
  cluster_.reset();
}

std::shared_ptr<const RemoteKernel> Session::own(
    const std::shared_ptr<const RemoteKernel>& kernel) {
  return &kernel->registry() == registry_.get() ? kernel : registry_->add(kernel->definition());
}

std::shared_ptr<Job> Session::submit(const std::shared_ptr<const RemoteKernel>& kernel,
                                     std::span<const ValueView> arguments,
                                     const TaskOptions& options,
                                     std::span<const std::uint8_t> leading, Time began) {
  kernel->check_callable(arguments.size());
  // Packed before the lock is taken, so that a large copy holds up no other thread.
  Buffer packed;
  if (leading.empty()) {
    kernel->check_extents(arguments);
    for (std::size_t index = 0; index < arguments.size(); ++index) {
      pack_value(packed, 0, kernel->inputs()[index].type, arguments[index]);
    }
  } else {
    check_broadcast(*kernel, arguments, leading);
    pack_broadcast(packed, kernel->inputs(), arguments, leading);
  }
  return std::make_shared<Job>(own(kernel), options, packed.span(), !leading.empty(), began);
}

std::shared_ptr<Job> Session::map(const std::shared_ptr<const RemoteKernel>& kernel,
                                  std::vector<Column> arguments, std::int64_t rows,
                                  const TaskOptions& options, Time began) {
  kernel->check_callable(arguments.size());
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    if (arguments[index].layout() == Layout::whole || arguments[index].rows() == rows) continue;
    throw ArgumentError(fmt::format("{}: column {} has {} rows, but an earlier one has {}",
                                    kernel->definition().name, kernel->inputs()[index].name,
                                    arguments[index].rows(), rows));
  }
  if (rows > 0) check_common_extents(*kernel, arguments);
  std::vector<Type> result_types;
  for (const Port& port : kernel->results()) result_types.push_back(port.type);
  MapPlan plan(std::move(arguments), rows, result_types);
  if (plan.whole_bytes() > wire::max_task_bytes) {
    throw LimitError(
        fmt::format("{}: the arguments for every row are {} bytes, and one task may have {}",
                    kernel->definition().name, plan.whole_bytes(), wire::max_task_bytes));
  }
  return std::make_shared<Job>(own(kernel), options, std::move(plan), began);
}

Status Session::status() {
  return registry_->engine().ask<wire::StatusReply>(wire::StatusRequest{}).status;
}

wire::Explanation Session::explain(const KernelId& id) {
  return registry_->engine().ask<wire::Explanation>(wire::Explain{.id = id});
}

void Session::stop_cluster() { registry_->engine().stop_cluster(); }

}  // namespace kernelcast::detail
