// The flat form of lists.
#include "wire/list.hpp"

#include <catch2/catch.hpp>

namespace kernelcast {
namespace {

using Texts = std::vector<std::string>;

Value list_of(const Texts& texts) {
  ListBuilder list(Type::string());
  for (const std::string& text : texts) {
    const std::int64_t length = std::ssize(text);
    list.append({bytes_of(text).data(), &length});
  }
  return list.finish();
}

Texts texts_in(ByteSpan packed) {
  const Type type = Type::list_of(Type::string());
  ByteReader reader(packed);
  ListReader items(type, unpack_value(reader, type));
  Texts texts;
  for (std::int64_t index = 0; index < items.count(); ++index) {
    const ValueView item = items.next();
    texts.emplace_back(text_of({item.data, static_cast<std::size_t>(*item.extents)}));
  }
  return texts;
}

Buffer packed(const Value& list) {
  Buffer sink;
  pack_value(sink, 0, list.type(), list.view());
  return sink;
}

TEST_CASE("a list's bytes are its items, zeros, their extents and their count") {
  using namespace std::string_view_literals;
  CHECK(text_of(list_of({"ab", ""}).data.span()) ==
        "ab\0\0\0\0\0\0\2\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\2\0\0\0\0\0\0\0"sv);
  CHECK(list_of({}).data.empty());
}

TEST_CASE("a list comes back from its packed form with its empty items and inner NULs") {
  const Texts texts = GENERATE(Texts{}, Texts{""}, Texts{"", "žluť", std::string("a\0b", 3), ""});
  CHECK(texts_in(packed(list_of(texts)).span()) == texts);
}

TEST_CASE("damage to a list's count, extents or NULs is found when it is unpacked") {
  const Value list = list_of({"one", "three"});
  const std::size_t size = packed(list).size();
  const auto damaged = [&](std::size_t offset, auto number) {
    Buffer bytes = packed(list);
    bytes.put_at(offset, number);
    return texts_in(bytes.span());
  };
  const auto number = GENERATE(as<std::int64_t>(), -1, 0, 4, 1000, INT64_MAX, INT64_MIN);
  CHECK_THROWS_AS(damaged(size - 8, number == 0 ? 3 : number), FormatError);
  CHECK_THROWS_AS(damaged(size - 8, std::int64_t{0}), FormatError);
  CHECK_THROWS_AS(damaged(size - 16, number), FormatError);
  CHECK_THROWS_AS(damaged(8 + 3, 'x'), FormatError);
  CHECK_THROWS_AS(damaged(0, std::int64_t{7}), FormatError);
}

TEST_CASE("each row of a column of lists is checked") {
  Column column(Type::list_of(Type::string()));
  column.append(list_of({"a"}).view());
  column.append(list_of(GENERATE(Texts{"b"}, Texts{"b", "c"})).view());
  Buffer sink;
  pack_column(sink, 0, column.type(), column.slice(0, 2), 2);
  ByteReader whole(sink.span());
  CHECK(unpack_column(whole, column.type(), 2).data.size() == column.slice(0, 2).data.size());
  sink.put_at(sink.size() - 8, std::int64_t{99});
  ByteReader damaged(sink.span());
  CHECK_THROWS_AS(unpack_column(damaged, column.type(), 2), FormatError);
}

}  // namespace
}  // namespace kernelcast
