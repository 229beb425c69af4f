// The public headers, as a user's own compiler meets them.
#include <catch2/catch.hpp>

#include "harness/programs.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;

TEST_CASE("the public headers need nothing but themselves and pass GCC's warnings") {
  const TemporaryFolder folder;
  const auto program = write_file(folder.path() / "user.cpp", R"(
      #include <kernelcast/kernelcast.hpp>
      namespace kc = kernelcast;
      using namespace std::chrono_literals;
      struct Option { double strike; int legs[2]; };

      double use(kc::Client& client, const std::vector<Option>& book) {
        auto price = client.define<double(Option, std::span<const double>)>(kc::Source::file("p.c"),
                                                                            {.shapes = "x[n]"});
        auto bound = price.bind<double(Option)>({{"x", std::vector{1.0}}});
        return client.submit(bound, book[0]).get() +
               client.map(bound.options({.timeout = 5s}), book).partial().results[0];
      })");
  Command command{"g++",
                  {"-std=c++20", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", "-H", program}};
  for (const char* part : {"support", "wire", "kernel_registry", "client"}) {
    command.arguments.push_back(std::string("-I" KERNELCAST_SOURCE_DIR "/") + part + "/include");
  }
  const Finished compiled = run(command);
  CAPTURE(compiled.status.ok() ? "" : compiled.err);
  CHECK(compiled.status.ok());
  for (const char* library : {"boost", "fmt/", "llvm", "msgpack", "zmq"}) {
    CHECK(compiled.err.find(std::string("/usr/include/") + library) == std::string::npos);
  }
}
