#include "wire/list.hpp"

#include <algorithm>

#include "wire/extents.hpp"

namespace kernelcast {
namespace {

constexpr std::size_t number_bytes = sizeof(std::int64_t);

/// Where a list that isn't empty has its count, which its table of extents ends at.
const std::int64_t* count_in(ByteSpan list) {
  return reinterpret_cast<const std::int64_t*>(list.data() + list.size()) - 1;
}

void require(bool condition, const char* fault) {
  if (!condition) throw FormatError(std::string("a packed list ") + fault);
}

}  // namespace

void check_list(const Type& type, ByteSpan bytes) {
  if (bytes.empty()) return;
  require(bytes.size() % number_bytes == 0, "is cut short");
  const Type item = type.item();
  const auto count = static_cast<std::size_t>(*count_in(bytes));
  const std::size_t shape_bytes = item.rank * number_bytes;
  require(count > 0 && count <= (bytes.size() - number_bytes) / shape_bytes,
          "has an impossible count");
  const std::size_t room = bytes.size() - number_bytes - (count * shape_bytes);
  const std::int64_t* extents = count_in(bytes) - (count * item.rank);
  const std::size_t nul_bytes = item.is_string() ? 1 : 0;
  std::size_t used = 0;
  for (std::size_t index = 0; index < count; ++index, extents += item.rank) {
    const auto size = checked_size_bytes(item, extents);
    require(size && *size + nul_bytes <= room - used, "has impossible extents");
    used += size.value_or(0) + nul_bytes;
    require(nul_bytes == 0 || bytes[used - 1] == std::byte{0}, "has a string with no final NUL");
  }
  // A list of packed structs may be read as one of their aligned twins, and the reverse.
  require(room - used < ByteSink::alignment, "is longer than its items");
}

std::int64_t length_of(const Type& type, ValueView value, std::size_t axis) {
  if (!type.is_list() || *value.extents == 0) return value.extents[axis];
  return *count_in({value.data, static_cast<std::size_t>(*value.extents)});
}

ListReader::ListReader(const Type& type, ValueView list) : item_(type.item()) {
  if (*list.extents == 0) return;
  const std::int64_t* count = count_in({list.data, static_cast<std::size_t>(*list.extents)});
  count_ = *count;
  next_ = {list.data, count - (count_ * item_.rank)};
}

ValueView ListReader::next() {
  return std::exchange(
      next_, {next_.data + row_step_bytes(item_, next_.extents), next_.extents + item_.rank});
}

void ListBuilder::append(ValueView item) {
  extents_.insert(extents_.end(), item.extents, item.extents + item_.rank);
  data_.append({item.data, size_bytes_of(item_, item.extents)});
  if (item_.is_string()) data_.put('\0');
}

Value ListBuilder::finish() {
  Element element = Type::list_of(item_).element;
  if (!extents_.empty()) {
    const std::size_t needed = data_.size() + ((extents_.size() + 1) * number_bytes);
    const std::size_t zeros = round_up(needed, element.alignment) - needed;
    data_.reserve(needed + zeros);
    std::fill_n(data_.extend(zeros), zeros, std::byte{0});
    data_.append(std::as_bytes(std::span(extents_)));
    data_.put(static_cast<std::int64_t>(extents_.size() / item_.rank));
  }
  const auto size = static_cast<std::int64_t>(data_.size());
  return {std::move(element), {size}, Bytes(std::move(data_))};
}

Value list_of_rows(const Column& rows) {
  ListBuilder list(rows.type());
  for (std::int64_t index = 0; index < rows.rows(); ++index) list.append(rows.row(index));
  return list.finish();
}

Value list_of_rows(const Type& type, ValueView array) {
  const Type item{type.element, type.rank - 1};
  const std::size_t step = size_bytes_of(item, array.extents + 1);
  ListBuilder list(item);
  for (std::int64_t index = 0; index < *array.extents; ++index, array.data += step) {
    list.append({array.data, array.extents + 1});
  }
  return list.finish();
}

}  // namespace kernelcast
