// Files and arguments of the command line that are too large, or claim to be.
#include <catch2/catch.hpp>

#include "../cli/desk.hpp"
#include "../cli/samples.hpp"
#include "cli/arguments.hpp"
#include "cli/table.hpp"
#include "kernel_registry/definer.hpp"
#include "support/bounded_read.hpp"
#include "support/host.hpp"
#include "wire/cluster_file.hpp"

namespace kernelcast::testing {
namespace {

using Catch::Contains;
using namespace std::string_literals;

template <class Work>
std::string limit_from(Work work) {
  try {
    work();
  } catch (const LimitError& error) {
    return error.what();
  }
  return "it was accepted";
}

std::string limit_of_argument(const std::string& word,
                              const Type& type = Type::of(Kind::float64, 1)) {
  const Signature signature{{{"x", type, Role::input, std::vector<Extent>(type.rank)}}};
  return limit_from([&] { cli::read_positional(signature, std::vector{word}); });
}

std::string repeated(std::size_t count, std::string_view piece) {
  std::string text;
  while (count-- > 0) text += piece;
  return text;
}

TEST_CASE_METHOD(Desk, "a file is read up to its limit, and one without an end no further") {
  CHECK(read_file_within(write("five", "12345"), 5).size() == 5);
  CHECK_THROWS_AS(read_file_within(path("five"), 4), LimitError);
  CHECK_THAT(limit_from([] { read_file_within("/dev/zero", 100'000); }),
             Contains("/dev/zero is larger"));
}

TEST_CASE_METHOD(Desk, "a file that memory could not hold is refused unread") {
  const std::string name = GENERATE("x.npy", "x.csv", "x.kernel");
  std::filesystem::resize_file(write(name, ""), available_memory_bytes());
  const auto define = [&] { Definer(path("cache")).define(Source::file(path(name)), {}); };
  CHECK_THAT(name == "x.kernel" ? limit_from(define) : limit_of_argument(path(name)),
             Contains(name + " is larger than its limit"));
}

TEST_CASE_METHOD(Desk, "an npy header that claims too much is a LimitError") {
  const auto [file, reason] = GENERATE(table<std::string, std::string>({
      {npy("'<f8'", "(4294967296, 4294967296)", ""), "larger than any array"},
      {npy("'<f8'", "(" + repeated(33, "1,") + ")", ""), "33 axes"},
      {npy_with_header(std::string(5000, '('), ""), "nested over 128 deep"},
      {"\x93NUMPY\x02\0\xFF\xFF\xFF\xFF"s, "claims to be 4294967295 bytes"},
  }));
  CHECK_THAT(limit_of_argument(write("a.npy", file)),
             Contains("argument x") && Contains("a.npy") && Contains(reason));
}

TEST_CASE_METHOD(Desk, "lists that nest too deep are a LimitError, in a cell too") {
  CHECK_THAT(limit_of_argument(std::string(100'000, '[')), Contains("nested over 128 deep"));
  CHECK_THAT(limit_of_argument(std::string(33, '[') + std::string(33, ']')), Contains("33 axes"));
  const Type orders{order_element(), 1};
  CHECK_THAT(
      limit_of_argument(
          write("t.csv", "side,strike,at.x,at.y,tags\n1,1,1,1," + std::string(200, '[')), orders),
      Contains("row 2, column 5") && Contains("nested over"));
}

TEST_CASE_METHOD(Desk, "a cluster file's version that no integer holds is not taken for another") {
  const std::string version = GENERATE("1e42", "1.5", "4294967297");
  CHECK_THROWS_WITH(wire::read_cluster_file(write("c.json", "{\"version\": " + version + "}")),
                    Contains("version"));
}

TEST_CASE("a table has only so many columns and cells") {
  const auto read = [](const std::string& content) {
    const cli::TableText text(content, "t.csv");
    return cli::Table(text, text.find_numbers()).rows();
  };
  CHECK_THAT(limit_from([&] { read("1" + std::string(1 << 22, ',')); }),
             Contains("row 1 of the table has over 4194304 cells"));

  // Rows may leave out the nameless columns at the end, which then take no memory.
  const auto read_wide = [](std::size_t rows) {
    const std::string content = "x" + std::string(100'000, ',') + "\n" + repeated(rows, "1\n") +
                                "1" + std::string(100'000, ',') + "note\n";
    std::vector<std::string> header(100'001);
    header[0] = "x";
    return cli::Table({content, "t.csv"}, {',', 1, header}).rows();
  };
  CHECK(read_wide(2'000) == 2'001);
  CHECK_THAT(limit_from([&] { read_wide(100'000); }), Contains("t.csv has over 268435456 cells"));
}

TEST_CASE_METHOD(Desk, "the command names a limit that was passed, and exits with 2") {
  const std::string endless = write("endless.c", "#include \"/dev/zero\"\n");
  CHECK_THAT(output({"compile", endless, "-o", path("k.kernel")}),
             Contains("exit status 2") && Contains("passed its limit"));
}

}  // namespace
}  // namespace kernelcast::testing
