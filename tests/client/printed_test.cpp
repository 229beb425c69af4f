// The bound on what a map's pieces print.
#include "client/printed.hpp"

#include <catch2/catch.hpp>

using kernelcast::detail::Printed;

TEST_CASE("too much output keeps its first rows, in whichever order they come") {
  Printed printed;
  printed.add(9, "last");
  printed.add(5, std::string(Printed::most_bytes, 'x'));
  printed.add(0, "first");
  const bool right = printed.text() == "first" + std::string(Printed::most_bytes - 5, 'x') +
                                           "\n[9 more bytes were printed]\n";
  CHECK(right);
}

TEST_CASE("what a piece prints when it runs again takes the place of what it printed before") {
  Printed printed;
  printed.add(0, "first ");
  printed.add(1, "lost");
  printed.add(1, "second");
  CHECK(printed.text() == "first second");
}
