// A job's arguments and results as they are stored. Every later release must read these forms.
//
// Values are packed columns, as in wire/column.hpp. Whatever is unpacked must be aligned as a
// Buffer is, and throws FormatError if it is damaged.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "client/map_plan.hpp"
#include "job_format/requests.hpp"

namespace kernelcast::jobs {

/// For each input, its column if that is whole.
using Shared = std::vector<std::optional<Column>>;

/// Throws a LimitError past `max_shared_bytes`.
Bytes pack_shared(std::span<const Column> arguments);
Shared unpack_shared(ByteSpan bytes, std::span<const Port> inputs);

/// As many of the rows from `first` up to `end` as make one part, of the columns that aren't whole.
/// Throws a LimitError past `max_row_bytes`.
Part pack_arguments(std::span<const Column> arguments, std::int64_t first, std::int64_t end);
/// Appends the part's rows to `arguments`, which has a column for each input, but for the shared.
void unpack_arguments(const Part& part, const Shared& shared, std::span<Column> arguments);

/// Rows that have ended.
struct Finished {
  Part part;
  std::int64_t rows_failed = 0;
};

/// `results` has `count` rows, of which the first is the job's row `first`. A row past
/// `max_row_bytes` becomes a failure.
std::vector<Finished> pack_results(const detail::MapResults& results, std::int64_t first,
                                   std::int64_t count, std::string_view printed);

/// Puts a job's results together from its parts, just as an attached map would have them.
class Assembly {
 public:
  explicit Assembly(std::span<const Port> results);

  /// Parts come in order. Returns what the part's rows printed.
  std::string add(const Part& part);
  /// Has the rows that no part gave, of so many in all, fail for this reason.
  detail::MapResults finish(std::int64_t rows, const Failure& missing) &&;

  [[nodiscard]] std::int64_t rows_done() const { return rows_done_; }
  /// Of the rows that parts gave.
  [[nodiscard]] const std::map<std::int64_t, Failure>& failures() const {
    return results_.failures;
  }

 private:
  void add_good(std::span<const Column> columns, std::int64_t offset, std::int64_t count,
                std::int64_t row);

  detail::MapResults results_;
  std::vector<std::pair<std::int64_t, std::int64_t>> gaps_;  ///< Each a first row and an end.
  std::int64_t next_row_ = 0;
  std::int64_t rows_done_ = 0;
};

}  // namespace kernelcast::jobs
