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
  if (fetches_.contains(fetch.value)) return;
  if (values_.contains(fetch.value)) return outbox_.add(wire::Moved{fetch.value});
  fetches_[fetch.value] = ++last_ticket_;
  storage_.fetch(fetch, last_ticket_);
}

void Values::on_push(ValueId value, const wire::Location& scheduler) {
  const Value* found = find(value);
  if (found != nullptr && found->place == Place::shelf) return storage_.push(value, scheduler);
  outbox_.add(wire::Moved{value, "the worker doesn't have that value"});
}

void Values::on_hash(ValueId value) {
  const Value* found = find(value);
  if (found == nullptr) return;
  if (found->place == Place::shelf) return storage_.hash(value);
  on_hashed(value, store::content_digest(found->content.span()));
}

void Values::on_fetched(ValueId value, Storage::Ticket ticket, const std::string& trouble) {
  const auto fetch = fetches_.find(value);
  if (fetch == fetches_.end() || fetch->second != ticket) return;
  fetches_.erase(fetch);
  if (trouble.empty()) add(value, {Place::shelf});
  report_counts();
  outbox_.add(wire::Moved{value, trouble});
}

void Values::on_push_failed(ValueId value, const std::string& trouble) {
  if (values_.contains(value)) outbox_.add(wire::Moved{value, trouble});
}

void Values::on_hashed(ValueId value, const Digest& content) {
  if (values_.contains(value)) outbox_.add(wire::Hashed{value, content});
}

bool Values::on_result(const Task& task, const Runners::Result& result) {
  if (result.outcome == wire::Outcome::stored) {
    storage_.keep(task.result(), result.blob);
    add(task.result(), {Place::shelf});
    report_counts();
  }
  const bool kept = result.outcome == wire::Outcome::value &&
                    (task.feeds || held_.waiting_for(task.result()) != nullptr);
  if (kept) add(task.result(), {Place::memory, Bytes::copy_of(result.payload)});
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
  entry = std::move(value);
  held_.on_arrived(name);
}

}  // namespace kernelcast::worker
