#include "worker/values.hpp"

#include "store/memo.hpp"

namespace kernelcast::worker {

void Values::on_put(const wire::Put& put) {
  if (put.content.size() != put.size_bytes) throw FormatError("a value came without its content");
  add(put.value, {Place::memory, put.content});
}

void Values::on_free(const wire::Free& head, ByteSpan records) {
  for (ByteReader reader(records); !reader.done();) {
    const ValueId name{head.client, reader.get<wire::TaskId>()};
    const auto value = values_.extract(name);
    const bool was_coming = fetches_.erase(name) != 0;
    if (was_coming || (value && value.mapped().place == Place::shelf)) storage_.drop(name);
  }
}

void Values::on_fetch(const wire::Fetch& fetch) {
  const Value* found = find(fetch.value);
  // It supersedes one under way, whose source has been given up.
  if (fetches_.erase(fetch.value) != 0 && (found == nullptr || found->place != Place::shelf)) {
    storage_.drop(fetch.value);
  }
  if (found != nullptr) return outbox_.add(wire::Moved{fetch.value});
  fetches_[fetch.value] = {++last_ticket_, fetch.size_bytes};
  storage_.fetch(fetch, last_ticket_);
}

void Values::on_push(ValueId value, const wire::Location& scheduler) {
  const auto found = values_.find(value);
  if (found == values_.end() || found->second.place != Place::shelf) {
    return outbox_.add(wire::Moved{value, "the worker doesn't have that value"});
  }
  found->second.pushed = true;
  storage_.push(value, scheduler);
}

void Values::on_hash(ValueId value) {
  const auto found = values_.find(value);
  if (found == values_.end()) return;
  found->second.hashed = true;
  if (found->second.place == Place::shelf) return storage_.hash(value);
  on_hashed(value, store::content_digest(found->second.content.span()));
}

std::vector<wire::Remnant> Values::start_over() {
  held_ = {};
  reported_ = {};
  for (const auto& [name, arrival] : std::exchange(fetches_, {})) {
    // A task here may have made it meanwhile.
    values_.erase(name);
    storage_.drop(name);
  }
  std::erase_if(values_, [](const auto& entry) { return entry.second.place != Place::shelf; });
  std::vector<wire::Remnant> remnants;
  for (auto& [name, value] : values_) {
    value.pushed = value.hashed = false;
    remnants.push_back({.value = name, .size_bytes = value.size_bytes});
  }
  return remnants;
}

void Values::on_fetched(ValueId value, Storage::Ticket ticket, const std::string& trouble) {
  const auto fetch = fetches_.find(value);
  if (fetch == fetches_.end() || fetch->second.ticket != ticket) return;
  if (trouble.empty()) add(value, {.place = Place::shelf, .size_bytes = fetch->second.size_bytes});
  fetches_.erase(fetch);
  report_counts();
  outbox_.add(wire::Moved{value, trouble});
}

void Values::on_push_failed(ValueId value, const std::string& trouble) {
  const Value* found = find(value);
  if (found != nullptr && found->pushed) outbox_.add(wire::Moved{value, trouble});
}

void Values::on_hashed(ValueId value, const Digest& content) {
  const Value* found = find(value);
  if (found != nullptr && found->hashed) outbox_.add(wire::Hashed{value, content});
}

bool Values::on_result(ValueId name, bool feeds, const Runners::Result& result) {
  if (result.outcome == wire::Outcome::stored) {
    storage_.keep(name, result.blob);
    add(name,
        {.place = Place::shelf, .size_bytes = ByteReader(result.payload).get<std::uint64_t>()});
    report_counts();
  }
  const bool kept =
      result.outcome == wire::Outcome::value && (feeds || held_.waiting_for(name) != nullptr);
  if (kept) add(name, {Place::memory, Bytes::copy_of(result.payload)});
  return kept;
}

void Values::report_counts() {
  const wire::DepotCounts counts = storage_.counts();
  if (std::exchange(reported_, counts) != counts) outbox_.add(wire::DepotReport{counts});
}

const Values::Value* Values::find(ValueId value) const {
  const auto found = values_.find(value);
  return found == values_.end() ? nullptr : &found->second;
}

void Values::hold(Task&& task) {
  std::vector<ValueId> missing;
  for (const wire::Reference& reference : task.references) {
    if (!values_.contains(task.named_by(reference))) missing.push_back(task.named_by(reference));
  }
  held_.add(std::move(task), missing);
}

void Values::add(ValueId name, Value value) {
  Value& entry = values_[name];
  // A task that ran twice may have given a large result and then a small one.
  if (entry.place == Place::shelf && value.place != Place::shelf) storage_.drop(name);
  value.pushed = entry.pushed;
  value.hashed = entry.hashed;
  entry = std::move(value);
  held_.on_arrived(name);
}

}  // namespace kernelcast::worker
