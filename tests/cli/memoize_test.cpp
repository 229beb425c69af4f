// `--memoize`, through the real program.
#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

#include "desk.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;

TEST_CASE_METHOD(Desk, "a memoized call or row runs once across commands and clusters") {
  const auto counted = write("counted.c", R"(
      #include <stdio.h>
      int square(int x) {
        FILE *runs = fopen(RUNS, "a");
        fputc('.', runs);
        fclose(runs);
        return x * x;
      })");
  const auto command = [&](std::vector<std::string> words) {
    words.insert(words.end(), {"--memoize", "--json", "-D", "RUNS=\"" + path("runs") + '"'});
    return nlohmann::json::parse(output(words));
  };

  CHECK(command({"run", counted, "3"})["timing"]["memoized"] == false);
  const auto again = command({"run", counted, "3"});
  CHECK(again["result"] == 9);
  CHECK(again["timing"]["memoized"] == true);
  CHECK(read("runs") == ".");

  command({"map", counted, write("few.csv", "x\n4\n5\n4\n")});
  CHECK(read("runs") == "...");
  const auto more = command({"map", counted, write("more.csv", "x\n5\n6\n4\n")});
  CHECK(more["result"][1]["result"] == 36);
  CHECK(more["result"][2]["result"] == 16);
  CHECK(read("runs") == "....");
}
