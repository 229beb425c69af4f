// The reasons that are given for the front end's last run on a source.
#include <ctime>

#include "counted_definer.hpp"

namespace kernelcast::testing {
namespace {

using Sentences = std::vector<std::string>;

class Explained : public CountedDefiner {
 public:
  Explained() {
    put("a.c", "#include <k.h>\nint f(void) { return K; }");
    put("last/k.h", "#define K 1");
    fs::create_directory("first");
    first_reasons = reasons();
  }

  void put(const char* path, const char* content) const { write_file(root + path, content); }

  /// Each call has a Definer of its own, so all that it knows comes from the disk.
  Sentences reasons() {
    last = Definer(cache).trace(Source::file("a.c"), options);
    return last.history.value().reasons;
  }

  std::string root = fs::current_path().string() + '/';
  KernelOptions options{.include_dirs = {"first", "last"}};
  Sentences first_reasons;
};

TEST_CASE_METHOD(Explained, "The history tells of the first time and then of an edited source") {
  CHECK(first_reasons == Sentences{"this is the first time that the cache has seen the source"});
  CHECK_FALSE(last.history->previous_id);
  const KernelId first = last.definition.id;
  const auto start_s = std::time(nullptr);
  put("a.c", "int f(void) { return 5; }");
  CHECK(reasons() == Sentences{"the source a.c changed"});
  CHECK(last.history->previous_id == first);
  CHECK(last.history->when_s >= start_s);
}

TEST_CASE_METHOD(Explained, "The history names the header that changed or appeared or went") {
  put("first/k.h", "#define K 2");
  CHECK(reasons() == Sentences{"the header " + root + "first/k.h appeared"});
  put("first/k.h", "#define K 3");
  CHECK(reasons() == Sentences{"the header " + root + "first/k.h changed"});
  fs::remove("first/k.h");
  put("last/k.h", "#define K 4");
  CHECK(reasons() == Sentences{"the header " + root + "first/k.h went"});
}

TEST_CASE_METHOD(Explained, "The history names the option or variable that differed and how") {
  options.defines = {"A=1"};
  CHECK(reasons() == Sentences{R"(the option defines was not set and is now "A=1")"});
  options.defines = {"A=2", "B"};
  CHECK(reasons() == Sentences{R"(the option defines was "A=1" and is now "A=2", "B")"});
  const Variable variable("CPATH", "more");
  REQUIRE(reasons().size() == 1);
  CHECK_THAT(reasons()[0], Catch::StartsWith("the environment variable CPATH was") &&
                               Catch::EndsWith(R"(is now "more")"));
}

TEST_CASE_METHOD(Explained, "The history tells of a new compiler and an eviction and the time") {
  install_helper(real_helper);
  CHECK(reasons() == Sentences{"the compiler changed"});
  for (const auto& entry : fs::directory_iterator(cache)) {
    if (entry.path().extension() == ".define") fs::remove(entry);
  }
  CHECK(reasons() == Sentences{"its entry had been evicted from the cache"});
  put("last/k.h", "#define K sizeof __TIME__");
  reasons();
  CHECK_THAT(reasons().at(0), Catch::Contains("__TIME__"));
}

TEST_CASE_METHOD(Explained, "Neither a hit nor an error overwrites the history") {
  put("last/k.h", "#define K 2");
  const Sentences changed = reasons();
  put("last/k.h", "#error no");
  CHECK_THROWS_AS(reasons(), CompileError);
  put("last/k.h", "#define K 1");
  CHECK(reasons() == changed);
  CHECK_FALSE(last.ran_compiler);
}

}  // namespace
}  // namespace kernelcast::testing
