// Calls whose arguments have extra leading axes.
#include "kernel_registry/broadcasting.hpp"

#include <array>
#include <numeric>
#include <random>

#include <catch2/catch.hpp>

#include "called_kernel.hpp"

namespace kernelcast::testing {
namespace {

using Catch::Contains;
using Ints = std::vector<int>;
using Shape = std::vector<std::int64_t>;

std::size_t count_of(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies());
}

/// 0, 1, 2 and so on.
Value counting(const Shape& shape) {
  Ints elements(count_of(shape));
  std::iota(elements.begin(), elements.end(), 0);
  return {{}, shape, many(elements).data};
}

/// Whatever axes an argument has beyond its input's are leading ones. Throws the failure.
Values broadcast(CalledKernel& kernel, const Values& arguments) {
  const auto inputs = inputs_of(kernel.definition().signature);
  const auto ports = results_of(kernel.definition().signature);
  std::vector<ValueView> views;
  std::vector<std::uint8_t> leading;
  for (const Value& argument : arguments) {
    leading.push_back(
        static_cast<std::uint8_t>(argument.extents.size() - inputs[views.size()].type.rank));
    views.push_back(argument.view());
  }
  Buffer packed;
  pack_broadcast(packed, inputs, views, leading);
  const Bytes packed_before = Bytes::copy_of(packed.span());
  RestlessSink sink;
  if (const auto failure = kernel.caller().call_broadcast(packed.span(), sink).failure) {
    CHECK(sink.empty());
    throw_failure(*failure);
  }
  CHECK(packed_before == Bytes::copy_of(packed.span()));

  const std::size_t rank = broadcast_shape(inputs, ports, views, leading).size();
  ByteReader reader(sink.span());
  Values results;
  for (const Port& port : ports) {
    const Type type = with_leading_axes(port.type, rank);
    results.push_back(Value::copy_of(type, unpack_value(reader, type)));
  }
  CHECK(reader.done());
  return results;
}

/// Which row of an argument with these leading axes belongs to a position of `shape`.
int row_at(const Shape& leading, const Shape& shape, std::int64_t position) {
  std::int64_t row = 0;
  std::int64_t step = 1;
  for (std::size_t back = 1; back <= leading.size(); ++back) {
    const std::int64_t length = leading[leading.size() - back];
    row += step * (position % shape[shape.size() - back] % length);
    position /= shape[shape.size() - back];
    step *= length;
  }
  return static_cast<int>(row);
}

/// Leading axes for three arguments, with lengths on both sides of each size of block.
std::array<Shape, 3> random_axes(std::mt19937& random) {
  constexpr std::array lengths{1, 2, 3, 5, 31, 33, 70, 2500};
  Shape shape;
  for (auto left = 1 + (random() % 4); left > 0; --left) {
    shape.push_back(lengths.at(random() % lengths.size()));
    if (count_of(shape) > 30'000) shape.back() = 1;
  }
  std::array<Shape, 3> axes;
  for (Shape& own : axes) {
    own.assign(shape.begin() + static_cast<int>(random() % (shape.size() + 1)), shape.end());
    for (std::int64_t& length : own) length = random() % 3 == 0 ? 1 : length;
  }
  return axes;
}

const char* const repeat_source = R"(
  #include <tuple>
  #include <vector>
  std::tuple<int, std::vector<int>, int> repeat(int n, int x) {
    return {x + 1, std::vector<int>(n, x), -x};
  })";

}  // namespace

TEST_CASE("Each position of a broadcast gets its own rows of scalars and arrays and inouts") {
  auto scalars = CalledKernel::c(
      "long mix(int a, int b, int c) { return a + (b * 1L << 20) + (c * 1L << 40); }");
  auto arrays = CalledKernel::c(R"(
    long mix(int a, const int *b, int n, int *c) {
      return a + (b[n - 1] / n * 1L << 20) + ((*c)++ * 1L << 40);
    })",
                                "b[n] inout c[]");
  std::mt19937 random(Catch::rngSeed());
  for (int round = 0; round < 400; ++round) {
    const auto [a, b, c] = random_axes(random);
    const bool has_arrays = round % 2 == 1;
    Shape whole_b = b;
    if (has_arrays) whole_b.push_back(round % 4 == 1 ? 3 : 17);
    CAPTURE(a, whole_b, c, has_arrays);
    const Values results =
        broadcast(has_arrays ? arrays : scalars, {counting(a), counting(whole_b), counting(c)});

    Shape shape(std::max({a.size(), b.size(), c.size()}), 1);
    for (const Shape& own : {a, b, c}) {
      std::transform(own.rbegin(), own.rend(), shape.rbegin(), shape.rbegin(), std::ranges::max);
    }
    REQUIRE(results[0].extents == shape);
    std::vector<long> mixed;
    Ints changed;
    for (std::int64_t at = 0; std::cmp_less(at, count_of(shape)); ++at) {
      mixed.push_back(row_at(a, shape, at) + (long{row_at(b, shape, at)} << 20) +
                      (long{row_at(c, shape, at)} << 40));
      changed.push_back(row_at(c, shape, at) + 1);
    }
    REQUIRE((elements_of<long>(results[0]) == mixed));
    if (has_arrays) REQUIRE((elements_of<int>(results[1]) == changed));
  }
}

TEST_CASE("Leading axes that disagree are refused and so are own axes even with no position") {
  auto dot = CalledKernel::c("int dot(const int *x, const int *y, int n) { return x[0] * y[0]; }",
                             "x[n] y[n]");
  CHECK_THROWS_WITH(broadcast(dot, {counting({3, 2}), counting({5, 4, 2})}),
                    Contains("don't broadcast") && Contains("int32[3,2]") && Contains("[5,4]"));
  CHECK_THROWS_AS(broadcast(dot, {counting({0, 2}), counting({4, 2})}), ArgumentError);
  CHECK_THROWS_WITH(broadcast(dot, {counting({4, 2}), counting({4, 1})}), Contains("= 2"));
  CHECK_THROWS_WITH(broadcast(dot, {counting({0, 2}), counting({3})}), Contains("= 2"));
  CHECK_THROWS_WITH(broadcast(dot, {counting(Shape(33, 1)), counting({1})}), Contains("33 axes"));
}

TEST_CASE("With an empty leading axis the kernel doesn't run and results keep their shapes") {
  auto never = CalledKernel::cpp(R"(
    #include <vector>
    std::vector<int> never(int *x, int n, int k, int *y, int *z, int *used) { throw 1; })",
                                 "inout x[n] out y[n+1,k] out z[n,2]:used out used[]");
  const Values results = broadcast(never, {counting({2, 0, 3}), one(5)});
  CHECK(results[0].extents == Shape{2, 0, 0});
  CHECK(results[1].extents == Shape{2, 0, 3});
  CHECK(results[2].extents == Shape{2, 0, 4, 5});
  CHECK(results[3].extents == Shape{2, 0, 0, 2});
  CHECK(broadcast(never, {counting({3}), counting({0})})[2].extents == Shape{0, 4, 0});
  CHECK_THROWS_AS(broadcast(never, {counting({2, 3}), one(5)}), KernelError);
}

TEST_CASE("Returned arrays are stacked if they agree in shape") {
  auto repeat = CalledKernel::cpp(repeat_source);
  const Values results = broadcast(repeat, {one(2), counting({3, 1})});
  CHECK(elements_of<int>(results[0]) == Ints{1, 2, 3});
  CHECK(results[1].extents == Shape{3, 1, 2});
  CHECK(elements_of<int>(results[1]) == Ints{0, 0, 1, 1, 2, 2});
  CHECK(elements_of<int>(results[2]) == Ints{0, -1, -2});
  CHECK_THROWS_WITH(broadcast(repeat, {many(Ints{2, 3}, {2, 1}), counting({4})}),
                    Contains("int32[2] at position [0,0] and int32[3] at [1,0]"));
}

TEST_CASE("An integer that sizes an output may vary only if the results still agree") {
  auto fill = CalledKernel::c(
      "void fill(int n, int *y) { for (int i = 0; i < n / 2; ++i) y[i] = n; }", "out y[n/2]");
  CHECK(elements_of<int>(broadcast(fill, {many(Ints{4, 4})})[0]) == Ints{4, 4, 4, 4});
  CHECK(elements_of<int>(broadcast(fill, {many(Ints{4, 5})})[0]) == Ints{4, 4, 5, 5});
  CHECK_THROWS_WITH(broadcast(fill, {many(Ints{4, 4, 6})}), Contains("int32[3] at [2]"));
  CHECK_THROWS_AS(broadcast(fill, {many(Ints{4, -4})}), ArgumentError);
}

TEST_CASE("Trimmed outputs are stacked if their lengths agree whatever their capacities") {
  auto some = CalledKernel::c("int some(int room, int n, int *y) { y[0] = room; return n; }",
                              "out y[room]:return");
  CHECK(elements_of<int>(broadcast(some, {many(Ints{3, 9}), one(2)})[0]) == Ints{3, 0, 9, 0});
  CHECK(elements_of<int>(broadcast(some, {one(7), many(Ints{1, 1})})[0]) == Ints{7, 7});
  CHECK_THROWS_WITH(broadcast(some, {one(7), many(Ints{1, 2})}), Contains("use map"));
}

TEST_CASE("Records broadcast and their padding is cleared") {
  auto tag = CalledKernel::c(R"(
    typedef struct { char mark; int value; } Tagged;
    Tagged tag(Tagged from, int by) { from.value += by; return from; })");
  const Value from{{}, {2, 1}, many(Ints{0x7F7F7F01, 10, 0x7F7F7F02, 20}).data};
  const Value tagged = broadcast(tag, {from, counting({2})})[0];
  CHECK(tagged.extents == Shape{2, 2});
  CHECK(tagged.data == many(Ints{1, 10, 1, 11, 2, 20, 2, 21}).data);
}

TEST_CASE("A string goes whole to every position but has no leading axes of its own") {
  auto pick = CalledKernel::c("int pick(const char *text, int at) { return text[at]; }");
  CHECK(elements_of<int>(broadcast(pick, {characters("ab"), counting({3})})[0]) ==
        Ints{'a', 'b', 0});
  CHECK_THROWS_WITH(broadcast(pick, {many(std::vector{'a', 'b'}, {2, 1}), one(0)}),
                    Contains("is a string"));
  auto name = CalledKernel::c("void name(int x, char *text) { text[0] = 'a'; }", "out text[4]");
  CHECK(string_of(broadcast(name, {one(1)})[0]) == "a");
  CHECK_THROWS_WITH(broadcast(name, {counting({2})}), Contains("is a string"));
}

TEST_CASE("A broadcast too large for the limit fails before it takes the memory") {
  auto add = CalledKernel::c("int add(int a, int b) { return a + b; }");
  CHECK_THROWS_AS(broadcast(add, {counting({1'000'000, 1}), counting({1'000'000})}), LimitError);
  auto repeat = CalledKernel::cpp(repeat_source);
  CHECK_THROWS_AS(broadcast(repeat, {one(1'000'000), counting({100'000})}), LimitError);
}

TEST_CASE("Packed broadcast arguments that are cut short or overlong are refused") {
  auto twice = CalledKernel::c("int twice(int a) { return 2 * a; }");
  const Value argument = counting({3});
  Buffer packed;
  pack_broadcast(packed, inputs_of(twice.definition().signature), std::array{argument.view()},
                 std::array<std::uint8_t, 1>{1});
  const std::size_t right_size = packed.size();
  packed.put('\0');
  for (std::size_t size = 0; size <= packed.size(); ++size) {
    Buffer results;
    const auto outcome = twice.caller().call_broadcast(packed.span().first(size), results);
    CHECK(outcome.failure.has_value() == (size != right_size));
  }
}

}  // namespace kernelcast::testing
