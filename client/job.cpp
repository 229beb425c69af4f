#include "client/job.hpp"

#include "client/completions.hpp"
#include "client/registry.hpp"
#include "kernel_registry/broadcasting.hpp"

namespace kernelcast::detail {

Job::Job(std::shared_ptr<const RemoteKernel> kernel, std::size_t loop_rank)
    : kernel_(std::move(kernel)), ticket_{.kernel = kernel_.get(), .broadcasts = loop_rank > 0} {
  if (loop_rank == 0) return;
  extra_ = std::make_unique<Extra>();
  for (const Type& type : kernel_->result_types()) {
    extra_->types.push_back(with_leading_axes(type, loop_rank));
  }
  extra_->loop_rank = loop_rank;
}

Job::Job(std::shared_ptr<Registry> registry, std::vector<Type> types,
         std::optional<std::vector<std::int64_t>> extents)
    : extra_(std::make_unique<Extra>(std::move(registry), std::move(types), std::move(extents))) {}

Job::~Job() {
  // Without a number it was never started.
  const bool under_way = !done() && ticket_.task != 0;
  if (under_way || ticket_.tracked) registry().engine().abandon(ticket_);
}

Registry& Job::registry() const { return is_put() ? *extra_->registry : kernel_->registry(); }

std::span<const Type> Job::result_types() const {
  return is_put() || loop_rank() > 0 ? extra_->types : kernel_->result_types();
}

std::size_t Job::loop_rank() const { return extra_ ? extra_->loop_rank : 0; }

bool Job::wait(std::optional<std::chrono::nanoseconds> limit) const {
  return done() || registry().engine().wait(ticket_, limit);
}

bool Job::fetch(std::optional<std::chrono::nanoseconds> limit) const {
  return ticket_.is_here() || registry().engine().fetch(ticket_, limit);
}

bool Job::cancel() { return !done() && registry().engine().cancel(ticket_); }

std::int64_t Job::rows_done() const {
  return is_map() ? ticket_.map->rows_done.load(std::memory_order_relaxed) : 0;
}

void Job::watch(const std::shared_ptr<Completions>& completions, std::uint64_t tag,
                bool fetched) const {
  if ((fetched ? ticket_.is_here() : done()) ||
      !registry().engine().watch(ticket_, {completions, tag, fetched})) {
    completions->add(tag);
  }
}

std::optional<Failure> Job::failure() const {
  wait();
  if (ticket_.failure) return ticket_.cause();
  return ticket_.stored && ticket_.is_here() ? ticket_.stored->lost : std::nullopt;
}

void Job::wait_for_success() const {
  if (const auto failed = failure()) throw_failure(*failed);
}

ByteSpan Job::payload() const {
  fetch();
  wait_for_success();
  return ticket_.payload();
}

Bytes Job::writable_payload() const {
  const ByteSpan bytes = payload();
  if (!ticket_.stored || !ticket_.stored->fetched.writable) return Bytes::copy_of(bytes);
  const auto& mapping = ticket_.stored->fetched.writable;
  return {mapping, {mapping.get(), bytes.size()}};
}

ValueView Job::member(std::size_t index) const {
  ByteReader reader(payload());
  ValueView value;
  for (const Type& type : result_types().first(index + 1)) value = unpack_value(reader, type);
  return value;
}

std::vector<Value> Job::values() const {
  ByteReader reader(payload());
  std::vector<Value> values;
  for (const Type& type : result_types()) {
    values.push_back(Value::copy_of(type, unpack_value(reader, type)));
  }
  return values;
}

const MapResults& Job::rows() const {
  wait_for_success();
  return ticket_.map->plan.results();
}

Timing Job::timing() const {
  wait();
  const float fetch_s = ticket_.stored && ticket_.is_here() ? ticket_.stored->fetch_s : 0;
  return {.submit = ticket_.submit_s,
          .queued = ticket_.queued_s,
          .compile = ticket_.compile_s,
          .transfer = ticket_.transfer_s + fetch_s,
          .run = ticket_.run_s,
          .worker = ticket_.worker != nullptr ? *ticket_.worker : "",
          .memoized = ticket_.memoized};
}

std::string Job::output() const {
  wait();
  return ticket_.printed ? ticket_.printed->text() : "";
}

}  // namespace kernelcast::detail
