#include "client/session.hpp"

#include <algorithm>
#include <cstdlib>

#include <fmt/format.h>

#include "client/embedded_cluster.hpp"
#include "client/engine.hpp"
#include "kernel_registry/signature_codec.hpp"
#include "wire/limits.hpp"

namespace kernelcast::detail {
namespace {

std::uint64_t names_checksum(const Signature& signature) {
  return checksum_of(bytes_of(fmt::format("{}", fmt::join(labels_of(signature), "\n"))));
}

template <class Expected>
Expected expect(Core::Reply reply) {
  if (auto* expected = std::get_if<Expected>(&reply)) return std::move(*expected);
  throw ClusterError("the scheduler answered another question");
}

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

}  // namespace

std::optional<std::filesystem::path> cluster_from_environment() {
  const char* path = std::getenv("KERNELCAST_CLUSTER");
  if (path == nullptr || *path == '\0') return std::nullopt;
  return path;
}

std::unique_ptr<Session> Session::connect(const std::filesystem::path& cluster_file) {
  return std::make_unique<Session>(nullptr, cluster_file);
}

std::unique_ptr<Session> Session::embedded(const ClusterOptions& options) {
  auto cluster = std::make_unique<EmbeddedCluster>(options);
  const std::filesystem::path file = cluster->cluster_file();
  return std::make_unique<Session>(std::move(cluster), file);
}

Session::Session(std::unique_ptr<EmbeddedCluster> cluster,
                 const std::filesystem::path& cluster_file)
    : cluster_(std::move(cluster)),
      engine_(std::make_shared<Engine>(wire::read_cluster_file(cluster_file))) {}

Session::~Session() {
  engine_->close();
  if (origin_.forked()) std::ignore = cluster_.release();
}

std::shared_ptr<const RemoteKernel> Session::add(Definition definition) {
  const std::pair key(definition.id, names_checksum(definition.signature));
  std::unique_lock lock(offered_mutex_);
  auto known = offered_.find(key);
  if (known == offered_.end()) {
    lock.unlock();
    const auto reply = expect<wire::Registered>(
        engine_->ask([&](Core& core) { return core.offer(definition, key.second); }));
    lock.lock();
    known = offered_.emplace(key, reply.kernel).first;
  }
  return std::make_shared<RemoteKernel>(engine_, std::move(definition), known->second, false);
}

std::shared_ptr<const RemoteKernel> Session::find(const std::string& reference) {
  const auto reply =
      expect<wire::Registered>(engine_->ask([&](Core& core) { return core.look_up(reference); }));
  return std::make_shared<RemoteKernel>(engine_, unpack_definition({reply.body, reply.labels}),
                                        reply.kernel, reply.labels_conflict);
}

std::shared_ptr<const RemoteKernel> Session::own(
    const std::shared_ptr<const RemoteKernel>& kernel) {
  return &kernel->engine() == engine_.get() ? kernel : add(kernel->definition());
}

std::shared_ptr<Job> Session::submit(const std::shared_ptr<const RemoteKernel>& kernel,
                                     std::span<const ValueView> arguments,
                                     const TaskOptions& options) {
  const Time began = Clock::now();
  kernel->check_count(arguments.size());
  kernel->check_extents(arguments);

  // Packed before the lock is taken, so that a large copy holds up no other thread.
  Buffer packed;
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    pack_value(packed, 0, kernel->inputs()[index].type, arguments[index]);
  }
  return std::make_shared<Job>(own(kernel), options, packed.span(), began);
}

std::shared_ptr<Job> Session::map(const std::shared_ptr<const RemoteKernel>& kernel,
                                  std::vector<Column> arguments, std::int64_t rows,
                                  const TaskOptions& options, Time began) {
  kernel->check_count(arguments.size());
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
  return expect<wire::StatusReply>(engine_->ask([](Core& core) { return core.ask_status(); }))
      .status;
}

void Session::stop_cluster() { engine_->stop_cluster(); }

}  // namespace kernelcast::detail
