// SQLite's connection, statements and transactions as objects that throw.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>

#include "support/bytes.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace kernelcast::jobs {

/// For one thread at a time. Errors name the file: a FormatError if it is damaged, a LimitError if
/// its disk is full, and otherwise an Error.
class Database {
 public:
  /// Of a file that exists.
  explicit Database(std::filesystem::path path);

  /// Statements that take no parameters.
  void execute(const std::string& sql);
  [[noreturn]] void throw_damaged(std::string_view how) const;

 private:
  friend class Statement;
  friend class Transaction;

  void check(int code);

  std::filesystem::path path_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
  bool corrupt_ = false;
};

class Statement {
 public:
  template <class... Parameters>
  Statement(Database& database, const char* sql, const Parameters&... parameters)
      : database_(database), statement_(prepare(database, sql)) {
    bind(parameters...);
  }

  /// Starts again with these. Texts and bytes are not copied, and must outlive the steps.
  template <class... Parameters>
  Statement& bind(const Parameters&... parameters) {
    reset();
    [[maybe_unused]] int index = 0;
    (bind_one(++index, parameters), ...);
    return *this;
  }

  /// Whether there is another row.
  bool step();

  [[nodiscard]] bool is_null(int column) const;
  [[nodiscard]] std::int64_t integer(int column) const;
  [[nodiscard]] double real(int column) const;
  [[nodiscard]] std::string text(int column) const { return std::string(text_of(blob(column))); }
  /// Valid until the next step.
  [[nodiscard]] ByteSpan blob(int column) const;

 private:
  using Handle = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  static Handle prepare(Database& database, const char* sql);
  void reset();
  void bind_integer(int index, std::int64_t value);
  void bind_one(int index, const std::optional<double>& value);
  void bind_one(int index, const std::string& text);
  void bind_one(int index, const Bytes& bytes);

  template <class T>
    requires std::is_integral_v<T> || std::is_enum_v<T>
  void bind_one(int index, T value) {
    bind_integer(index, static_cast<std::int64_t>(value));
  }

  Database& database_;
  Handle statement_;
};

/// Rolls back unless it is committed. None begins once SQLite has found the file corrupt.
class Transaction {
 public:
  explicit Transaction(Database& database);
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();

  void commit() { database_.execute("COMMIT"); }

 private:
  Database& database_;
};

}  // namespace kernelcast::jobs
