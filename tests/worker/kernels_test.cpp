// The worker's decisions about definitions, with a pretended cache and compiler.
#include "worker/kernels.hpp"

#include <catch2/catch.hpp>

#include "harness/letters.hpp"

using namespace kernelcast;
using namespace kernelcast::worker;
using wire::KernelState;

namespace {

struct Rig final : Compilers {
  void look_up(const wire::Define& definition) override { last_number = definition.kernel; }
  void build(const wire::Define& definition) override {
    builds.push_back(static_cast<int>(definition.kernel));
  }

  void drop(KernelRef kernel) override { dropped.push_back(static_cast<int>(kernel)); }

  void define_uncached(std::uint32_t ref) {
    kernels.on_define({KernelRef{ref}});
    kernels.on_cache_miss(last_number);
  }

  wire::KernelReport last_report() {
    testing::Inbox inbox;
    inbox.deliver(outbox);
    auto report = inbox.take<wire::KernelReport>();
    while (!inbox.empty()) report = inbox.take<wire::KernelReport>();
    return report;
  }

  KernelRef last_number{};
  std::vector<int> builds;
  std::vector<int> dropped;
  wire::Outbox outbox;
  SpanLog spans{1};
  Kernels kernels{*this, outbox, spans, [](KernelRef /*number*/) {}};
};

}  // namespace

TEST_CASE("kernels compile one at a time and those with waiting tasks first") {
  Rig rig;
  for (const std::uint32_t ref : {1U, 2U, 3U}) rig.define_uncached(ref);
  rig.kernels.on_urge(KernelRef{3});
  CHECK(rig.builds == std::vector{1});
  rig.kernels.on_built(KernelRef{1}, true, "new", {});
  rig.kernels.on_built(KernelRef{3}, true, "new", {});
  CHECK(rig.builds == std::vector{1, 3, 2});
  CHECK(rig.last_report().counts.compilations == 2);
}

TEST_CASE("a cached kernel is ready while another compiles") {
  Rig rig;
  rig.define_uncached(1);
  rig.kernels.on_define({KernelRef{2}});
  rig.kernels.on_cache_hit(KernelRef{2}, "new", {});
  const auto report = rig.last_report();
  CHECK(report.kernel == KernelRef{2});
  CHECK(report.state == KernelState::ready);
  CHECK(report.counts.cache_loads == 1);
  CHECK(report.counts.definitions_received == 2);
  CHECK_FALSE(rig.kernels.find_ready(KernelRef{1}));
}

TEST_CASE("only a failure that would repeat is final") {
  Rig rig;
  rig.define_uncached(1);
  SECTION("the kernel's own") {
    rig.kernels.on_build_failed(KernelRef{1}, "bad", true);
    CHECK(rig.last_report().state == KernelState::declined);
    CHECK(rig.builds == std::vector{1});
  }
  SECTION("a CPU level that is too low") {
    rig.define_uncached(2);
    rig.kernels.on_unsuited(KernelRef{1}, "too old");
    const auto report = rig.last_report();
    CHECK(report.state == KernelState::unsuited);
    CHECK(report.reason == "too old");
    CHECK(rig.builds == std::vector{1, 2});
  }
  SECTION("a killed compiler") {
    rig.kernels.on_build_failed(KernelRef{1}, "killed", false);
    rig.kernels.on_build_failed(KernelRef{1}, "killed", false);
    CHECK(rig.last_report().state == KernelState::interrupted);
    rig.define_uncached(1);
    CHECK(rig.builds == std::vector{1, 1, 2});
  }
}

TEST_CASE("a forgotten kernel isn't compiled and its late code is dropped") {
  Rig rig;
  for (const std::uint32_t ref : {1U, 2U, 3U}) rig.define_uncached(ref);
  rig.kernels.on_forget(KernelRef{1});
  rig.kernels.on_forget(KernelRef{2});
  rig.dropped.clear();
  rig.kernels.on_built(KernelRef{1}, true, "new", {});
  CHECK(rig.dropped == std::vector{1});
  CHECK_FALSE(rig.kernels.find_ready(KernelRef{1}));
  CHECK(rig.builds == std::vector{1, 3});
}

TEST_CASE("waiting for another process to compile holds up no other kernel") {
  Rig rig;
  for (std::uint32_t ref = 1; ref <= max_builds + 2; ++ref) rig.define_uncached(ref);
  for (std::uint32_t ref = 1; ref <= max_builds; ++ref)
    rig.kernels.on_build_waiting(KernelRef{ref});
  CHECK(rig.builds.size() == max_builds);
  rig.kernels.on_built(KernelRef{1}, false, "new", {});
  rig.kernels.on_built(KernelRef{2}, false, "new", {});
  CHECK(rig.builds.size() == max_builds + 1);
}

TEST_CASE("a kernel that is ready is reported with its libraries' digest") {
  const Digest libraries = digest_of(bytes_of("libm 2.36"));
  Rig rig;
  rig.kernels.on_define({KernelRef{1}});
  SECTION("from the cache") { rig.kernels.on_cache_hit(KernelRef{1}, "new", libraries); }
  SECTION("built") {
    rig.kernels.on_cache_miss(KernelRef{1});
    rig.kernels.on_built(KernelRef{1}, GENERATE(true, false), "new", libraries);
  }
  CHECK(rig.last_report().libraries == libraries);
}
