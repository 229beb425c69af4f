// What the `kernelcast` command asks of the keeper of detached jobs, and its answers.
//
// Any request may be repeated, since the command sends it again after a reconnection.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <variant>
#include <vector>

#include <kernelcast/types.hpp>

#include "support/bytes.hpp"
#include "support/failure.hpp"

namespace kernelcast::jobs {

/// What a part holds at most, unless it is a single row.
constexpr std::size_t part_bytes = std::size_t{1} << 20;
/// A request or a reply takes no more parts once it holds this much.
constexpr std::size_t delivery_bytes = 4 * part_bytes;
/// Of one row's arguments, and of its results.
constexpr std::size_t max_row_bytes = std::size_t{256} << 20;
/// Of the arguments that all rows share, which a running job keeps in memory.
constexpr std::size_t max_shared_bytes = std::size_t{1} << 30;
/// Of all that is uploaded.
constexpr std::size_t max_job_bytes = std::size_t{16} << 30;
constexpr std::int64_t max_jobs = 10'000;
constexpr std::size_t max_running_jobs = 16;

/// The numbers are stored, so they never change.
enum class Section : std::uint8_t {
  kernel = 0,     ///< A `.kernel` file.
  shared = 1,     ///< What `pack_shared` gives.
  table = 2,      ///< The table's file, as it was read.
  layout = 3,     ///< How the command understood that file. The keeper never reads it.
  arguments = 4,  ///< Rows, from `pack_arguments`.
  results = 5,    ///< Rows, from `pack_results`.
};

/// A stretch of a section: of its rows if it has any, and otherwise of its bytes.
struct Part {
  Section section = Section::kernel;
  std::int64_t first = 0;
  std::int64_t count = 0;
  Bytes data;
  auto fields() { return std::tie(section, first, count, data); }
};

/// The numbers are stored, so they never change.
enum class State : std::uint8_t {
  uploading = 0,  ///< Never shown.
  running = 1,
  done = 2,    ///< Every row has ended, well or badly.
  failed = 3,  ///< As a whole: its kernel doesn't compile, say.
  cancelled = 4,
  deleted = 5,  ///< Never shown. Its parts are yet to be removed.
  queued = 6,   ///< Never stored: it is running, but for `max_running_jobs`.
};

struct Options {
  std::optional<double> timeout_s;
  int retries = 0;
  int priority = 0;
  int threads = 1;
  bool memoize = false;

  static Options of(const TaskOptions& options);
  [[nodiscard]] TaskOptions for_tasks() const;
  auto fields() { return std::tie(timeout_s, retries, priority, threads, memoize); }
};

/// What never changes about a job.
struct Header {
  std::string kernel_id;
  std::string kernel_name;
  std::string table_name;
  std::int64_t rows = 0;
  Options options;
  auto fields() { return std::tie(kernel_id, kernel_name, table_name, rows, options); }
};

struct Summary {
  std::string job;
  Header header;
  State state = State::running;
  std::int64_t submitted_s = 0;  ///< Since 1970.
  std::int64_t rows_done = 0;    ///< Those that are on disk, the failed ones among them.
  std::int64_t rows_failed = 0;
  std::int64_t size_bytes = 0;
  std::optional<Failure> failure;  ///< Of a job that has failed.
  std::string trouble;             ///< What holds up a running job, such as a full disk.

  [[nodiscard]] bool ended() const { return state != State::running && state != State::queued; }
  auto fields() {
    return std::tie(job, header, state, submitted_s, rows_done, rows_failed, size_bytes, failure,
                    trouble);
  }
};

/// Adds parts to a job, which the first upload makes.
struct Upload {
  std::string job;
  std::int64_t parts_before = 0;  ///< In earlier uploads, none of which may have been lost.
  std::vector<Part> parts;
  std::optional<Header> header;  ///< In the last upload, which starts the job.
  auto fields() { return std::tie(job, parts_before, parts, header); }
};

/// For the summary of one job, or of all, oldest first.
struct List {
  std::optional<std::string> job;
  auto fields() { return std::tie(job); }
};

/// For the next parts that start at `from` or later, in order. There are none after the last.
struct Read {
  std::string job;
  Section section = Section::kernel;
  std::int64_t from = 0;
  auto fields() { return std::tie(job, section, from); }
};

/// Is answered with the summary. A job that has ended stays as it is.
struct Cancel {
  std::string job;
  auto fields() { return std::tie(job); }
};

/// Of a job in any state, or of none.
struct Delete {
  std::string job;
  auto fields() { return std::tie(job); }
};

using Request = std::variant<Upload, List, Read, Cancel, Delete>;

struct Reply {
  std::vector<Summary> jobs;
  std::vector<Part> parts;
  auto fields() { return std::tie(jobs, parts); }
};

/// Answers a Read, from the file or over the network.
using Reader = std::function<std::vector<Part>(const Read&)>;

void for_each_part(const std::string& job, Section section, const Reader& reader,
                   const std::function<void(const Part&)>& take);
/// All the bytes of a section that has no rows. Throws FormatError if some are missing.
Buffer join_parts(const std::string& job, Section section, const Reader& reader);

/// Twelve hex digits, at random.
std::string new_job_id();
bool is_job_id(std::string_view text);

Bytes encode(const Request& request);
Bytes encode(const Reply& reply);
/// These throw FormatError.
Request decode_request(ByteSpan bytes);
Reply decode_reply(ByteSpan bytes);

}  // namespace kernelcast::jobs
