// The scheduler's own depot and its memoized results, as its state machine sees them.
#pragma once

#include <vector>

#include "store/blob.hpp"
#include "wire/value_messages.hpp"

namespace kernelcast::scheduler {

/// A task's packed results.
struct Packed {
  bool large = false;
  std::uint64_t size_bytes = 0;
  Bytes content;     ///< Unless it is large.
  store::Blob blob;  ///< If it is.
};

/// No call waits, and none calls back before it has returned.
class Storage {
 public:
  [[nodiscard]] virtual const wire::Location& location() const = 0;
  [[nodiscard]] virtual wire::DepotCounts counts() const = 0;

  virtual void shelve(wire::ValueId value, store::Blob blob) = 0;
  virtual store::Blob find(wire::ValueId value) = 0;
  virtual bool has(wire::ValueId value) = 0;
  virtual void drop(wire::ValueId value) = 0;

  /// Of a value on the shelf. `Core::on_hashed` follows.
  virtual void hash(wire::ValueId value) = 0;
  /// Looks for results under each key in turn. `Core::on_recalled` follows, with `call`.
  virtual void recall(const Digest& call, std::vector<Digest> keys) = 0;
  /// `Core::on_kept` follows, with `call`, even if the disk failed.
  virtual void keep(const Digest& call, const Digest& key, Packed results) = 0;

 protected:
  ~Storage() = default;
};

}  // namespace kernelcast::scheduler
