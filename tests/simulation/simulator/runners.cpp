#include "simulator/runners.hpp"

#include <algorithm>

#include "wire/column.hpp"

namespace kernelcast::simulator {
namespace {

Content column_of(std::span<const std::uint64_t> answers, bool large) {
  Buffer packed;
  pack_column(packed, 0, Type::of(Kind::int64), {Layout::dense, std::as_bytes(answers)},
              std::ssize(answers));
  const auto* words = reinterpret_cast<const std::uint64_t*>(packed.data());
  return Content::of({words, packed.size() / sizeof *words}, large ? wire::large_piece_bytes : 0);
}

}  // namespace

void Runners::launch(SlotIndex count, worker::Slots& slots) {
  slots_ = &slots;
  runners_.resize(count);
  for (SlotIndex slot = 0; slot < count; ++slot) {
    in_runner(slot, world_.dice.span(100us, 3ms), [this, slot] { report_idle(slot); });
  }
}

bool Runners::any_busy() const { return std::ranges::any_of(runners_, &Runner::busy); }

void Runners::in_runner(SlotIndex slot, Duration delay, Action action) {
  world_.after(delay, [this, slot, life = runners_[slot].life, action = std::move(action)] {
    if (process_.alive() && runners_[slot].life == life && !runners_[slot].dead) action();
  });
}

void Runners::report_idle(SlotIndex slot) {
  process_.after(world_.dice.span(5us, 50us), [this, slot, life = runners_[slot].life] {
    if (runners_[slot].life != life) return;
    slots_->on_runner_idle(slot);
    process_.stir();
  });
}

Runners::Call Runners::call_for(const worker::Task& task, const worker::Batch& batch,
                                std::size_t first_use) const {
  Call call{.name = task.result(),
            .rows = task.rows,
            .threads = task.threads,
            .timed = task.timeout_s > 0};
  if (!task.arguments.empty()) call.errands = errands_in(task.arguments.span(), task.rows);
  for (const wire::Reference& reference : task.references) {
    const worker::Input& input = batch.inputs[batch.uses[first_use++]];
    if (input.place == worker::Place::batch) {
      call.operands.push_back({.maker = input.maker});
      continue;
    }
    const bool on_shelf = input.place == worker::Place::shelf;
    if (on_shelf && !depot_.shelf.contains(input.name)) {
      fail(Promise::consistent, fmt::format("task {} starts without an input", task.id));
    }
    const Content content =
        on_shelf ? Content::of(depot_.shelf.at(input.name)) : Content::of(input.content.span());
    if (reference.input == wire::all_arguments) {
      call.errands = errands_in(bytes_of(content.head).first(sizeof(Errand)), 0);
    } else {
      call.operands.push_back({content.fingerprint()});
    }
  }
  return call;
}

void Runners::start(SlotIndex slot, const worker::Batch& batch) {
  Runner& runner = runners_[slot];
  if (runner.busy()) fail(Promise::bounded, "a busy runner got another batch");
  runner.calls.clear();
  runner.started = runner.finished = 0;
  runner.allowed = batch.tasks.size();
  for (std::size_t use = 0; const worker::Task& task : batch.tasks) {
    const Call& call = runner.calls.emplace_back(call_for(task, batch, use));
    use += task.references.size();
    // A runner keeps what it has loaded, whatever the worker has under that number since.
    if (!runner.loaded.contains(task.kernel)) {
      runner.loaded[task.kernel] = compilers_.code_of(task.kernel);
    }
    if (runner.loaded[task.kernel] != call.errands.front().kernel) {
      fail(Promise::never_stale,
           fmt::format("task {} of k{} runs k{}", task.id, call.errands.front().kernel,
                       runner.loaded[task.kernel]));
    }
  }
  in_runner(slot, world_.dice.span(5us, 50us), [this, slot] { begin_call(slot); });
}

void Runners::begin_call(SlotIndex slot) {
  Runner& runner = runners_[slot];
  if (runner.started >= runner.allowed) return report_idle(slot);
  Call& call = runner.calls[runner.started++];
  runner.since = world_.now();
  call.result.skipped = std::ranges::any_of(call.operands, [&](const Operand& operand) {
    if (!operand.maker) return false;
    const Result& made = runner.calls[*operand.maker].result;
    return made.skipped || made.outcome != wire::Outcome::value;
  });
  if (call.result.skipped) {
    ++runner.finished;
    return begin_call(slot);
  }
  std::size_t threads = 0;
  for (const Runner& any : runners_) threads += any.busy() ? any.calls[any.finished].threads : 0;
  if (threads > runners_.size()) fail(Promise::bounded, process_.name() + " overfills its slots");
  world_.trace("{} slot {} runs {}:{}", process_.name(), slot,
               static_cast<std::uint64_t>(call.name.client), call.name.task);
  Duration time{};
  std::optional<Errand> culprit;
  for (const Errand errand : call.errands) {
    History& history = world_.facts.of(errand);
    ++history.starts;
    time += run_times.at(errand.length);
    if (errand.conduct == Conduct::hangs) return;
    if (errand.conduct == Conduct::sound) continue;
    // For some it is the second run, which may be the one that is to make a lost value again.
    const int fatal_start = errand.salt % 2 == 0 ? 1 : 2;
    if (errand.conduct == Conduct::crashes_once && history.starts != fatal_start) continue;
    culprit = errand;
    break;
  }
  in_runner(slot, time, [this, slot, culprit] { end_call(slot, culprit); });
}

void Runners::end_call(SlotIndex slot, std::optional<Errand> culprit) {
  Runner& runner = runners_[slot];
  Call& call = runner.calls[runner.finished];
  if (!culprit) {
    compute(call, runner);
  } else if (culprit->conduct == Conduct::raises) {
    Buffer payload;
    wire::encode_failure(payload, {FailureKind::kernel, culprit->complaint()});
    call.result.outcome = wire::Outcome::failure;
    call.payload = Bytes(std::move(payload));
  } else if (culprit->conduct == Conduct::kills_worker) {
    world_.count("worker killed by a task");
    ++world_.facts.of(*culprit).workers_killed;
    world_.facts.values_were_lost = poisoned_ = true;
    world_.unsettle();
    return process_.kill(world_.dice.percent(20));
  } else {
    return die(slot, true);
  }
  call.result.run_s = seconds_between(runner.since, world_.now());
  ++runner.finished;
  begin_call(slot);
}

void Runners::compute(Call& call, const Runner& runner) {
  std::vector<std::uint64_t> inputs;
  for (const auto& [fingerprint, maker] : call.operands) {
    inputs.push_back(maker ? Content::of(runner.calls[*maker].payload.span()).fingerprint()
                           : fingerprint);
  }
  std::vector<std::uint64_t> answers;
  for (const Errand errand : call.errands) answers.push_back(answer_to(errand, inputs));
  const bool large = call.errands.front().large != 0;
  const Content content = call.rows == 0 ? Content::of(answers, large ? wire::large_value_bytes : 0)
                                         : column_of(answers, large);
  if (!large) return void(call.payload = Bytes(content.bytes()));
  call.result.outcome = wire::Outcome::stored;
  call.result.blob = world_.blobs.make(content);
  call.payload = Bytes::copy_of(std::as_bytes(std::span(&content.size_bytes, 1)));
}

std::size_t Runners::seal(SlotIndex slot) {
  return runners_[slot].allowed = std::max<std::size_t>(runners_[slot].started, 1);
}

std::optional<Time> Runners::running_since(SlotIndex slot) {
  const Runner& runner = runners_[slot];
  const bool timed = runner.started > runner.finished && runner.calls[runner.finished].timed;
  return timed ? std::optional(runner.since) : std::nullopt;
}

std::optional<Runners::Result> Runners::result(SlotIndex slot, std::size_t index) {
  Runner& runner = runners_[slot];
  if (index >= runner.finished) return std::nullopt;
  Call& call = runner.calls[index];
  Result result = call.result;
  result.payload = call.payload.span();
  call.result.blob = {};
  return result;
}

void Runners::kill(SlotIndex slot) {
  in_runner(slot, world_.dice.span(1us, 100us), [this, slot] { die(slot, false); });
}

void Runners::kill_any() {
  const auto slot = static_cast<SlotIndex>(world_.dice.below(runners_.size()));
  // After a third false start the worker rightly blames a task that never began.
  if (!runners_[slot].dead && (runners_[slot].busy() || ++idle_kills_ < 3)) die(slot, true);
}

void Runners::die(SlotIndex slot, bool by_accident) {
  Runner& runner = runners_[slot];
  if (by_accident && runner.busy()) {
    const std::vector<Errand>& errands = runner.calls[runner.finished].errands;
    if (errands.size() == 1) ++world_.facts.of(errands.front()).crashes;
    if (world_.plant() == Plant::blamed_neighbour && runner.finished > 0) {
      runner.started = runner.finished--;
    }
  }
  world_.trace("{} slot {} dies", process_.name(), slot);
  runner.dead = true;
  process_.after(world_.dice.span(50us, 1ms), [this, slot] {
    slots_->on_runner_died(slot, {FailureKind::crashed, std::string(crash_message)}, world_.now());
    runners_[slot] = {.life = runners_[slot].life + 1};
    in_runner(slot, world_.dice.span(100us, 3ms), [this, slot] { report_idle(slot); });
    process_.stir();
  });
}

}  // namespace kernelcast::simulator
