#include "tests/fuzz/job_parsers.hpp"

#include "job_format/requests.hpp"
#include "job_format/rows.hpp"
#include "job_format/table_layout.hpp"

namespace kernelcast::fuzz {
namespace {

using namespace jobs;

constexpr std::int64_t part_rows = 3;

template <auto decode>
void parse_message(ByteSpan input) {
  const Bytes once = encode(decode(input));
  require(encode(surely([&] { return decode(once.span()); })) == once);
}

Seeds request_seeds() {
  return {encode(Request(Upload{"job", 0, {Part{}}, Header{}})), encode(Request(Read{"job"}))};
}

Seeds reply_seeds() { return {encode(Reply{{Summary{.failure = Failure{}}}, {Part{}}})}; }

void parse_layout(ByteSpan input) {
  const Bytes once = pack_layout(unpack_layout(input));
  require(pack_layout(surely([&] { return unpack_layout(once.span()); })) == once);
}

Seeds layout_seeds() { return {pack_layout({.header = {"x"}, .sources = {{0, 0, 4}}})}; }

void parse_shared(ByteSpan input) {
  const std::vector<Port> ports{{"x", take_type(input)}};
  const Shared shared = unpack_shared(Buffer(input).span(), ports);
  if (const auto& column = shared.at(0)) packed(column->type(), column->row(0));
}

Seeds shared_seeds() {
  Seeds seeds;
  for (const Type& type : types()) {
    const Column whole = Column::whole(type, sample_of(type).view());
    seeds.push_back(after(seeds.size(), pack_shared({&whole, 1}).span()));
  }
  return seeds;
}

void parse_results(ByteSpan input) {
  const std::vector<Port> ports{{"x", take_type(input)}};
  Assembly assembly(ports);
  assembly.add({Section::results, 1, part_rows, Bytes::copy_of(input)});
  const detail::MapResults results = std::move(assembly).finish(part_rows + 2, {});
  const Column& column = results.columns.at(0);
  require(column.rows() == part_rows + 2 && results.failures.size() >= 2);
  for (std::int64_t row = 0; row < column.rows(); ++row) packed(column.type(), column.row(row));
}

Seeds result_seeds() {
  Seeds seeds;
  for (const Type& type : types()) {
    detail::MapResults results{.failures = {{1, {FailureKind::kernel, "no root"}}}};
    Column& column = results.columns.emplace_back(type);
    while (column.rows() < part_rows) column.append(sample_of(type).view());
    seeds.push_back(
        after(seeds.size(), pack_results(results, 0, part_rows, "hello").at(0).part.data.span()));
  }
  return seeds;
}

}  // namespace

std::vector<Parser> job_parsers() {
  return {{"job-request", parse_message<decode_request>, only<FormatError>, request_seeds},
          {"job-reply", parse_message<decode_reply>, only<FormatError>, reply_seeds},
          {"job-layout", parse_layout, only<FormatError>, layout_seeds},
          {"job-shared", parse_shared, only<FormatError>, shared_seeds},
          {"job-results", parse_results, only<FormatError>, result_seeds}};
}

}  // namespace kernelcast::fuzz
