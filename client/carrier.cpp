#include "client/carrier.hpp"

#include "wire/limits.hpp"

namespace kernelcast::detail {

Packed pack_one(Carrier& carrier, const Type& type, ValueView value) {
  return pack_by_size(carrier, size_bytes_of(type, value.extents), wire::large_value_bytes,
                      [&](ByteSink& sink) { pack_value(sink, 0, type, value); });
}

}  // namespace kernelcast::detail
