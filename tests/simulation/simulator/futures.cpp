#include "simulator/futures.hpp"

#include <algorithm>

namespace kernelcast::simulator {
namespace {

using detail::MapPlan;

/// int64 k(int64 x, int64 errand), which only maps go by.
Definition definition_of(const KernelPlan& plan) {
  const Type int64 = Type::of(Kind::int64);
  return {plan.identity.id, plan.identity.name, {{{"x", int64}, {"errand", int64}}, {int64}}};
}

/// As `store::describe_call` gives it: the form, a gap for each link, then the last argument.
Buffer description_of(const Wish& wish) {
  Buffer description;
  description.put(digest_for(0));
  for (std::size_t gaps = wish.inputs.size(); gaps > 0; --gaps) description.put(Digest());
  description.put(digest_for(wish.errands.front().bits()));
  return description;
}

std::string describe(const Wish& wish) {
  constexpr std::array kinds{"task", "map", "put"};
  constexpr std::array conducts{"", " raises", " crashes", " crashes once", " hangs", " kills"};
  std::string words = fmt::format("{} of k{}", kinds.at(static_cast<std::size_t>(wish.kind)),
                                  wish.errands.front().kernel);
  for (const std::size_t input : wish.inputs) words += fmt::format(" <{}", input);
  for (const Errand errand : wish.errands) {
    words += fmt::format(" [{}{}{}]", errand.salt, errand.large != 0 ? " large" : "",
                         conducts.at(static_cast<std::size_t>(errand.conduct)));
  }
  return words;
}

}  // namespace

Futures::Handle& Futures::hold(std::size_t kernel, bool to_publish) {
  Handle*& handle = own_handles_[kernel];
  if (handle == nullptr) {
    const KernelPlan& plan = world_.scenario.kernels[kernel];
    const auto [ref, request] = core_.offer(plan.identity, plan.body, to_publish);
    handle = &handles_.emplace_back(
        std::make_unique<detail::RemoteKernel>(nullptr, definition_of(plan), ref, false));
    if (to_publish) requests_.push_back({request, handle, true});
  }
  ++handle->users;
  return *handle;
}

void Futures::let_go(Handle* handle) {
  if (handle == nullptr || --handle->users > 0) return;
  if (!core_.closed()) core_.release(handle->kernel->ref());
  handle->kernel.reset();
}

void Futures::release(std::size_t kernel) {
  if (const auto own = own_handles_.extract(kernel)) let_go(own.mapped());
}

void Futures::publish(std::size_t kernel) {
  release(kernel);
  hold(kernel, true);
}

void Futures::ask_for_status() { requests_.push_back({core_.ask(wire::StatusRequest{})}); }

std::optional<std::size_t> Futures::start(const Wish& wish, bool apart) {
  const std::size_t number = model_.add(wish);
  Future& future = futures_[number];
  std::vector<detail::Need> needs;
  for (const std::size_t input : wish.inputs) {
    needs.push_back({&futures_.at(input).ticket, static_cast<std::uint32_t>(needs.size())});
  }
  bool started = true;
  if (wish.kind == Wish::Kind::put) {
    started = start_put(future, model_.content_of(number));
  } else {
    future.handle = &hold(wish.errands.front().kernel);
    future.ticket.kernel = future.handle->kernel.get();
    if (wish.kind == Wish::Kind::map) start_map(future, wish, needs);
    if (wish.kind == Wish::Kind::task) started = start_task(future, wish, needs, apart);
  }
  if (!started) {
    world_.count("window full");
    let_go(future.handle);
    futures_.erase(number);
    return std::nullopt;
  }
  if (world_.traces()) {
    world_.trace("client{} wish {} is {}: {}", static_cast<std::uint64_t>(client_), number,
                 future.ticket.task, describe(wish));
  }
  if (!core_.watch(future.ticket, {completions_, number}, world_.now())) ++future.times_told;
  return number;
}

detail::Packed Futures::pack(const Content& content) {
  if (content.size_bytes < wire::large_value_bytes) return {content.bytes()};
  return {{}, world_.blobs.make(content)};
}

bool Futures::start_put(Future& future, const Content& content) {
  detail::Packed packed = pack(content);
  if (!core_.has_room(packed)) return false;
  core_.put(future.ticket, std::move(packed));
  return true;
}

bool Futures::start_task(Future& future, const Wish& wish, std::span<const detail::Need> needs,
                         bool apart) {
  const std::uint64_t errand = wish.errands.front().bits();
  detail::Call call{wish.options,
                    pack(Content::of({&errand, 1}, apart ? wire::large_value_bytes : 0)), needs};
  if (wish.memoized) call.description = description_of(wish);
  if (!core_.has_room(call)) return false;
  core_.submit(future.ticket, call, world_.now());
  world_.facts.errands.emplace(wire::ValueId{client_, future.ticket.task}, wish.errands.front());
  return true;
}

void Futures::start_map(Future& future, const Wish& wish, std::vector<detail::Need> needs) {
  const Type int64 = Type::of(Kind::int64);
  const auto view_of = [](const Errand& errand) {
    return ValueView{reinterpret_cast<const std::byte*>(&errand)};
  };
  std::vector<MapPlan::Argument> arguments;
  if (needs.empty()) {
    arguments.emplace_back(Column::whole(int64, view_of(Errand())));
  } else {
    arguments.emplace_back(std::vector{int64});
  }
  Column errands(int64);
  for (const Errand& errand : wish.errands) errands.append(view_of(errand));
  arguments.emplace_back(std::move(errands));
  const auto cutting =
      wish.memoized ? MapPlan::Cutting::memoized_calls : MapPlan::Cutting::measured;
  future.ticket.map = std::make_shared<detail::Ticket::Map>(
      MapPlan(std::move(arguments), std::ssize(wish.errands), {int64}, cutting), wish.options,
      std::move(needs));
  core_.start_map(future.ticket, world_.now());
}

void Futures::cancel(std::size_t number) {
  detail::Ticket& ticket = futures_.at(number).ticket;
  if (ticket.done) return;
  world_.trace("client{} cancels wish {}", static_cast<std::uint64_t>(client_), number);
  model_.wish(number).cancelled = true;
  core_.cancel(ticket, world_.now());
}

void Futures::fetch(std::size_t number) {
  detail::Ticket& ticket = futures_.at(number).ticket;
  if (model_.wish(number).kind == Wish::Kind::put || ticket.is_here()) return;
  core_.want(ticket, world_.now());
}

void Futures::drop(std::size_t number) {
  check();
  world_.trace("client{} drops wish {}", static_cast<std::uint64_t>(client_), number);
  Future& future = futures_.at(number);
  if (future.outcome && model_.judge(number, future.ticket) != future.outcome) {
    fail(Promise::ends_once, fmt::format("the outcome of wish {} has changed", number));
  }
  if (!future.ticket.done || future.ticket.tracked) core_.abandon(future.ticket, world_.now());
  let_go(future.handle);
  futures_.erase(number);
}

void Futures::check() {
  for (auto& [number, future] : futures_) {
    if (future.ticket.done && (!future.outcome || future.ticket.is_here() != future.was_here)) {
      judge(number, future);
    }
  }
  take_replies();
}

void Futures::judge(std::size_t number, Future& future) {
  const detail::Ticket& ticket = future.ticket;
  const std::string_view ending = ticket.failure ? name_of(ticket.failure->kind) : "a result";
  world_.trace("client{} wish {} has {}", static_cast<std::uint64_t>(client_), number, ending);
  if (!future.outcome) world_.count(fmt::format("ended with {}", ending));
  future.outcome = model_.judge(number, ticket);
  future.was_here = ticket.is_here();
  // Taking from an empty queue would read the real clock, so a last tag marks its end.
  constexpr std::uint64_t last = UINT64_MAX;
  completions_->add(last);
  for (std::uint64_t tag = 0; (tag = *completions_->take(std::nullopt)) != last;) {
    if (const auto told = futures_.find(tag); told != futures_.end()) ++told->second.times_told;
  }
  if (future.times_told == 1) return;
  fail(Promise::ends_once, fmt::format("wish {} ended {} times", number, future.times_told));
}

void Futures::take_replies() {
  for (const Request& request : std::exchange(requests_, {})) {
    const auto reply = core_.take_reply(request.id);
    if (!reply && !core_.closed()) {
      requests_.push_back(request);
    } else if (reply && std::holds_alternative<wire::Refused>(*reply)) {
      fail(Promise::true_cause, std::get<wire::Refused>(*reply).failure.message);
    } else if (request.then_publish && !core_.closed()) {
      const Digest& id = request.handle->kernel->definition().id;
      const wire::Identity& identity =
          world_.scenario.kernels[world_.scenario.kernel_with(id)].identity;
      requests_.push_back({core_.ask(wire::Publish{0, identity.name, identity}), request.handle});
    } else {
      let_go(request.handle);
    }
  }
}

std::vector<std::size_t> Futures::held() const {
  std::vector<std::size_t> numbers;
  for (const auto& [number, future] : futures_) numbers.push_back(number);
  return numbers;
}

std::string Futures::awaited() const {
  for (const auto& [number, future] : futures_) {
    const detail::Ticket& ticket = future.ticket;
    if (!ticket.done) return fmt::format("the end of wish {}", number);
    if (ticket.wanted && !ticket.is_here()) return fmt::format("the value of wish {}", number);
  }
  return requests_.empty() ? "" : fmt::format("the reply to request {}", requests_.front().id);
}

}  // namespace kernelcast::simulator
