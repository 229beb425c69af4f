// All that the client's state machine asks of shared memory and of bulk transfers.
#pragma once

#include <functional>
#include <memory>

#include "store/blob.hpp"
#include "wire/value.hpp"
#include "wire/value_messages.hpp"

namespace kernelcast::detail {

/// No call waits for a transfer. Their ends reach the Core later, as `on_pushed` and `on_fetched`.
class Carrier {
 public:
  /// What `fill` writes, which is about `size_bytes`. Any thread may call it. Throws an Error.
  virtual store::Blob write(std::size_t size_bytes, const std::function<void(ByteSink&)>& fill) = 0;
  virtual void push(wire::ValueId value, store::Blob blob, const wire::Location& scheduler) = 0;
  virtual void fetch(const wire::Fetch& order) = 0;
  /// Ends any transfer of the value.
  virtual void drop(wire::ValueId value) = 0;
  /// Whether the scheduler, and every worker that could join it, shares this process's memory.
  [[nodiscard]] virtual bool stays_on_host(const wire::Location& /*scheduler*/) { return false; }

 protected:
  Carrier() = default;
  Carrier(const Carrier&) = default;
  Carrier& operator=(const Carrier&) = default;
  ~Carrier() = default;
};

/// A packed sequence on its way out: on the heap if it is small, and otherwise in shared memory.
struct Packed {
  Buffer small;
  store::Blob large{};
  /// Of `large`. It keeps the value without a copy, and without a descriptor, of which there are
  /// few.
  Bytes mapping = large ? large.map() : Bytes();

  [[nodiscard]] std::size_t large_bytes() const { return large ? large.size() : 0; }
};

/// Has `fill` write straight to where it belongs. `about_bytes` leaves out only heads and padding.
template <class Fill>
Packed pack_by_size(Carrier& carrier, std::size_t about_bytes, std::size_t large_bytes, Fill fill) {
  if (about_bytes >= large_bytes) return {{}, carrier.write(about_bytes, fill)};
  Packed packed;
  fill(packed.small);
  if (packed.small.size() < large_bytes) return packed;
  const auto copy = [&](ByteSink& sink) { sink.append(packed.small.span()); };
  return {{}, carrier.write(packed.small.size(), copy)};
}

Packed pack_one(Carrier& carrier, const Type& type, ValueView value);

/// A large value in this process's memory. It takes no descriptor, of which there are few.
struct Fetched {
  Bytes content;
  /// A private mapping of the same. Null for a value that is as cheap to copy.
  std::shared_ptr<std::byte> writable{};
};

}  // namespace kernelcast::detail
