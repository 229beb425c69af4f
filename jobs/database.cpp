#include "jobs/database.hpp"

#include <system_error>

#include <fmt/core.h>
#include <sqlite3.h>

namespace kernelcast::jobs {

Database::Database(std::filesystem::path path)
    : path_(std::move(path)), connection_(nullptr, sqlite3_close) {
  sqlite3* connection = nullptr;
  // Absolute, so that a folder named "file:..." is not taken for a URI.
  const int code =
      sqlite3_open_v2(absolute(path_).c_str(), &connection, SQLITE_OPEN_READWRITE, nullptr);
  connection_.reset(connection);
  check(code);
  // Someone may be making a backup.
  constexpr int patience_ms = 2000;
  sqlite3_busy_timeout(connection, patience_ms);
}

void Database::execute(const std::string& sql) {
  check(sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

void Database::throw_damaged(std::string_view how) const {
  throw FormatError(fmt::format(
      "{} is damaged: {}; restore it from a backup, or move it away to go on without its jobs",
      path_.string(), how));
}

void Database::check(int code) {
  if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE) return;
  std::string reason = sqlite3_errmsg(connection_.get());
  if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB) {
    corrupt_ = true;
    throw_damaged(reason);
  }
  if (code == SQLITE_FULL) {
    throw LimitError(fmt::format("can't write {}: the scheduler's disk is full", path_.string()));
  }
  if (code == SQLITE_IOERR || code == SQLITE_CANTOPEN) {
    reason += ": " + std::generic_category().message(sqlite3_system_errno(connection_.get()));
  }
  throw Error(fmt::format("can't use {}: {}", path_.string(), reason));
}

Statement::Handle Statement::prepare(Database& database, const char* sql) {
  sqlite3_stmt* statement = nullptr;
  database.check(sqlite3_prepare_v2(database.connection_.get(), sql, -1, &statement, nullptr));
  return {statement, sqlite3_finalize};
}

void Statement::reset() {
  sqlite3_reset(statement_.get());
  sqlite3_clear_bindings(statement_.get());
}

void Statement::bind_integer(int index, std::int64_t value) {
  database_.check(sqlite3_bind_int64(statement_.get(), index, value));
}

void Statement::bind_one(int index, const std::optional<double>& value) {
  if (value) database_.check(sqlite3_bind_double(statement_.get(), index, *value));
}

void Statement::bind_one(int index, const std::string& text) {
  database_.check(sqlite3_bind_text64(statement_.get(), index, text.data(), text.size(),
                                      SQLITE_STATIC, SQLITE_UTF8));
}

void Statement::bind_one(int index, const Bytes& bytes) {
  // A null pointer would be bound as NULL.
  const void* data = bytes.empty() ? static_cast<const void*>("") : bytes.data();
  database_.check(sqlite3_bind_blob64(statement_.get(), index, data, bytes.size(), SQLITE_STATIC));
}

bool Statement::step() {
  const int code = sqlite3_step(statement_.get());
  database_.check(code);
  return code == SQLITE_ROW;
}

bool Statement::is_null(int column) const {
  return sqlite3_column_type(statement_.get(), column) == SQLITE_NULL;
}

std::int64_t Statement::integer(int column) const {
  return sqlite3_column_int64(statement_.get(), column);
}

double Statement::real(int column) const { return sqlite3_column_double(statement_.get(), column); }

ByteSpan Statement::blob(int column) const {
  const auto* data = static_cast<const std::byte*>(sqlite3_column_blob(statement_.get(), column));
  return {data, static_cast<std::size_t>(sqlite3_column_bytes(statement_.get(), column))};
}

Transaction::Transaction(Database& database) : database_(database) {
  if (database.corrupt_) database.throw_damaged("nothing more is written to it");
  database.execute("BEGIN IMMEDIATE");
}

Transaction::~Transaction() {
  sqlite3* connection = database_.connection_.get();
  if (sqlite3_get_autocommit(connection) != 0) return;
  sqlite3_exec(connection, "ROLLBACK", nullptr, nullptr, nullptr);
}

}  // namespace kernelcast::jobs
