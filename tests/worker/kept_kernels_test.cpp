// What a worker keeps of its kernels from one connection to the next.
#include <catch2/catch.hpp>

#include "rig.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;
using wire::KernelRef;
using wire::KernelState;

namespace {

Digest id_named(const std::string& name) { return digest_of(bytes_of(name)); }

void define(Rig& rig, std::uint32_t ref, const std::string& name) {
  rig.tell(wire::Define{KernelRef{ref}, id_named(name)});
  CHECK(rig.inbox.take<wire::KernelReport>().state == KernelState::received);
}

/// Returns the worker's number for it. Its libraries' digest is its ID.
KernelRef define_cached(Rig& rig, std::uint32_t ref, const std::string& name) {
  define(rig, ref, name);
  const auto number = static_cast<KernelRef>(rig.compilers.looked_up.back());
  rig.core.kernels().on_cache_hit(number, "new", id_named(name));
  rig.pass({});
  rig.inbox.clear();
  return number;
}

KernelRef number_that_runs(Rig& rig, std::uint32_t ref) {
  rig.tell(wire::Tasks{.kernel = KernelRef{ref}}, wire::TaskRecord{1});
  rig.complete(0);
  return rig.runners[0].given.tasks.at(0).kernel;
}

}  // namespace

TEST_CASE("a new scheduler finds kept kernels by ID, whatever its refs meant before") {
  Rig rig;
  const KernelRef first = define_cached(rig, 1, "first");
  const KernelRef second = define_cached(rig, 2, "second");
  rig.reconnect();
  CHECK_THROWS_AS(number_that_runs(rig, 1), FormatError);

  define(rig, 1, "second");
  const auto report = rig.inbox.take<wire::KernelReport>();
  CHECK(report.kernel == KernelRef{1});
  CHECK(report.state == KernelState::ready);
  CHECK(report.libraries == id_named("second"));
  CHECK(rig.compilers.looked_up.size() == 2);

  const KernelRef third = define_cached(rig, 2, "third");
  CHECK((third != first && third != second));
  CHECK(number_that_runs(rig, 1) == second);
  CHECK(number_that_runs(rig, 2) == third);
  CHECK(rig.let_go_of.empty());

  rig.tell(wire::Forget{KernelRef{1}});
  CHECK(rig.compilers.dropped == std::vector{static_cast<int>(second)});
  CHECK(rig.let_go_of == rig.compilers.dropped);
}

TEST_CASE("a build goes on without a connection, and is reported only to who asks") {
  const bool ends_first = GENERATE(false, true);
  Rig rig;
  const auto finish = [&] {
    rig.core.kernels().on_built(KernelRef{1}, true, "new", {});
    rig.pass({});
  };
  define(rig, 5, "slow");
  rig.core.kernels().on_cache_miss(KernelRef{1});
  rig.reconnect();
  if (ends_first) finish();
  CHECK(rig.inbox.empty());
  define(rig, 8, "slow");
  if (!ends_first) finish();
  const auto report = rig.inbox.take<wire::KernelReport>();
  CHECK(report.kernel == KernelRef{8});
  CHECK(report.state == KernelState::ready);
  CHECK(report.counts.compilations == 1);
  CHECK(rig.compilers.builds == std::vector{1});
}

TEST_CASE("kept kernels that nobody names give way in time and in number") {
  Rig rig;
  define_cached(rig, 1, "named");
  define_cached(rig, 2, "ready");
  define(rig, 3, "unready");
  rig.reconnect();
  define(rig, 1, "named");
  rig.pass(wire::remnant_patience);
  rig.tell(wire::Urge{KernelRef{1}});
  CHECK(rig.let_go_of == std::vector{2, 3});
  CHECK(rig.compilers.dropped == std::vector{3});

  for (std::uint32_t ref = 2; ref <= worker::Kernels::most_kept + 5; ++ref) {
    rig.tell(wire::Define{KernelRef{ref}, id_named(std::to_string(ref))});
  }
  CHECK(rig.compilers.dropped == std::vector{3, 2});
}
