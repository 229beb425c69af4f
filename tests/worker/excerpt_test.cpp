// What is kept of a task's output.
#include "worker/excerpt.hpp"

#include <catch2/catch.hpp>

using namespace kernelcast::worker;

TEST_CASE("output is whole up to its limit and beyond that loses only its middle") {
  const std::size_t piece = GENERATE(1, 1000, 1'000'000);
  const std::size_t extra = GENERATE(0, 1, 300'000);
  constexpr std::size_t kept = Excerpt::end_bytes;
  std::string text;
  for (int number = 0; text.size() < (2 * kept) + extra; ++number) text += std::to_string(number);
  text.resize((2 * kept) + extra);

  Excerpt excerpt;
  for (std::size_t at = 0; at < text.size(); at += piece) excerpt.append(text.substr(at, piece));
  const std::string note = "\n[" + std::to_string(extra) + " bytes of output are left out]\n";
  CHECK((excerpt.take() ==
         text.substr(0, kept) + (extra > 0 ? note : "") + text.substr(kept + extra)));
  CHECK(excerpt.take().empty());
}

TEST_CASE("output is never cut within a character") {
  Excerpt excerpt;
  for (int count = 0; count < 30'000; ++count) excerpt.append("€");
  CHECK_THAT(excerpt.take(), Catch::Contains("€\n[24468 bytes of output are left out]\n€"));
}

TEST_CASE("a message quotes only the last few lines") {
  CHECK(last_lines_of("\n\n").empty());
  CHECK(last_lines_of("a\nb\n1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n") == "1\n2\n3\n4\n5\n6\n7\n8\n9\n10");
  CHECK(last_lines_of(std::string(5000, 'x')).size() == 1000);
  CHECK(last_lines_of({"a\0b", 3}) == "a b");
}
