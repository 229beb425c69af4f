#include "scheduler/digests.hpp"

#include <algorithm>

#include "scheduler/graph.hpp"
#include "scheduler/placement.hpp"
#include "scheduler/queues.hpp"
#include "store/memo.hpp"

namespace kernelcast::scheduler {
namespace {

std::size_t offset_of(std::uint32_t input) { return (std::size_t{input} + 1) * sizeof(Digest); }

}  // namespace

void describe_task(Task& task, ByteSpan description) {
  bool fits = description.size() % sizeof(Digest) == 0;
  for_each_reference(task.links->references, [&](wire::Reference reference) {
    if (reference.input == wire::all_arguments) return;
    fits = fits && offset_of(reference.input) < description.size();
  });
  if (!fits) throw FormatError("a memoized task's description doesn't fit its inputs");
  task.links->memo = std::make_unique<Memo>(Memo{Buffer(description)});
}

void gather_digests(State& state, Task& task) {
  task.stage = Task::Stage::hashing;
  bool complete = true;
  for_each_reference(task.links->references, [&](wire::Reference reference) {
    // The client has described those arguments itself.
    if (reference.input == wire::all_arguments) return;
    Value& value = *find_value(*task.lane->client, reference.task);
    if (!value.digest && !value.bulk) {
      value.digest = std::make_unique<Digest>(store::content_digest(value.content.span()));
    }
    if (value.digest)
      return task.memo()->description.put_at(offset_of(reference.input), *value.digest);
    complete = false;
    value.bulk->wants_digest = true;
    ask_for_digest(state, value);
  });
  if (complete) queue_task(state, task, {Home::Kind::memo});
}

void ask_for_digest(State& state, Value& value) {
  Bulk& bulk = *value.bulk;
  if (!bulk.wants_digest || bulk.hasher) return;
  if (bulk.on_shelf) {
    bulk.hasher = own_depot;
    return state.storage->hash(id_of(value));
  }
  const auto holder = std::ranges::find_if(
      value.copies, [](const auto& copy) { return copy.second.stage == Copy::Stage::there; });
  if (holder == value.copies.end()) return;
  bulk.hasher = holder->first;
  state.mail[holder->first].add(wire::Hash{id_of(value)});
}

void on_digest(State& state, PeerId hasher, ValueId id, const std::optional<Digest>& content) {
  Value* value = find_value(state, id);
  if (value == nullptr || !value->bulk || value->bulk->hasher != hasher) return;
  value->bulk->hasher.reset();
  value->bulk->wants_digest = false;
  if (content) value->digest = std::make_unique<Digest>(*content);
  for (const Input& input : value->dependants) {
    Task& task = *input.task;
    if (task.stage != Task::Stage::hashing) continue;
    if (content) {
      gather_digests(state, task);
    } else {
      task.links->memo.reset();
      queue_task(state, task, home_of(state, task));
    }
  }
}

}  // namespace kernelcast::scheduler
