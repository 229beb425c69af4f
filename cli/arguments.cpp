#include "cli/arguments.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/npy_reader.hpp"
#include "cli/output.hpp"
#include "cli/table_reader.hpp"
#include "cli/value_reader.hpp"
#include "support/files.hpp"

namespace kernelcast::cli {
namespace {

/// A parameter or field to be read.
struct Wanted {
  const Part& part;
  std::string declared;  ///< Its type, as in "float64[n]".

  [[nodiscard]] bool allows(const std::vector<std::int64_t>& extents) const {
    return part.is_field ? extents == part.extents : extents.size() == part.type.rank;
  }

  [[noreturn]] void refuse(std::string_view found, std::string_view reason = {}) const {
    throw ArgumentError(fmt::format("argument {} is {}, but the kernel takes {}{}{}", part.name,
                                    found, declared, reason.empty() ? "" : ": ", reason));
  }

  /// Puts the argument's name before any error of `read`.
  template <class Read>
  auto reading(Read read) const {
    try {
      return read();
    } catch (const LimitError& error) {
      throw LimitError(fmt::format("argument {}: {}", part.name, error.what()));
    } catch (const Error& error) {
      throw ArgumentError(fmt::format("argument {}: {}", part.name, error.what()));
    }
  }
};

Value read_npy_argument(const std::string& path, const Wanted& wanted) {
  const Buffer content = wanted.reading([&] { return read_file(path); });
  const ForeignArray array = wanted.reading([&] { return read_npy(content.span(), path); });
  const Element& element = wanted.part.type.element;
  if (!wanted.allows(array.extents)) wanted.refuse(describe(array.element, array.extents));
  if (std::string reason; !converts_safely(array.element, element, &reason)) {
    wanted.refuse(describe(array.element, array.extents),
                  reason.empty() ? "converting it could lose information" : reason);
  }
  return convert(array, element);
}

Value read_argument(const std::string& word, const Wanted& wanted) {
  const Type& type = wanted.part.type;
  const std::string ending = type.is_string() ? "" : ending_of(word);
  if (type.is_list()) {
    return wanted.reading([&] {
      return ending == ".json" ? read_value(text_of(read_file(word).span()), type)
                               : read_value(word, type);
    });
  }
  if (ending == ".npy") return read_npy_argument(word, wanted);
  const Value value = wanted.reading([&] {
    if (ending == ".csv" || ending == ".tsv") {
      return read_array({text_of(read_file(word).span()), word}, {wanted.part.name, type});
    }
    if (type.rank > 0 && !type.is_string() && !type.is_bytes() && !trimmed(word).starts_with('[')) {
      throw ArgumentError(fmt::format(
          "{} is neither a list such as [1,2] nor a .npy or .csv file, and the kernel takes {}",
          in_quotes(word), wanted.declared));
    }
    return read_value(word, type);
  });
  if (!wanted.allows(value.extents)) wanted.refuse(describe(value.element, value.extents));
  return value;
}

void check_count(const Signature& signature, std::span<const Port> inputs,
                 std::span<const std::string> words) {
  if (words.size() == inputs.size()) return;
  std::vector<std::string> missing;
  for (std::size_t index = words.size(); index < inputs.size(); ++index) {
    missing.push_back(inputs[index].name);
  }
  throw ArgumentError(fmt::format(
      "it takes {} but got {}: {}\n  its signature is {}", counted(inputs.size(), "argument"),
      words.size(),
      missing.empty() ? fmt::format("{} is the first too many", in_quotes(words[inputs.size()]))
                      : fmt::format("{} {} missing", fmt::join(missing, ", "),
                                    missing.size() == 1 ? "is" : "are"),
      describe(signature)));
}

}  // namespace

Value read_input(const Signature& signature, const Port& port, const std::string& word) {
  const std::vector<Port> alone{port};
  return read_argument(word, {whole_part(alone, 0), describe(signature, port)});
}

std::vector<Value> read_positional(const Signature& signature, std::span<const std::string> words) {
  const std::vector<Port> inputs = inputs_of(signature);
  check_count(signature, inputs, words);
  std::vector<Value> values;
  values.reserve(inputs.size());
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    values.push_back(read_input(signature, inputs[index], words[index]));
  }
  return values;
}

std::vector<Feed> read_named(const Signature& signature, std::span<const std::string> words) {
  const std::vector<Port> inputs = inputs_of(signature);
  std::vector<Feed> feeds = feeds_of(inputs);
  for (const std::string& word : words) {
    const std::size_t equals = word.find('=');
    if (equals == std::string::npos) {
      throw ArgumentError(
          fmt::format("{} is not NAME=ARG; a map reads one table, and other values go by name",
                      in_quotes(word)));
    }
    Feed& feed = find_feed(feeds, inputs, word.substr(0, equals));
    const Part& part = feed.part;
    feed.given = read_argument(word.substr(equals + 1),
                               {part, part.is_field ? describe(part.type.element, part.extents)
                                                    : describe(signature, inputs[part.port])});
  }
  return feeds;
}

}  // namespace kernelcast::cli
