#include "simulator/workload.hpp"

#include <algorithm>

namespace kernelcast::simulator {
namespace {

class User {
 public:
  User(World& world, Futures& futures)
      : world_(world), dice_(world.dice), habits_(world.scenario.habits), futures_(futures) {}

  void act() {
    const std::vector<std::size_t> held = futures_.held();
    if (!held.empty()) {
      const std::size_t number = held[dice_.below(held.size())];
      if (dice_.percent(habits_.cancels)) return futures_.cancel(number);
      if (dice_.percent(habits_.drops)) return futures_.drop(number);
      if (dice_.percent(10)) return futures_.fetch(number);
    }
    if (dice_.percent(habits_.requests)) return make_request();
    if (dice_.percent(habits_.puts)) return put();
    if (dice_.percent(habits_.maps)) return map();
    if (dice_.percent(habits_.chains)) return chain();
    const std::size_t kernel = any_kernel();
    for (int left = dice_.one_of({1, 1, 1, 2, 6}); left > 0; --left) task(kernel, draw_inputs(3));
  }

 private:
  std::size_t any_kernel() { return dice_.below(world_.scenario.kernels.size()); }

  Errand sound_errand(std::size_t kernel) {
    return {.salt = static_cast<std::uint32_t>(++world_.last_number),
            .kernel = static_cast<std::uint8_t>(kernel),
            .length = world_.scenario.kernels[kernel].usual_length};
  }

  Conduct draw_conduct() {
    using enum Conduct;
    if (dice_.percent(habits_.poison)) return kills_worker;
    if (!dice_.percent(habits_.misconduct)) return sound;
    return dice_.one_of({raises, crashes, crashes_once, hangs});
  }

  wire::RunOptions draw_options() {
    if (!dice_.percent(habits_.options)) return {};
    return {.timeout_s = dice_.one_of({0.0, 100.0}),
            .retries = dice_.one_of<std::uint16_t>({0, 1, 2}),
            .priority = dice_.one_of({-1, 0, 5}),
            .threads = dice_.one_of({1U, world_.scenario.least_slots()})};
  }

  std::vector<std::size_t> draw_inputs(std::size_t most) {
    std::vector<std::size_t> held = futures_.held();
    std::erase_if(held, [&](std::size_t one) { return futures_.model().wish(one).is_endless(); });
    std::vector<std::size_t> inputs;
    while (!held.empty() && inputs.size() < most && dice_.percent(habits_.links)) {
      const std::size_t recent =
          dice_.percent(70) ? std::min<std::size_t>(held.size(), 4) : held.size();
      inputs.push_back(held[held.size() - 1 - dice_.below(recent)]);
    }
    return inputs;
  }

  void task(std::size_t kernel, std::vector<std::size_t> inputs) {
    Errand errand = sound_errand(kernel);
    Wish wish{.inputs = std::move(inputs), .options = draw_options()};
    errand.conduct = draw_conduct();
    errand.large = dice_.percent(habits_.large) ? 1 : 0;
    if (dice_.percent(habits_.long_tasks)) errand.length = dice_.one_of<std::uint8_t>({2, 3, 4, 5});
    wish.memoized = dice_.percent(habits_.memoized);
    // So that calls meet their like, among all clients.
    if (wish.memoized) errand.salt = dice_.one_of({0U, 1U});
    if (errand.conduct == Conduct::hangs) {
      wish.options.timeout_s = dice_.one_of({wish.memoized ? 1.0 : 0.0, 0.05, 3.0});
    }
    wish.errands = {errand};
    const auto number = futures_.start(wish, dice_.percent(habits_.large / 4));
    if (number && dice_.percent(20)) futures_.fetch(*number);
  }

  /// x = step(x), keeping only the last.
  void chain() {
    const std::size_t kernel = any_kernel();
    std::vector<std::size_t> inputs = draw_inputs(1);
    for (std::size_t step = 0, steps = dice_.between(3, 40); step < steps; ++step) {
      Errand errand = sound_errand(kernel);
      errand.large = dice_.percent(habits_.large) ? 1 : 0;
      if (dice_.percent(habits_.misconduct)) errand.conduct = Conduct::crashes_once;
      const auto number = futures_.start({.errands = {errand}, .inputs = inputs});
      if (!number) return;
      if (step > 0) futures_.drop(inputs.front());
      inputs = {*number};
    }
  }

  void map() {
    const std::size_t kernel = any_kernel();
    Wish wish{.kind = Wish::Kind::map, .inputs = draw_inputs(1), .options = draw_options()};
    wish.memoized = dice_.percent(habits_.memoized / 2);
    const bool large = dice_.percent(habits_.large / 3);
    wish.errands.resize(dice_.between(1, large ? 3 : dice_.one_of({8, 60})));
    for (Errand& errand : wish.errands) {
      errand = sound_errand(kernel);
      errand.large = large ? 1 : 0;
      if (dice_.percent(50)) errand.conduct = draw_conduct();
      if (errand.conduct == Conduct::hangs) wish.options.timeout_s = 1;
    }
    // By then a piece has several rows.
    if (wish.errands.size() > 20 && dice_.percent(10 * habits_.poison)) {
      wish.errands[wish.errands.size() / 2].conduct = Conduct::kills_worker;
    }
    futures_.start(wish);
  }

  void put() {
    Errand errand = sound_errand(0);
    errand.large = dice_.percent(habits_.large) ? 1 : 0;
    futures_.start({.kind = Wish::Kind::put, .errands = {errand}});
  }

  void make_request() {
    if (dice_.percent(50)) return futures_.release(any_kernel());
    dice_.percent(50) ? futures_.publish(any_kernel()) : futures_.ask_for_status();
  }

  World& world_;
  Dice& dice_;
  const Habits& habits_;
  Futures& futures_;
};

}  // namespace

void act(World& world, Futures& futures) { User(world, futures).act(); }

}  // namespace kernelcast::simulator
