// Fetching a finished result waits for no unrelated work. Here that work never ends unless told to.
#include <csignal>
#include <future>

#include "harness/processes.hpp"
#include "rig.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;

namespace {

/// Whether the ramp arrives in time. `release` then lets the unrelated work end, and so the fetch.
template <class Release>
bool arrives_before(const Future<Numbers>& value, long count, const Release& release) {
  auto fetched = std::async(std::launch::async, [&] { return is_ramp(value.get(), 1, count); });
  const bool in_time = fetched.wait_for(std::chrono::seconds(20)) == std::future_status::ready;
  release();
  return fetched.get() && in_time;
}

std::vector<std::string> port_flags(bool has_port) {
  return {"--listen", has_port ? "127.0.0.1:0" : "none"};
}

}  // namespace

TEST_CASE_METHOD(Rig, "a result is fetched while every slot is busy") {
  const long count = GENERATE(10L, large);
  join({.name = "a", .slots = 2, .flags = port_flags(GENERATE(true, false))});
  const auto meet = define_meet(client);
  const auto value = client.submit(define_ramp(client), 1, count);
  const Tally tally;
  std::vector<Future<long>> busy(2);
  for (auto& task : busy) task = client.submit(meet, value, tally.path(), 3);
  REQUIRE(tally.reaches(2));
  CHECK(arrives_before(value, count, [&] { tally.add(); }));
  CHECK(client.gather(busy) == Numbers(2, ramp_sum(1, count)));
}

TEST_CASE_METHOD(Rig, "a result is fetched while its worker compiles") {
  const auto worker = join({"a"});
  const auto value = client.submit(define_ramp(client), 1, large);
  value.wait();
  std::vector<pid_t> helpers = descendants_of(worker.process.pid());
  std::erase_if(helpers,
                [](pid_t pid) { return status_field(proc(pid), "Name") != "kernelcast-comp"; });
  REQUIRE_FALSE(helpers.empty());

  for (const pid_t helper : helpers) ::kill(helper, SIGSTOP);
  const auto uncompiled = client.submit(define_add(client), 1, 2);
  CHECK(eventually([&] { return client.status().workers.at(0).definitions_received == 2; }));
  CHECK(arrives_before(value, large, [&] {
    CHECK_FALSE(uncompiled.done());
    for (const pid_t helper : helpers) ::kill(helper, SIGCONT);
  }));
  CHECK(result_of(uncompiled) == 3);
}

TEST_CASE_METHOD(Rig, "a result is fetched while another client's transfer is stuck") {
  const long count = GENERATE(10L, large);
  const bool is_upload = GENERATE(true, false);
  CAPTURE(count, is_upload);
  join({.name = "a", .flags = port_flags(false)});
  Meter& slow_link = network.add_link();
  Client other = Client::connect(slow_link.file());
  slow_link.stall_after(mebibyte);
  auto bulk = std::async(std::launch::async, [&] {
    return is_upload ? other.submit(define_next(other), ramp(0, 4 * large)).get()
                     : other.submit(define_ramp(other), 1, 4 * large).get();
  });
  CHECK(eventually([&] { return slow_link.is_stalled(); }));

  const auto value = client.submit(define_ramp(client), 1, count);
  CHECK(arrives_before(value, count, [&] { slow_link.resume(); }));
  CHECK(is_ramp(bulk.get(), 1, 4 * large));
}

TEST_CASE_METHOD(Rig, "tasks and results pass a client's and a worker's own stuck transfers") {
  const auto worker = join({"a"});
  const auto make_ramp = define_ramp(client);
  Meter& slow_link = GENERATE(true, false) ? link : worker.link;
  slow_link.stall_after(mebibyte);
  const auto bulk = client.submit(define_sum(client), ramp(0, 4 * large));
  REQUIRE(eventually([&] { return slow_link.is_stalled(); }));

  const long count = GENERATE(10L, large);
  CHECK(arrives_before(client.submit(make_ramp, 1, count), count, [&] { slow_link.resume(); }));
  CHECK(result_of(bulk) == ramp_sum(0, 4 * large));
}
