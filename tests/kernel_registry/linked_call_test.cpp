// Calls whose arguments are members of other sequences.
#include "kernel_registry/linked_call.hpp"

#include <catch2/catch.hpp>

#include "called_kernel.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;
using Catch::Contains;

namespace {

/// Another task's results.
struct Sequence {
  Sequence& add(const Type& type, const Value& value) {
    types.push_back(type);
    pack_value(bytes, 0, type, value.view());
    return *this;
  }

  std::vector<Type> types;
  Buffer bytes;
};

/// Calls a kernel of one result, whose first argument is the sequence's last member.
Value call_with(CalledKernel& kernel, const Sequence& sequence,
                std::vector<LinkedArgument> others = {}, std::int64_t rows = 0) {
  const Signature& signature = kernel.definition().signature;
  const auto inputs = inputs_of(signature);
  const std::uint8_t leading = check_link(inputs[0], sequence.types.back(), rows == 0);
  const Link link{sequence.types, static_cast<std::uint32_t>(sequence.types.size() - 1)};
  others.insert(others.begin(), {link, leading});
  Buffer arguments;
  pack_linked(arguments, inputs, others, rows);

  Buffer results;
  const std::array values{sequence.bytes.span()};
  const auto outcome =
      call_linked(kernel.caller(), inputs, arguments.span(), values, rows, results);
  if (outcome.failure) throw_failure(*outcome.failure);
  Type type = results_of(signature)[0].type;
  ByteReader reader(results.span());
  if (rows != 0)
    return {type.element, {rows}, Bytes::copy_of(unpack_column(reader, type, rows).data)};
  type.rank += leading;
  return Value::copy_of(type, unpack_value(reader, type));
}

template <class T>
Sequence number(Kind kind, T value) {
  return std::move(Sequence().add(Type::of(kind), one(value)));
}

}  // namespace

TEST_CASE("a link finds its member among others and uses it where it is") {
  auto where =
      CalledKernel::c("long where(const double *x, long n) { return (long)x + n; }", "x[n]");
  Sequence results;
  results.add(Type::string(), characters("odd")).add(Type::of(Kind::int8), one<std::int8_t>(1));
  results.add(Type::of(Kind::float64, 1), many<double>({1, 2}));
  const auto end = reinterpret_cast<std::int64_t>(results.bytes.data() + results.bytes.size());
  CHECK(as<std::int64_t>(call_with(where, results)) == end - 16 + 2);
}

TEST_CASE("a linked array converts safely and broadcasts or goes whole to each row") {
  auto scaled = CalledKernel::c(
      "double f(const double *x, long n, double k) { return k * x[n - 1]; }", "x[n]");
  const Value ten = one(10.0);
  Sequence matrix;
  matrix.add(Type::of(Kind::int16, 2), many<std::int16_t>({1, -2, 3, 4}, {2, 2}));
  CHECK(elements_of<double>(call_with(scaled, matrix, {{ten.view()}})) == std::vector{-20.0, 40.0});

  Sequence vector;
  vector.add(Type::of(Kind::float32, 1), many<float>({0, 0.5F}));
  const Value factors = many<double>({2, 4, 6});
  const ColumnView column{Layout::dense, factors.data.span()};
  CHECK(elements_of<double>(call_with(scaled, vector, {{column}}, 3)) ==
        std::vector{1.0, 2.0, 3.0});
  CHECK_THROWS_WITH(call_with(scaled, matrix, {{column}}, 3), Contains("x is int16[:,:]"));

  Sequence waves;
  waves.add(Type::of(Kind::complex64, 1), many<double>({0}));
  CHECK_THROWS_AS(call_with(scaled, waves, {{ten.view()}}), ArgumentError);
}

TEST_CASE("a linked number narrows if it fits and rounds but loses no fraction") {
  auto narrow = CalledKernel::c("int f(signed char x) { return x; }");
  CHECK(as<int>(call_with(narrow, number<std::int64_t>(Kind::int64, -128))) == -128);
  CHECK_THROWS_WITH(call_with(narrow, number<std::int64_t>(Kind::int64, 128)),
                    Contains("128, which doesn't fit"));
  CHECK_THROWS_WITH(call_with(narrow, number(Kind::uint64, UINT64_MAX)),
                    Contains("18446744073709551615"));
  CHECK_THROWS_WITH(call_with(narrow, number(Kind::float64, 1.0)), Contains("x is float64"));

  auto single = CalledKernel::c("float f(float x) { return x; }");
  CHECK(as<float>(call_with(single, number(Kind::float64, 0.1))) == 0.1F);
  CHECK(as<float>(call_with(single, number<std::int64_t>(Kind::int64, -7))) == -7.0F);
}

TEST_CASE("linked records match by their names or else by their layout") {
  const auto pair = [](const char* first, const char* second) {
    const Element real = Element::of(Kind::float64);
    return Type{{Kind::record, 16, 8, {{first, 0, real}, {second, 8, real}}}};
  };
  const Port point{"p", pair("x", "y")};
  CHECK(check_link(point, pair("x", "y"), false) == 0);
  CHECK(check_link(point, pair("", ""), false) == 0);
  CHECK(check_link(point, pair("y", "x"), false) == 0);
  CHECK_THROWS_AS(check_link(point, pair("x", "z"), false), ArgumentError);
}

TEST_CASE("a value that is cut short fails its call") {
  auto first = CalledKernel::c("double f(const double *x, long n) { return x[0]; }", "x[n]");
  Sequence cut;
  cut.add(Type::of(Kind::float64, 1), many<double>({1, 2})).bytes.truncate(20);
  CHECK_THROWS_WITH(call_with(first, cut), Contains("don't follow the signature"));
}
