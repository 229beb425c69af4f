#include "jobs/schema.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include "support/failure.hpp"
#include "support/files.hpp"

namespace kernelcast::jobs {
namespace {

constexpr std::int64_t application_id = 0x4B434A42;  // "KCJB"
constexpr std::int64_t format_version = 1;

/// The journal keeps this size, so that jobs can be cancelled and deleted on a full disk.
constexpr off_t journal_bytes = 256 << 10;
/// To check a larger file would hold up a restart. Its damage is found as it is read.
constexpr std::uintmax_t most_checked_bytes = 256 << 20;

constexpr const char* tables = R"(
CREATE TABLE jobs (
  number INTEGER PRIMARY KEY AUTOINCREMENT,
  id TEXT NOT NULL UNIQUE,
  state INTEGER NOT NULL,
  submitted_s INTEGER NOT NULL,
  size_bytes INTEGER NOT NULL DEFAULT 0,
  uploaded_parts INTEGER NOT NULL DEFAULT 0,
  kernel_id TEXT,
  kernel_name TEXT,
  table_name TEXT,
  row_count INTEGER,
  timeout_s REAL,
  retries INTEGER,
  priority INTEGER,
  threads INTEGER,
  memoize INTEGER,
  rows_done INTEGER NOT NULL DEFAULT 0,
  rows_failed INTEGER NOT NULL DEFAULT 0,
  failure_kind INTEGER,
  failure TEXT
);
CREATE TABLE parts (
  job INTEGER NOT NULL REFERENCES jobs,
  section INTEGER NOT NULL,
  start INTEGER NOT NULL,
  length INTEGER NOT NULL,
  checksum INTEGER NOT NULL,
  data BLOB NOT NULL,
  UNIQUE (job, section, start)
);
)";

std::int64_t number_from(Database& database, const char* sql) {
  Statement statement(database, sql);
  statement.step();
  return statement.integer(0);
}

void check_format(Database& database, const std::filesystem::path& path) {
  const std::int64_t version = number_from(database, "PRAGMA user_version");
  if (number_from(database, "PRAGMA application_id") != application_id || version < 1) {
    database.throw_damaged("it is not a file of Kernelcast's jobs");
  }
  if (version > format_version) {
    throw FormatError(fmt::format(
        "{} has format version {}, and this release reads up to version {}; use a later release, "
        "or move the file away to go on without its jobs",
        path.string(), version, format_version));
  }
  if (file_size(path) > most_checked_bytes) return;
  Statement check(database, "PRAGMA quick_check(1)");
  if (check.step() && check.text(0) != "ok") database.throw_damaged(check.text(0));
}

void create_tables(Database& database) {
  database.execute("PRAGMA auto_vacuum = INCREMENTAL");
  Transaction transaction(database);
  database.execute(fmt::format("{} PRAGMA application_id = {}; PRAGMA user_version = {}", tables,
                               application_id, format_version));
  transaction.commit();
}

/// Fills the journal's file out with zeros, which SQLite ignores. Does nothing on a full disk.
void reserve_journal(const std::filesystem::path& path) {
  const std::string name = path.string() + "-journal";
  const Descriptor journal(::open(name.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  if (journal) ::posix_fallocate(journal.get(), 0, journal_bytes);
}

}  // namespace

Database open_jobs_file(const std::filesystem::path& path) {
  // SQLite would make it readable by all.
  if (!Descriptor(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)) &&
      errno != EEXIST) {
    throw_errno(fmt::format("can't create {}", path.string()));
  }
  Database database(path);
  // A rollback journal, as a write-ahead log fails on NFS, and takes no deletion on a full disk.
  database.execute(fmt::format(
      "PRAGMA journal_mode = PERSIST; PRAGMA journal_size_limit = {}; PRAGMA synchronous = FULL;"
      "PRAGMA secure_delete = OFF; PRAGMA temp_store = MEMORY",
      journal_bytes));
  if (number_from(database, "SELECT count(*) FROM sqlite_master") == 0 &&
      number_from(database, "PRAGMA user_version") == 0) {
    create_tables(database);
    sync_folder(path.parent_path());
  } else {
    check_format(database, path);
  }
  reserve_journal(path);
  return database;
}

}  // namespace kernelcast::jobs
