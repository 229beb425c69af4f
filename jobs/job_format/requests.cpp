#include "job_format/requests.hpp"

#include <fmt/core.h>

#include "support/hash.hpp"
#include "wire/codec.hpp"

namespace kernelcast::jobs {
namespace {

constexpr std::size_t id_digits = 12;

template <std::size_t Index = 0>
Request decode_alternative(std::size_t index, ByteSpan bytes) {
  if constexpr (Index == std::variant_size_v<Request>) {
    throw FormatError("a request about jobs is of an unknown kind");
  } else {
    if (index != Index) return decode_alternative<Index + 1>(index, bytes);
    return codec::decode<std::variant_alternative_t<Index, Request>>(bytes);
  }
}

}  // namespace

Options Options::of(const TaskOptions& options) {
  return {options.timeout ? std::optional(options.timeout->count()) : std::nullopt,
          options.retries.value_or(0), options.priority.value_or(0), options.threads.value_or(1),
          options.memoize.value_or(false)};
}

TaskOptions Options::for_tasks() const {
  TaskOptions options{
      .retries = retries, .priority = priority, .threads = threads, .memoize = memoize};
  if (timeout_s) options.timeout.emplace(*timeout_s);
  return options;
}

void for_each_part(const std::string& job, Section section, const Reader& reader,
                   const std::function<void(const Part&)>& take) {
  Read next{job, section};
  for (auto parts = reader(next); !parts.empty(); parts = reader(next)) {
    for (const Part& part : parts) take(part);
    next.from = parts.back().first + 1;
  }
}

Buffer join_parts(const std::string& job, Section section, const Reader& reader) {
  Buffer whole;
  for_each_part(job, section, reader, [&](const Part& part) {
    if (std::cmp_not_equal(part.first, whole.size()))
      throw FormatError("a part of the job is missing");
    whole.append(part.data.span());
  });
  return whole;
}

std::string new_job_id() { return fmt::format("{:016x}", random_u64()).substr(0, id_digits); }

bool is_job_id(std::string_view text) {
  return text.size() == id_digits &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

Bytes encode(const Request& request) {
  Buffer buffer;
  buffer.put(static_cast<std::uint8_t>(request.index()));
  std::visit([&](const auto& alternative) { codec::encode(buffer, alternative); }, request);
  return Bytes(std::move(buffer));
}

Bytes encode(const Reply& reply) {
  Buffer buffer;
  codec::encode(buffer, reply);
  return Bytes(std::move(buffer));
}

Request decode_request(ByteSpan bytes) {
  ByteReader reader(bytes);
  const auto index = reader.get<std::uint8_t>();
  return decode_alternative(index, reader.take(reader.remaining()));
}

Reply decode_reply(ByteSpan bytes) { return codec::decode<Reply>(bytes); }

}  // namespace kernelcast::jobs
