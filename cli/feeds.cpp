#include "cli/feeds.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace kernelcast::cli {
namespace {

/// "Strike Price" gives "strike_price".
std::string loosely(std::string_view name) {
  std::string loose = lower_case(name);
  std::ranges::replace(loose, ' ', '_');
  return loose;
}

/// Names to search, such as a header's.
class NameList {
 public:
  /// A name that is exactly one of the `feeds`' is never taken for another's.
  NameList(std::span<const std::string> names, std::span<const Feed> feeds) : exact_(names) {
    for (const std::string& name : names) {
      const bool spoken_for = std::ranges::any_of(feeds, [&](const Feed& feed) {
        return feed.part.name == name || feed.part.full_name == name;
      });
      // NumPy's savetxt starts its header with "# ".
      const bool comment = loose_.empty() && name.starts_with('#');
      loose_.push_back(spoken_for ? "" : loosely(comment ? trimmed(name.substr(1)) : name));
    }
  }

  /// The places of the names that fit `part` best.
  [[nodiscard]] std::vector<std::size_t> find(const Part& part) const {
    auto found = places(exact_, part.full_name);
    if (found.empty()) found = places(exact_, part.name);
    if (found.empty()) found = places(loose_, loosely(part.full_name));
    if (found.empty()) found = places(loose_, loosely(part.name));
    return found;
  }

 private:
  static std::vector<std::size_t> places(std::span<const std::string> names,
                                         std::string_view wanted) {
    std::vector<std::size_t> found;
    for (std::size_t index = 0; index < names.size() && !wanted.empty(); ++index) {
      if (names[index] == wanted) found.push_back(index);
    }
    return found;
  }

  std::span<const std::string> exact_;
  std::vector<std::string> loose_;
};

Feed& merge_fields(std::vector<Feed>& feeds, std::span<const Port> ports, std::size_t port) {
  std::erase_if(feeds, [&](const Feed& feed) { return feed.part.port == port; });
  const auto next = std::ranges::find_if(feeds, [&](const Feed& f) { return f.part.port > port; });
  return *feeds.insert(next, {whole_part(ports, port)});
}

bool is_partly_given(std::span<const Feed> feeds, std::size_t port) {
  return std::ranges::any_of(
      feeds, [&](const Feed& feed) { return feed.part.port == port && feed.given; });
}

/// Merges the fields of each struct that has a column of its own, but none for any field.
void merge_whole_structs(std::vector<Feed>& feeds, std::span<const Port> ports,
                         const NameList& header) {
  for (std::size_t port = 0; port < ports.size(); ++port) {
    const bool by_field = std::ranges::any_of(feeds, [&](const Feed& feed) {
      return feed.part.port == port && (feed.given || !header.find(feed.part).empty());
    });
    if (!by_field && !header.find(whole_part(ports, port)).empty()) {
      merge_fields(feeds, ports, port);
    }
  }
}

std::string list_of(std::span<const std::string> header) {
  constexpr std::size_t most = 20;
  std::vector<std::string> names;
  for (const std::string& name : header.first(std::min(most, header.size()))) {
    names.push_back(in_quotes(name));
  }
  return fmt::format("{}{}", fmt::join(names, ", "), header.size() > most ? ", ..." : "");
}

}  // namespace

std::vector<Feed> feeds_of(std::span<const Port> ports) {
  std::vector<Feed> feeds;
  for (Part& part : parts_of(ports)) feeds.push_back({std::move(part)});
  return feeds;
}

Feed& find_feed(std::vector<Feed>& feeds, std::span<const Port> ports, const std::string& name) {
  const auto twice = [&] { return ArgumentError(fmt::format("{} is given twice", name)); };
  const std::vector<Feed> all = feeds_of(ports);
  const NameList names({&name, 1}, all);
  for (const Feed& named : all) {
    if (names.find(named.part).empty()) continue;
    const auto feed = std::ranges::find_if(
        feeds, [&](const Feed& each) { return each.part.full_name == named.part.full_name; });
    if (feed == feeds.end() || feed->given) throw twice();
    return *feed;
  }
  for (std::size_t port = 0; port < ports.size(); ++port) {
    if (names.find(whole_part(ports, port)).empty()) continue;
    if (is_partly_given(feeds, port)) throw twice();
    return merge_fields(feeds, ports, port);
  }
  std::vector<std::string> known;
  known.reserve(all.size());
  for (const Feed& feed : all) known.push_back(feed.part.name);
  throw ArgumentError(fmt::format("there is no parameter {}; the kernel takes {}", in_quotes(name),
                                  known.empty() ? "none" : list_of(known)));
}

HeaderFit fit_of(std::span<const Feed> feeds, std::span<const Port> ports,
                 std::span<const std::string> header) {
  const NameList names(header, feeds);
  std::vector<Feed> merged(feeds.begin(), feeds.end());
  merge_whole_structs(merged, ports, names);
  HeaderFit fit{0, true};
  for (const Feed& feed : merged) {
    if (feed.given) continue;
    const bool found = !names.find(feed.part).empty();
    fit = {fit.found + (found ? 1 : 0), fit.complete && found};
  }
  return fit;
}

TableStart match_columns(std::vector<Feed>& feeds, std::span<const Port> ports,
                         const TableText& text, std::string_view advice) {
  TableStart start = text.find_header([&](auto header) { return fit_of(feeds, ports, header); });
  const NameList header(start.header, feeds);
  merge_whole_structs(feeds, ports, header);
  const auto refuse = [&](std::size_t column, std::string_view problem) {
    throw ArgumentError(fmt::format("{}: row {}, column {}: {}", text.name(), start.header_row,
                                    column + 1, problem));
  };

  std::vector<std::string> missing;
  for (Feed& feed : feeds) {
    const std::string& name = feed.part.name;
    const std::vector<std::size_t> columns = header.find(feed.part);
    if (columns.empty()) {
      if (!feed.given) missing.push_back(name);
      continue;
    }
    if (feed.given) {
      refuse(columns[0], fmt::format("{0} is both this column and given as {0}=...; rename the "
                                     "column, or leave out the argument",
                                     name));
    }
    if (columns.size() > 1) {
      refuse(columns[1], fmt::format("both this column and column {} are named {}; rename one",
                                     columns[0] + 1, name));
    }
    if (const auto other = std::ranges::find(feeds, columns[0], &Feed::column);
        other != feeds.end()) {
      refuse(columns[0], fmt::format("{} may mean {} or {}; spell it as the kernel does",
                                     in_quotes(start.header[columns[0]]), other->part.name, name));
    }
    feed.column = columns[0];
  }
  if (!missing.empty()) {
    throw ArgumentError(fmt::format("{} has no column named {}: row {} has {}; {}", text.name(),
                                    fmt::join(missing, " or "), start.header_row,
                                    list_of(start.header), advice));
  }
  return start;
}

}  // namespace kernelcast::cli
