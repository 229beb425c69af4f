#include "scheduler/recovery.hpp"

#include "scheduler/endings.hpp"
#include "scheduler/graph.hpp"
#include "scheduler/holds.hpp"
#include "scheduler/queues.hpp"
#include "scheduler/transfers.hpp"

namespace kernelcast::scheduler {
namespace {

std::size_t cost_bytes(const Recipe& recipe) {
  return sizeof(Recipe) + recipe.references.size() + recipe.arguments.size();
}

std::size_t cost_bytes(const Value& kept) { return sizeof(Value) + kept.size_bytes; }

bool reserve(State& state, std::size_t size_bytes) {
  if (state.recipe_bytes + size_bytes > state.limits.recipe_bytes) return false;
  state.recipe_bytes += size_bytes;
  return true;
}

bool inputs_exist(Client& client, const Recipe& recipe) {
  bool exist = true;
  for_each_reference(recipe.references.span(), [&](wire::Reference reference) {
    const Value* value = find_value(client, reference.task);
    exist = exist && value != nullptr && value->stage != Value::Stage::failed;
  });
  return exist;
}

void run_again(State& state, Value& value, const Recipe& recipe) {
  Client& client = *value.client;
  Task& task = *client.tasks.emplace(value.id);
  task.id = value.id;
  task.order = static_cast<std::int64_t>(value.id);
  task.lane = &lane_for(state, client, *recipe.kernel, recipe.options);
  ++task.lane->unfinished;
  task.arguments = recipe.arguments;
  task.arrived = state.now;
  task.rows = recipe.rows;
  task.result = &value;
  value.maker = &task;
  value.stage = Value::Stage::making;
  link_task(state, task, recipe.references.span());
  task.links->rerun = true;
  admit_task(state, task);
}

}  // namespace

void keep_recipe(State& state, const Task& task, Value& result) {
  // A copy, since the task's own bytes keep a whole envelope alive.
  const ByteSpan references = task.links ? task.links->references : ByteSpan();
  Buffer buffer(references);
  buffer.append(task.arguments.span());
  const Bytes both(std::move(buffer));
  Recipe recipe{task.lane->kernel, task.lane->options, task.rows,
                both.slice(both.span().first(references.size())),
                both.slice(both.span().subspan(references.size()))};
  if (!reserve(state, cost_bytes(recipe))) return;

  // Any other input serves only if something else keeps it.
  for (const Input& input : task.inputs()) {
    Value& value = *input.value;
    if (value.stage != Value::Stage::ready || (value.bulk && !value.bulk->pinned)) continue;
    if (value.recipes == 0 && !reserve(state, cost_bytes(value))) continue;
    ++value.recipes;
    recipe.kept.push_back(&value);
  }
  hold(state, *recipe.kernel);
  result.bulk->recipe = std::make_unique<Recipe>(std::move(recipe));
}

void drop_recipe(State& state, Value& value) {
  if (!value.bulk || !value.bulk->recipe) return;
  const std::unique_ptr<Recipe> recipe = std::move(value.bulk->recipe);
  state.recipe_bytes -= cost_bytes(*recipe);
  release(state, *recipe->kernel);
  for (Value* kept : recipe->kept) {
    if (--kept->recipes > 0) continue;
    state.recipe_bytes -= cost_bytes(*kept);
    touch(state, *kept);
  }
}

void lose_value(State& state, Value& value) {
  value.stage = Value::Stage::lost;
  block_dependants(state, value);
  drop_worker_copies(state, value);
  // The next run may give other bytes.
  value.digest.reset();
  value.bulk->hasher.reset();
  value.bulk->wants_digest = false;
}

void recover_value(State& state, Value& value) {
  Bulk& bulk = *value.bulk;
  const bool client_waits = bulk.delivery && bulk.delivery->stage == Copy::Stage::wanted;
  if (!client_waits && value.dependants.empty()) return;
  if (bulk.recipe && inputs_exist(*value.client, *bulk.recipe)) {
    drop_worker_copies(state, value);
    return run_again(state, value, *bulk.recipe);
  }
  drop_recipe(state, value);
  const Failure failure{FailureKind::cluster, bulk.loss};
  if (client_waits) fail_delivery(state, value, failure);
  while (!value.dependants.empty()) fail_task(state, *value.dependants.front().task, failure);
}

}  // namespace kernelcast::scheduler
