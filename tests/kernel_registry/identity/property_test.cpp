// Random edits that keep a kernel's meaning keep its ID, and those that change its result change
// it.
#include <catch2/catch.hpp>
#include <fmt/core.h>

#include "harness/programs.hpp"
#include "kernel_registry/compiler_client.hpp"
#include "kernel_registry/definer.hpp"
#include "kernel_registry/loader.hpp"
#include "random_kernel.hpp"

namespace kernelcast::testing {
namespace {

using Numbers = std::vector<std::uint32_t>;

const Numbers pairs{0, 0, 1, 2, 7, 4, 1000, 70001, 0xFFFFFFFF, 0x80000003};

class RandomEdits {
 public:
  /// `--rng-seed` replaces `first_seed`. Each kernel has the next seed, so it can be replayed
  /// alone.
  void check(std::uint32_t first_seed, std::uint32_t kernels) {
    if (Catch::rngSeed() != 0) first_seed = Catch::rngSeed();
    fmt::print("The first seed is {}\n", first_seed);
    for (std::uint32_t made = 0; made < kernels; ++made) check_kernel(first_seed + made);
    CHECK(changed_results_ >= kernels / 2);
  }

 private:
  void check_kernel(std::uint32_t seed) {
    INFO("Replay this with --rng-seed " << seed);
    Dice dice(seed);
    const auto kernel = RandomKernel::make(seed % 2 == 0 ? Language::c : Language::cpp, dice);
    const Dice style(dice.below(1 << 30));
    const KernelText text = kernel.write(style);
    INFO("The kernel:\n" << text.header << text.source);
    const Definition original = define(text, kernel.language);
    const Numbers results = run(original);
    REQUIRE(results == kernel.results(pairs));

    for (int turn = 0; turn < 3; ++turn) {
      const KernelText same = kernel.write(Dice(dice.below(1 << 30)));
      INFO("Written another way:\n" << same.header << same.source);
      REQUIRE(define(same, kernel.language).id.hex() == original.id.hex());
    }
    // In the same style and files, often only the header or a define differs, and by one digit.
    for (int turn = 0; turn < 2; ++turn) {
      const RandomKernel edited = kernel.edited(dice);
      const KernelText other = edited.write(style);
      INFO("Edited:\n" << other.header << other.source);
      const Definition definition = define(other, kernel.language);
      const Numbers other_results = run(definition);
      REQUIRE(other_results == edited.results(pairs));
      if (other_results == results) continue;
      ++changed_results_;
      REQUIRE(definition.id != original.id);
    }
  }

  Definition define(const KernelText& text, Language language) {
    write_file(folder_.path() / "part.h", text.header);
    const auto path = folder_.path() / (language == Language::c ? "kernel.c" : "kernel.cpp");
    return definer_.define(Source::file(write_file(path, text.source)), text.options);
  }

  Numbers run(const Definition& definition) {
    Descriptor code = memory_file("kernel");
    write_all(code.get(), compiler_.build(definition.packed.body, "").span(), "the kernel");
    const LoadedKernel loaded(std::move(code));
    Caller caller(loaded, 1024);
    Numbers results;
    for (std::size_t at = 0; at < pairs.size(); at += 2) {
      const Buffer arguments(std::as_bytes(std::span(pairs).subspan(at, 2)));
      Buffer result;
      REQUIRE_FALSE(caller.call(arguments.span(), result).failure);
      results.push_back(ByteReader(result.span()).get<std::uint32_t>());
    }
    return results;
  }

  TemporaryFolder folder_;
  Definer definer_{folder_.path() / "cache"};
  CompilerClient compiler_;
  std::uint32_t changed_results_ = 0;
};

TEST_CASE_METHOD(RandomEdits, "The ID follows the meaning of a few random kernels") {
  check(1, 10);
}

TEST_CASE_METHOD(RandomEdits, "The ID follows the meaning of many random kernels", "[slow]") {
  check(1 + static_cast<std::uint32_t>(random_u64() % 1'000'000'000), 100);
}

}  // namespace
}  // namespace kernelcast::testing
