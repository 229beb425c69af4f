#include "client/engine.hpp"

#include <utility>

#include "client/shell.hpp"

namespace kernelcast::detail {

Engine::Engine(const wire::Destination& destination, Waiter waiter) {
  // Looking up the scheduler's host name is a wait too.
  waiter([&](std::chrono::nanoseconds /*slice*/) {
    shell_ = std::make_unique<Shell>(destination, waiter);
    return true;
  });
  Shell::Lock lock(shell_->mutex);
  shell_->wait_until(lock, [&] { return shell_->core.welcomed(); });
}

// A forked child shares the parent's event queue, and to take the shell apart would empty that.
Engine::~Engine() {
  if (origin_.forked()) std::ignore = shell_.release();
}

Engine::Shell& Engine::shell() {
  check_process();
  return *shell_;
}

bool Engine::is_open() const {
  if (origin_.forked()) return false;
  const Shell::Lock lock(shell_->mutex);
  return !shell_->core.closed();
}

void Engine::check_process() const {
  if (!origin_.forked()) return;
  throw ClusterError(
      "this client belongs to the process that this one was forked from; make a new one");
}

void Engine::submit(Ticket& ticket, Call& call, Time began) {
  Shell::Lock lock(shell().mutex);
  shell_->wait_for_room(lock, call);
  const Time now = Clock::now();
  ticket.submit_s = seconds_between(began, now);
  shell_->core.submit(ticket, call, now);
  shell_->flood.on_submit();
  shell_->latest_task.store(ticket.task, std::memory_order_relaxed);
  shell_->release(lock);
}

void Engine::put(Ticket& ticket, Packed value) {
  Shell::Lock lock(shell().mutex);
  shell_->wait_for_room(lock, value);
  shell_->core.put(ticket, std::move(value));
  shell_->release(lock);
}

Carrier& Engine::carrier() { return shell().carrier; }

std::uint64_t Engine::slots() {
  const Shell::Lock lock(shell().mutex);
  return shell_->core.slots();
}

void Engine::start_map(Ticket& ticket, Time began) {
  Shell::Lock lock(shell().mutex);
  shell_->check_open();
  const Time now = Clock::now();
  ticket.submit_s = seconds_between(began, now);
  shell_->core.start_map(ticket, now);
  shell_->release(lock);
}

bool Engine::cancel(Ticket& ticket) {
  if (origin_.forked()) return false;
  Shell::Lock lock(shell().mutex);
  if (ticket.done) return false;
  shell_->core.cancel(ticket, Clock::now());
  shell_->release(lock);
  return true;
}

void Engine::abandon(Ticket& ticket) {
  if (origin_.forked()) return;
  Shell::Lock lock(shell_->mutex);
  shell_->core.abandon(ticket, Clock::now());
  shell_->release(lock);
}

bool Engine::wait(Ticket& ticket, std::optional<std::chrono::nanoseconds> limit) {
  Shell::Lock lock(shell().mutex);
  const auto done = [&] { return ticket.done.load(); };
  if (done()) return true;
  if (limit == std::chrono::nanoseconds(0)) return false;
  ticket.awaited = true;
  const wire::TaskId task = ticket.task;
  shell_->flood.end();
  shell_->release(lock);
  return shell_->await(task, limit, done);
}

bool Engine::fetch(Ticket& ticket, std::optional<std::chrono::nanoseconds> limit) {
  Shell::Lock lock(shell().mutex);
  const auto here = [&] { return ticket.is_here(); };
  if (here()) return true;
  shell_->core.want(ticket, Clock::now());
  const bool sleeps = limit != std::chrono::nanoseconds(0);
  ticket.awaited = ticket.awaited || sleeps;
  const wire::TaskId task = ticket.task;
  shell_->flood.end();
  shell_->release(lock);
  return sleeps && shell_->await(task, limit, here);
}

bool Engine::watch(Ticket& ticket, Ticket::Watcher watcher) {
  Shell::Lock lock(shell().mutex);
  const bool watches = shell_->core.watch(ticket, std::move(watcher), Clock::now());
  shell_->flood.end();
  shell_->release(lock);
  return watches;
}

void Engine::tell(const std::function<void(Core&)>& action) {
  Shell::Lock lock(shell().mutex);
  shell_->check_open();
  action(shell_->core);
  shell_->release(lock);
}

void Engine::release(wire::KernelRef ref) {
  if (origin_.forked()) return;
  Shell::Lock lock(shell_->mutex);
  if (!shell_->core.closed()) shell_->core.release(ref);
  shell_->release(lock);
}

wire::Message Engine::await(wire::RequestId request) {
  Shell::Lock lock(shell().mutex);
  shell_->flood.end();
  shell_->release(lock);
  lock.lock();
  std::optional<wire::Message> reply;
  try {
    shell_->wait_until(lock,
                       [&] { return (reply = shell_->core.take_reply(request)).has_value(); });
  } catch (...) {
    if (!lock) lock.lock();
    shell_->core.abandon(request);
    throw;
  }
  if (const auto* refused = std::get_if<wire::Refused>(&*reply)) throw_failure(refused->failure);
  return std::move(*reply);
}

void Engine::stop_cluster() {
  tell([](Core& core) { core.stop_cluster(); });
  shell_->stop_waiting();
  Shell::Lock lock(shell_->mutex);
  while (!shell_->core.closed()) shell_->sleep(lock);
  if (!shell_->core.dismissed()) shell_->check_open();
}

void Engine::close() {
  if (!origin_.forked()) shell_->close();
}

}  // namespace kernelcast::detail
