// Lists of strings and of arrays, as the real program reads and writes them.
#include <catch2/catch.hpp>

#include "desk.hpp"

namespace kernelcast::testing {
namespace {

using Catch::Contains;

struct DeskWithLists : Desk {
  const std::string words = write("words.cpp", R"(
    #include <string>
    #include <vector>
    auto same(std::vector<std::string> words) { return words; })");
  const std::string series = write("series.cpp", R"(
    #include <vector>
    auto same(std::vector<std::vector<int>> series) { return series; })");
};

TEST_CASE_METHOD(DeskWithLists, "run takes a list as JSON or from a JSON file and prints JSON") {
  CHECK(output({"run", words, R"(["a,b", "", "\ud83d\ude00"])"}) == "[\"a,b\", \"\", \"😀\"]\n");
  CHECK(output({"run", words, "[]"}) == "[]\n");
  CHECK(output({"run", series, write("s.json", "[[1, 2], [], [3]]\n")}) == "[[1, 2], [], [3]]\n");
}

TEST_CASE_METHOD(DeskWithLists, "a wrong item of a list is named by its place") {
  CHECK_THAT(output({"run", series, "[[1], 2]"}), Contains("at [1]: expected int32[:]"));
  CHECK_THAT(output({"run", words, "[1]"}), Contains("at [0]: expected a string in quotes"));
  CHECK_THAT(output({"run", words, "a"}), Contains("not a list in square brackets"));
}

TEST_CASE_METHOD(DeskWithLists, "a map's cells hold lists, and a .npy file is refused for them") {
  const std::string table = write("t.csv", "series\n\"[[1],[2,3]]\"\n[]\n");
  CHECK_THAT(output({"map", series, table}), Contains("\"[[1], [2, 3]]\"") && Contains("\"[]\""));
  CHECK_THAT(output({"map", series, table, "-o", path("o.npy")}), Contains("can't hold"));
  CHECK_THAT(output({"run", series, "[]", "-o", path("o.npy")}), Contains("can't hold"));
}

}  // namespace
}  // namespace kernelcast::testing
