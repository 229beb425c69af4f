#include "wire/spans.hpp"

namespace kernelcast::wire {
namespace {

/// Over a century, and no sum of two overflows.
constexpr std::uint64_t longest_ns = std::uint64_t{1} << 62;

bool is_possible(const SpanRecord& record, std::uint32_t slots) {
  // Written so that NaN fails too.
  const bool has_times = record.ago_ns < longest_ns && record.length_ns < longest_ns &&
                         record.run_s >= 0 && record.run_s < 1e12F;
  const bool is_of_tasks = record.kind <= SpanRecord::Kind::running;
  return has_times && record.kind <= SpanRecord::Kind::cache_load && record.slot < slots &&
         record.threads > 0 && record.threads <= slots && (record.tasks > 0) == is_of_tasks &&
         record.failed <= (is_of_tasks ? record.tasks : 1);
}

}  // namespace

Bytes encode_spans(const SpanList& spans) {
  Buffer body;
  body.put(spans.sent_ns);
  body.append(std::as_bytes(std::span(spans.records)));
  return Bytes(std::move(body));
}

SpanList decode_spans(ByteSpan body, std::uint32_t slots) {
  ByteReader reader(body);
  SpanList spans{reader.get<std::uint64_t>()};
  if (spans.sent_ns >= longest_ns) throw FormatError("a worker's clock shows an impossible time");
  while (!reader.done()) {
    if (!is_possible(spans.records.emplace_back(reader.get<SpanRecord>()), slots)) {
      throw FormatError("a worker sent a span that it can't have had");
    }
  }
  return spans;
}

}  // namespace kernelcast::wire
