#include "cli/map_report.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "cli/csv_writer.hpp"
#include "cli/json_writer.hpp"

namespace kernelcast::cli {
namespace {

/// Never empty, since an empty cell means that all went well.
std::string_view message_of(const Failure& failure) {
  return failure.message.empty() ? name_of(failure.kind) : failure.message;
}

}  // namespace

MapReport::MapReport(const Table& table, std::span<const Port> result_ports, bool decimal_comma)
    : table_(table), decimal_comma_(decimal_comma), parts_(parts_of(result_ports)) {
  Names names;
  for (const std::string& name : table.header()) table_keys_.push_back(names.claim(name));
  const auto claim = [&](const std::string& wanted, const std::string& second_choice) {
    std::string name = names.claim(names.is_taken(wanted) ? second_choice : wanted);
    if (name != wanted) {
      renamings_.push_back(
          fmt::format("there is a column {} already, so the new one is {}", wanted, name));
    }
    return name;
  };
  error_name_ = claim("error", "error");
  for (Part& part : parts_) part.name = claim(part.name, part.full_name);
}

std::string MapReport::csv(const Results& results) const {
  CsvWriter csv({decimal_comma_ || table_.delimiter() == ';' ? ';' : ',', decimal_comma_});
  for (const std::string& name : table_.header()) csv.add_unchanged(name);
  for (const Part& part : parts_) csv.add_text(part.name);
  csv.add_text(error_name_);
  csv.end_row();
  for (std::int64_t row = 0; row < results.rows; ++row) {
    for (std::size_t column = 0; column < table_.columns(); ++column) {
      csv.add_unchanged(table_.cell(static_cast<std::size_t>(row), column));
    }
    if (const Failure* failure = results.failure(row)) {
      for (std::size_t index = 0; index < parts_.size(); ++index) csv.add_empty();
      csv.add_text(message_of(*failure));
    } else {
      for (const Part& part : parts_) {
        csv.add_value(part.type, part.within(results.columns[part.port].row(row)));
      }
      csv.add_empty();
    }
    csv.end_row();
  }
  return csv.take();
}

std::string MapReport::csv_file(const Results& results) const {
  std::string text = csv(results);
  if (table_.text().had_byte_order_mark() &&
      std::ranges::any_of(text, [](unsigned char byte) { return byte >= 0x80; })) {
    text.insert(0, utf8_mark);
  }
  return text;
}

std::string MapReport::json(const Results& results, std::span<const Feed> feeds,
                            std::span<const Column> arguments) const {
  std::vector<const Part*> read_as(table_.columns());
  for (const Feed& feed : feeds) {
    if (feed.column) read_as[*feed.column] = &feed.part;
  }
  std::vector<std::string> keys;
  keys.reserve(table_keys_.size() + parts_.size() + 1);
  for (const std::string& name : table_keys_) keys.push_back('{' + json_string(name) + ": ");
  for (const Part& part : parts_) keys.push_back('{' + json_string(part.name) + ": ");
  keys.push_back('{' + json_string(error_name_) + ": ");
  for (std::size_t index = 1; index < keys.size(); ++index) keys[index].replace(0, 1, ", ");

  std::string out = "[";
  std::string scratch;
  for (std::int64_t row = 0; row < results.rows; ++row) {
    auto key = keys.begin();
    out += row == 0 ? "\n" : ",\n";
    for (std::size_t column = 0; column < table_.columns(); ++column) {
      out += *key++;
      if (const Part* part = read_as[column]) {
        append_json(out, part->type, part->within(arguments[part->port].row(row)));
      } else {
        append_json_string(out, table_.cell(static_cast<std::size_t>(row), column).text(scratch));
      }
    }
    const Failure* failure = results.failure(row);
    for (const Part& part : parts_) {
      out += *key++;
      if (failure != nullptr) {
        out += "null";
      } else {
        append_json(out, part.type, part.within(results.columns[part.port].row(row)));
      }
    }
    out += *key;
    out += failure != nullptr ? json_string(message_of(*failure)) : "null";
    out += '}';
  }
  out += results.rows == 0 ? "]" : "\n]";
  return out;
}

}  // namespace kernelcast::cli
