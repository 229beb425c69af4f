// What the client does when the cluster has lost something: a value, or all that it knew of it.
#include <algorithm>

#include <fmt/core.h>

#include "client/core.hpp"
#include "client/remote_kernel.hpp"
#include "kernel_registry/cache_limit.hpp"

namespace kernelcast::detail {
namespace {

template <class T>
std::vector<wire::TaskId> sorted_ids(IdTable<T>& table) {
  std::vector<wire::TaskId> ids;
  ids.reserve(table.size());
  table.for_each([&](wire::TaskId id, const T& /*entry*/) { ids.push_back(id); });
  std::ranges::sort(ids);
  return ids;
}

Failure beyond_recovery(const std::string& loss, std::size_t most_bytes) {
  return {FailureKind::cluster,
          fmt::format("its result was lost when {}, and can't be made again: the tasks and values "
                      "behind it were more than the {} that a client keeps; submit them anew",
                      loss.empty() ? "the connection to the scheduler broke" : loss,
                      describe_size(most_bytes))};
}

}  // namespace

void Core::start_over(Time /*now*/) {
  uplink_.start_over();
  requests_.start_over();
  transfers_.drop_all();
  backlog_ = {};
  return_room();
}

void Core::on_welcome(wire::Welcome welcome, Time now) {
  window_.resize(welcome.window_bytes, welcome.max_task_bytes);
  uplink_.on_welcome(std::move(welcome), now);
  offers_.offer_again([&] { return requests_.new_number(); });
  requests_.send_due();
  if (stopping_) uplink_.send(wire::Stop{});
  news_ = true;
  advance(now);
}

void Core::advance(Time now) {
  const auto due = uplink_.deadline();
  if (!due) return;
  const bool may_have_remnants = pending_.size() > 0 || values_.size() > 0;
  if (now >= *due || uplink_.has_former_slots() || !may_have_remnants) resume();
}

void Core::resume() {
  uplink_.resume();
  if (uplink_.generation() == 0) return;
  const std::vector<wire::TaskId> values = sorted_ids(values_);
  for (const wire::TaskId id : values) {
    Named& value = *values_.find(id);
    if (value.promise) value.promise->asked = false;
    if (value.is_held()) uplink_.report(wire::Hold{}, id);
  }
  for (const wire::TaskId id : sorted_ids(pending_)) {
    Pending& pending = *pending_.find(id);
    pending.fetching = false;
    report_task(id, pending);
  }
  for (const wire::TaskId id : values) {
    const Named& value = *values_.find(id);
    if (value.freed && pending_.find(id) != nullptr) uplink_.report(wire::Free{}, id);
    const Ticket::Stored* stored = value.ticket != nullptr ? value.ticket->stored.get() : nullptr;
    if (stored != nullptr && stored->asked && !stored->settled) uplink_.report(wire::Get{id});
  }
  uplink_.report(wire::Resumed{});
}

/// The scheduler keeps the value's place until it has an answer, so each question gets one.
void Core::on_want_value(const wire::WantValue& want, Time now) {
  const wire::TaskId id = want.task;
  Named* const value = values_.find(id);
  if (value != nullptr && value->promise) {
    value->promise->asked = true;
  } else if (const Pending* pending = pending_.find(id)) {
    if (pending->fetching) repeat_piece(id, now);
  } else if (!supply(id, value)) {
    uplink_.report(wire::Cancel{}, id);
    if (value == nullptr || value->lost) return;
    const std::string* trouble = transfers_.why_given_up(id);
    lose(id, trouble != nullptr
                 ? Failure{FailureKind::cluster, "can't send a value to the scheduler: " + *trouble}
                 : beyond_recovery(want.loss, lineage_.most_bytes()));
  }
}

bool Core::supply(wire::TaskId id, const Named* value) {
  const Lineage::Origin* origin = lineage_.find(id);
  if ((value != nullptr && value->lost) || (origin != nullptr && origin->failure) ||
      transfers_.why_given_up(id) != nullptr) {
    return false;
  }
  std::optional<Bytes> content = origin != nullptr ? origin->content : std::nullopt;
  if (value != nullptr) content = value->known_content();
  if (content) {
    const bool is_large = content->size() >= wire::large_value_bytes;
    uplink_.report(
        wire::Put{{uplink_.client(), id}, content->size(), is_large ? Bytes() : *content});
    // A Put alone would count as a hold.
    if (value == nullptr || !value->is_held()) uplink_.report(wire::Free{}, id);
    if (is_large) transfers_.push_again(id, *content);
    return true;
  }
  if (origin == nullptr || !origin->task) return false;
  wire::TaskRecord record = origin->task->record(id);
  record.description = {};
  uplink_.report(wire::Redo{origin->kernel->ref(), origin->task->options()}, record);
  return true;
}

void Core::on_lost(wire::TaskId id, const Failure& failure) {
  if (const Pending* piece = pending_.find(id); piece != nullptr && piece->fetching) {
    return on_piece_lost(id, failure);
  }
  // A fetch may have got through after all, and then the client can supply the value itself.
  const Named* value = values_.find(id);
  if (value != nullptr && value->content && value->ticket != nullptr && value->ticket->is_here())
    return;
  lose(id, failure);
}

std::optional<Failure> Core::lost_input_of(const KeptTask& task) {
  for (const wire::TaskId input : task.inputs()) {
    const Named* value = values_.find(input);
    if (value != nullptr && value->lost) return *value->lost;
    const Lineage::Origin* origin = lineage_.find(input);
    if (origin != nullptr && origin->failure) return *origin->failure;
  }
  return std::nullopt;
}

void Core::lose(wire::TaskId id, const Failure& failure) {
  Named* const value = values_.find(id);
  Ticket* const ticket = value != nullptr ? value->ticket : nullptr;
  // A cancelled task's own failure may have crossed the Cancel.
  if (ticket != nullptr && ticket->failure) return;
  Lineage::Origin* const origin = lineage_.find(id);
  const RemoteKernel* kernel = origin != nullptr ? origin->kernel : nullptr;
  if (ticket != nullptr) kernel = ticket->kernel;
  std::optional<Failure> cause;
  if (origin != nullptr && origin->task) cause = lost_input_of(*origin->task);
  if (!cause) cause = kernel != nullptr ? kernel->labelled(failure) : failure;

  if (origin != nullptr && !origin->failure) origin->failure = std::make_unique<Failure>(*cause);
  if (value != nullptr && !value->lost) value->lost = std::make_unique<Failure>(*cause);
  if (ticket == nullptr || !ticket->stored || ticket->stored->settled) return;
  transfers_.drop_fetch(id);
  ticket->stored->lost = *value->lost;
  settle_stored(*ticket->stored);
}

}  // namespace kernelcast::detail
