#include "job_format/table_layout.hpp"

#include "wire/codec.hpp"

namespace kernelcast::jobs {

Bytes pack_layout(const TableLayout& layout) {
  Buffer buffer;
  codec::encode(buffer, layout);
  return Bytes(std::move(buffer));
}

TableLayout unpack_layout(ByteSpan bytes) { return codec::decode<TableLayout>(bytes); }

}  // namespace kernelcast::jobs
