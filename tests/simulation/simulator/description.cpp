#include "simulator/description.hpp"

#include <array>
#include <typeinfo>

#include <boost/core/demangle.hpp>
#include <fmt/core.h>

#include "simulator/records.hpp"

namespace kernelcast::simulator {
namespace {

template <class... Messages>
auto names_in(const std::variant<Messages...>& /*any*/) {
  std::array names{boost::core::demangle(typeid(Messages).name())...};
  for (std::string& name : names) name.erase(0, name.rfind(':') + 1);
  return names;
}

template <class T>
std::string text(T&& field) {
  using Plain = std::remove_cvref_t<T>;
  if constexpr (std::is_same_v<Plain, wire::ValueId>) {
    return text(field.client) + ":" + text(field.task);
  } else if constexpr (std::is_same_v<Plain, Digest>) {
    return field.hex().substr(0, 4);
  } else if constexpr (std::is_same_v<Plain, wire::Location>) {
    return field.socket + "@" + field.host;
  } else if constexpr (std::is_same_v<Plain, std::string>) {
    return '"' + field + '"';
  } else if constexpr (std::is_enum_v<Plain>) {
    return std::to_string(static_cast<std::uint64_t>(field));
  } else if constexpr (std::is_arithmetic_v<Plain>) {
    return fmt::format("{}", field);
  } else if constexpr (std::is_same_v<Plain, std::vector<wire::Remnant>>) {
    std::string all;
    for (wire::Remnant& remnant : field) all += text(remnant);
    return all;
  } else if constexpr (requires { field.fields(); } && !std::is_same_v<Plain, Failure> &&
                       !std::is_same_v<Plain, wire::WorkerCounts>) {
    std::string all;
    std::apply([&](auto&... part) { ((all += (all.empty() ? "" : " ") + text(part)), ...); },
               field.fields());
    return "{" + all + "}";
  } else if constexpr (std::is_same_v<Plain, Failure>) {
    return fmt::format("{}({})", name_of(field.kind), field.message);
  } else {
    return "_";
  }
}

std::string describe_task(const wire::TaskRecord& task) {
  std::string words = fmt::format(" {}#{}", task.task, task.attempt);
  if (task.rows != 0) words += fmt::format("x{}", task.rows);
  if (!task.description.empty()) words += "m";
  for (ByteReader reader(task.references); !reader.done();) {
    words += fmt::format("<{}", wire::TaskId{reader.get<wire::Reference>().task});
  }
  return words;
}

std::string describe_result(const wire::ResultRecord& result) {
  std::string words = fmt::format(" {}#{}={}{}", result.task, result.attempt,
                                  name_of(result.outcome), result.kept ? ",kept" : "");
  if (result.outcome == wire::Outcome::failure) {
    words += ":" + text(wire::decode_failure(result.payload));
  } else if (result.outcome == wire::Outcome::inherited) {
    words += ":" + text(ByteReader(result.payload).get<wire::TaskId>());
  }
  return words;
}

std::string describe_records(const wire::Received& received) {
  const std::string_view name = name_of(received.message);
  std::string words;
  if (name == "Results") {
    for_each_result(received.records, [&](const auto& one) { words += describe_result(one); });
  } else if (name == "Tasks" || name == "Redo" || name == "Returned") {
    for_each_task(received.records, [&](const auto& one) { words += describe_task(one); });
  } else {
    for_each_id(received.records, [&](wire::TaskId one) { words += " " + text(one); });
  }
  return words;
}

}  // namespace

std::string_view name_of(const wire::Message& message) {
  static const auto names = names_in(message);
  return names[message.index()];
}

std::string_view name_of(wire::Outcome outcome) {
  constexpr std::array names{"value", "failure", "stored", "inherited", "unwanted", "suspect"};
  return names.at(static_cast<std::size_t>(outcome));
}

std::string describe(const Bytes& envelope) {
  std::string words;
  for_each_message(envelope, [&](wire::Received received) {
    words += fmt::format("{}{}{}{}", words.empty() ? "" : "; ", name_of(received.message),
                         std::visit([](auto& message) { return text(message); }, received.message),
                         describe_records(received));
  });
  return words;
}

}  // namespace kernelcast::simulator
