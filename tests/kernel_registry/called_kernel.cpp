#include "called_kernel.hpp"

#include <algorithm>
#include <functional>

#include <catch2/catch.hpp>

#include "kernel_registry/native_cache.hpp"

namespace kernelcast::testing {
namespace {

constexpr std::byte rubbish{0xA5};

/// Calls with a sink that already holds something, and returns what was appended.
Buffer results_from(const Buffer& arguments, const std::function<CallOutcome(ByteSink&)>& call) {
  const Bytes arguments_before = Bytes::copy_of(arguments.span());
  const std::string earlier(ByteSink::alignment, '#');
  RestlessSink sink;
  sink.append(bytes_of(earlier));
  const CallOutcome outcome = call(sink);
  CHECK(arguments_before == Bytes::copy_of(arguments.span()));
  REQUIRE(text_of(sink.span().first(earlier.size())) == earlier);
  if (outcome.failure) {
    CHECK(sink.size() == earlier.size());
    throw_failure(*outcome.failure);
  }
  return Buffer(sink.span().subspan(earlier.size()));
}

ValueView checked_view(const Value& value, const Type& type) {
  if (value.extents.size() != type.rank ||
      size_bytes_of(type, value.extents.data()) != value.data.size()) {
    throw std::logic_error("a test's argument is not of the type " + describe(type));
  }
  return value.view();
}

bool same(const Values& left, const Values& right) {
  return std::ranges::equal(left, right, [](const Value& a, const Value& b) {
    return a.extents == b.extents && a.data == b.data;
  });
}

std::optional<Failure> failure_in(const std::function<void()>& call) {
  try {
    call();
    return std::nullopt;
  } catch (const Error& error) {
    return failure_of(error, FailureKind::cluster);
  }
}

}  // namespace

void RestlessSink::grow(std::size_t capacity) {
  std::byte* const home = homes_.emplace_back().extend(capacity);
  std::fill_n(home, capacity, rubbish);
  std::copy_n(data_, size_, home);
  std::fill_n(data_, size_, rubbish);
  data_ = home;
  capacity_ = capacity;
}

Descriptor native_code_of(const Definition& definition) {
  const TemporaryFolder folder;
  CompilerClient compiler;
  return NativeCache(folder.path(), "", compiler)
      .obtain(definition.id, definition.packed.body)
      .file;
}

CalledKernel::CalledKernel(const Source& source, const KernelOptions& options,
                           std::size_t max_result_bytes)
    : CalledKernel(CompilerClient().define(source, options), max_result_bytes) {}

CalledKernel::CalledKernel(Definition definition, std::size_t max_result_bytes)
    : definition_(std::move(definition)),
      loaded_(native_code_of(definition_)),
      caller_(loaded_, max_result_bytes) {}

CalledKernel CalledKernel::c(const std::string& code, std::string shapes,
                             std::size_t max_result_bytes) {
  return {Source::text(code, Language::c), {.shapes = std::move(shapes)}, max_result_bytes};
}

CalledKernel CalledKernel::cpp(const std::string& code, std::string shapes,
                               std::size_t max_result_bytes) {
  return {Source::text(code, Language::cpp), {.shapes = std::move(shapes)}, max_result_bytes};
}

Buffer CalledKernel::pack(const Values& arguments) const {
  const std::vector<Port> inputs = inputs_of(definition_.signature);
  REQUIRE(arguments.size() == inputs.size());
  Buffer packed;
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    pack_value(packed, 0, inputs[input].type, checked_view(arguments[input], inputs[input].type));
  }
  return packed;
}

Values CalledKernel::call_once(const Values& arguments) {
  const Buffer packed = pack(arguments);
  const Buffer results =
      results_from(packed, [&](ByteSink& sink) { return caller_.call(packed.span(), sink); });
  ByteReader reader(results.span());
  Values values;
  for (const Port& port : results_of(definition_.signature)) {
    values.push_back(Value::copy_of(port.type, unpack_value(reader, port.type)));
  }
  CHECK(reader.done());
  return values;
}

std::vector<Values> CalledKernel::call_rows(const std::vector<Rows>& arguments, std::int64_t rows) {
  const std::vector<Port> inputs = inputs_of(definition_.signature);
  REQUIRE(arguments.size() == inputs.size());
  Buffer packed;
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    const Type& type = inputs[input].type;
    Column column(type);
    for (const Value& value : arguments[input].values) column.append(checked_view(value, type));
    if (arguments[input].is_whole) column = Column::whole(type, column.row(0));
    pack_column(packed, 0, type, column.slice(0, rows), rows);
  }
  const Buffer results = results_from(
      packed, [&](ByteSink& sink) { return caller_.call_rows(packed.span(), rows, sink); });

  ByteReader reader(results.span());
  std::vector<Values> by_row(static_cast<std::size_t>(rows));
  for (const Port& port : results_of(definition_.signature)) {
    Column column(port.type);
    column.append(unpack_column(reader, port.type, rows), rows);
    std::int64_t row = 0;
    for (Values& values : by_row) values.push_back(Value::copy_of(port.type, column.row(row++)));
  }
  CHECK(reader.done());
  return by_row;
}

Values CalledKernel::call(const Values& arguments) {
  constexpr std::int64_t rows = 3;
  Values alone;
  const auto failure = failure_in([&] { alone = call_once(arguments); });
  for (const bool whole : {true, false}) {
    CAPTURE(whole);
    std::vector<Rows> columns;
    for (const Value& value : arguments) {
      columns.push_back(whole ? Rows(value) : Rows(Values(rows, value)));
    }
    const auto rows_failure = failure_in([&] {
      for (const Values& row : call_rows(columns, rows)) CHECK(same(row, alone));
    });
    CHECK(rows_failure.value_or(Failure{}).message == failure.value_or(Failure{}).message);
  }
  if (failure) throw_failure(*failure);
  return alone;
}

Value CalledKernel::operator()(const Values& arguments) {
  const Values results = call(arguments);
  REQUIRE(results.size() == 1);
  return results.front();
}

}  // namespace kernelcast::testing
