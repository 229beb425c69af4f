// `kernelcast cache` on memoized results.
#include <catch2/catch.hpp>

#include "desk.hpp"
#include "store/memo.hpp"
#include "store/memo_file.hpp"

namespace kernelcast::testing {
namespace {

using Catch::Contains;

TEST_CASE_METHOD(Desk, "The cache command lists and verifies and clears memoized results") {
  store::MemoStore memo(path("cache"));
  for (const char* results : {"one", "two", "three"})
    memo.store(digest_of(bytes_of(results)), bytes_of(results));
  CHECK_THAT(output({"cache"}),
             Contains("Memoized results: 12K of 10G, in 3 entries") && Contains("\nmemo "));
  CHECK_THAT(output({"cache", "--json"}),
             Contains(R"("entries": [], "memo": {"size_bytes": 12288)"));

  const std::string damaged = "memo/" + store::memo_name(digest_of(bytes_of("two")));
  replace_file(path("cache/" + damaged), bytes_of("short"), 0600);
  const Finished verified = kernelcast({"cache", "verify"});
  CHECK(verified.status.code == 1);
  CHECK_THAT(verified.out,
             Contains("Removed " + damaged + ": it is cut short") && Contains("Checked 3 entries"));

  CHECK_THAT(output({"cache", "prune"}), Contains("Removed 0 entries") && Contains("kept 2 (8K)"));
  CHECK_THAT(output({"cache", "prune", "--max-size", "0"}), Contains("Removed 2 entries (8K)"));
  CHECK_FALSE(memo.load(digest_of(bytes_of("one"))));
}

}  // namespace
}  // namespace kernelcast::testing
