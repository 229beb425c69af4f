#include "wire/activity.hpp"

#include "wire/codec.hpp"

namespace kernelcast::wire::activity {
namespace {

template <class Body>
Bytes encode_body(const Body& body) {
  Buffer buffer;
  codec::encode(buffer, body);
  return Bytes(std::move(buffer));
}

}  // namespace

std::string_view name_of(Cause cause) {
  constexpr std::array<std::string_view, cause_count> names{"error", "crash", "timeout",
                                                            "compilation", "lost worker"};
  const auto index = static_cast<std::size_t>(cause);
  return names[index < names.size() ? index : 0];
}

Bytes encode(const Query& query) { return encode_body(query); }
Bytes encode(const Report& report) { return encode_body(report); }
Query decode_query(ByteSpan bytes) { return codec::decode<Query>(bytes); }
Report decode_report(ByteSpan bytes) { return codec::decode<Report>(bytes); }

}  // namespace kernelcast::wire::activity
