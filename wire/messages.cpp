#include "wire/messages.hpp"

#include <array>

#include <fmt/core.h>

#include "wire/codec.hpp"

namespace kernelcast {

// NOLINTBEGIN(misc-use-anonymous-namespace): the codec finds these by their arguments' namespace.
static auto fields_of(Status::Values& values) {
  return std::tie(values.memory_bytes, values.spilled_bytes, values.sent_bytes,
                  values.received_bytes);
}
static auto fields_of(Status::Worker& worker) {
  return std::tie(worker.name, worker.cpu, worker.slots, worker.definitions_received,
                  worker.compilations, worker.cache_loads, worker.tasks_done, worker.values);
}
static auto fields_of(Status::Kernel& kernel) {
  return std::tie(kernel.id, kernel.name, kernel.uploads, kernel.tasks_done);
}
static auto fields_of(Status::Tasks& tasks) {
  return std::tie(tasks.waiting, tasks.running, tasks.done, tasks.failed);
}
static auto fields_of(Status& status) {
  return std::tie(status.workers, status.kernels, status.tasks, status.values, status.memoized);
}
// NOLINTEND(misc-use-anonymous-namespace)

namespace wire {
namespace {

template <std::size_t... Number>
constexpr auto make_decoders(std::index_sequence<Number...> /*numbers*/) {
  return std::array{+[](const msgpack::object& object) {
    Message message(std::in_place_index<Number>);
    codec::read(object, std::get<Number>(message));
    return message;
  }...};
}

constexpr auto decoders = make_decoders(std::make_index_sequence<std::variant_size_v<Message>>());

}  // namespace

void encode_message(ByteSink& sink, const Message& message) {
  std::visit([&](const auto& alternative) { codec::encode(sink, alternative); }, message);
}

Message decode_message(std::uint8_t number, ByteReader& reader) {
  if (number >= decoders.size()) throw FormatError(fmt::format("message {} is unknown", number));
  return decoders[number](codec::parse_next(reader).get());
}

void encode_failure(ByteSink& sink, const Failure& failure) { codec::encode(sink, failure); }

Failure decode_failure(ByteSpan bytes) { return codec::decode<Failure>(bytes); }

void throw_unexpected(const Message& message) {
  throw FormatError(fmt::format("message {} was not expected here", message.index()));
}

}  // namespace wire
}  // namespace kernelcast
