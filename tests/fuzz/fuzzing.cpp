// libFuzzer's entry points. A target is run as `NAME_fuzzer CORPUS [FLAG]...`, and first adds its
// seeds to that folder; or with the file of a finding in place of the folder.
#include "tests/fuzz/fuzzing.hpp"

#include <algorithm>
#include <cstdlib>

#include <fmt/core.h>

#include "support/files.hpp"
#include "wire/list.hpp"

namespace kernelcast::fuzz {
namespace {

void write_seeds(const std::filesystem::path& corpus) {
  std::size_t choice = 0;
  for (const Parser& parser : parsers()) {
    std::size_t number = 0;
    for (const Bytes& seed : parser.seeds()) {
      const std::string name = fmt::format("{}-{}", parser.name, number++);
      try {
        parser.parse(Buffer(seed.span()).span());
      } catch (const std::exception& error) {
        report(fmt::format("the seed {} is refused: {}", name, error.what()));
      }
      replace_file(corpus / name, after(choice, seed.span()).span());
    }
    ++choice;
  }
}

void try_input(ByteSpan input) {
  static const std::vector<Parser> all = parsers();
  if (input.empty()) return;
  const Parser& parser = all[std::to_integer<std::size_t>(input[0]) % all.size()];
  // A Buffer has room after its end, where AddressSanitizer would see nothing wrong.
  const std::size_t size = input.size() - 1;
  void* start = nullptr;
  require(::posix_memalign(&start, ByteSink::alignment, size) == 0);
  const std::unique_ptr<void, void (*)(void*)> copy(start, std::free);
  std::ranges::copy(input.subspan(1), static_cast<std::byte*>(start));
  try {
    parser.parse({static_cast<const std::byte*>(start), size});
  } catch (const std::exception& error) {
    if (!parser.may_throw(error)) report(fmt::format("{} threw: {}", parser.name, error.what()));
  }
}

std::vector<Type> make_types() {
  const Element point{Kind::record,
                      8,
                      4,
                      {{"x", 0, Element::of(Kind::float32)}, {"y", 4, Element::of(Kind::int32)}}};
  const Element body{Kind::record,
                     24,
                     8,
                     {{"mass", 0, Element::of(Kind::float64)},
                      {"at", 8, point},
                      {"tags", 16, Element::of(Kind::int16), {4}}}};
  return {Type::of(Kind::float64),
          Type::of(Kind::int8),
          Type::of(Kind::uint64),
          Type::of(Kind::boolean),
          Type::of(Kind::complex64),
          Type::of(Kind::float64, 1),
          Type::of(Kind::int32, 2),
          Type::of(Kind::float32, 3),
          Type::string(),
          Type::bytes(),
          {point, 1},
          {body, 0},
          Type::list_of(Type::string()),
          Type::list_of(Type::of(Kind::int32, 1)),
          Type::list_of({point, 2})};
}

}  // namespace

void report(std::string_view finding, std::source_location place) {
  fmt::print(stderr, "{}:{}: {}\n", place.file_name(), place.line(), finding);
  std::abort();
}

Seeds texts(std::initializer_list<std::string_view> each) {
  Seeds seeds;
  for (const std::string_view text : each) seeds.push_back(Bytes::copy_of(bytes_of(text)));
  return seeds;
}

Bytes after(std::size_t choice, ByteSpan content) {
  Buffer whole;
  whole.put(static_cast<std::uint8_t>(choice));
  whole.append(content);
  return Bytes(std::move(whole));
}

const std::vector<Type>& types() {
  static const std::vector<Type> all = make_types();
  return all;
}

const Type& take_type(ByteSpan& input) {
  const auto choice = ByteReader(input).get<std::uint8_t>();
  input = input.subspan(1);
  return types()[choice % types().size()];
}

Value sample_of(const Type& type) {
  if (type.is_list()) {
    ListBuilder list(type.item());
    const Value item = sample_of(type.item());
    list.append(item.view());
    list.append(item.view());
    return list.finish();
  }
  Value value{type.element, std::vector<std::int64_t>(type.rank, 2)};
  const std::string content(size_bytes_of(type, value.extents.data()),
                            type.is_string() ? 'a' : '\0');
  value.data = Bytes::copy_of(bytes_of(content));
  return value;
}

Buffer packed(const Type& type, ValueView value) {
  Buffer sink;
  pack_value(sink, 0, type, value);
  return sink;
}

}  // namespace kernelcast::fuzz

// NOLINTBEGIN(readability-identifier-naming, readability-non-const-parameter): libFuzzer's own.
extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  if (*count > 1 && std::filesystem::is_directory((*arguments)[1])) {
    kernelcast::fuzz::write_seeds((*arguments)[1]);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  kernelcast::fuzz::try_input(std::as_bytes(std::span(data, size)));
  return 0;
}
// NOLINTEND(readability-identifier-naming, readability-non-const-parameter)
