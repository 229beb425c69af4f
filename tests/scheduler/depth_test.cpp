// How deep workers' queues are, and who may pass them.
#include "rig.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;

namespace {

/// A worker with two slots, and a client whose kernel is known to take 1 ms.
struct Sole : SchedulerRig {
  Sole() {
    answer(worker);
    teach(worker, client, kernel, 1e-3F);
  }

  std::size_t sent() { return inbox(worker).take_tasks().size(); }

  PeerId worker = add_worker(2);
  PeerId client = add_client();
  KernelRef kernel = define(client, "k");
  PeerId other = add_client();
};

}  // namespace

TEST_CASE_METHOD(Sole, "queues are deep only for a sole client that gives no priorities") {
  SECTION("alone, beside a client without kernels") {
    submit(client, kernel, 1, 100);
    CHECK(sent() == 32);
  }
  SECTION("in company") {
    define(other, "k");
    submit(client, kernel, 1, 100);
    CHECK(sent() == 8);
  }
  SECTION("alone again") {
    release(other, define(other, "k"));
    submit(client, kernel, 1, 100);
    CHECK(sent() == 32);
  }
  SECTION("with a second worker, unless little is left") {
    answer(add_worker(2));
    const auto [tasks, queued] = GENERATE(table<wire::TaskId, std::size_t>({{100, 8}, {200, 32}}));
    submit(client, kernel, 1, tasks);
    CHECK(sent() == queued);
  }
  SECTION("with priorities") {
    submit(client, kernel, 1, 100, {.priority = 1});
    CHECK(sent() == 8);
  }
}

TEST_CASE_METHOD(Sole, "a long task fills one slot's queue, whenever a second client comes") {
  const auto unknown = define(client, "long");
  answer(worker);
  submit(client, unknown, 1, 1);
  REQUIRE(sent() == 1);
  submit(other, define(other, "k"), 1, 100);
  CHECK(sent() == 4);
}

TEST_CASE_METHOD(Sole, "one brief task of a client with none under way passes a full queue") {
  const auto [run_s, passing] = GENERATE(table<float, std::size_t>({{1e-5F, 1}, {1e-3F, 0}}));
  const auto brief = define(other, "brief");
  answer(worker);
  teach(worker, other, brief, run_s);
  submit(client, kernel, 1, 100);
  REQUIRE(sent() == 8);
  submit(other, brief, 1, 10);
  CHECK(sent() == passing);
}

TEST_CASE_METHOD(Sole, "a brief task isn't left behind long ones, since any slot may end first") {
  const auto unknown = define(client, "long");
  answer(worker);
  const auto brief = define(other, "brief");
  answer(worker);
  teach(worker, other, brief, 1e-5F);
  submit(client, unknown, 1, 100);
  REQUIRE(sent() == 2);
  submit(other, brief, 1, 1);
  CHECK(sent() == 0);
}
