// NumPy's .npy files, read and then converted to each type that takes them.
#include "cli/npy_reader.hpp"
#include "cli/npy_writer.hpp"
#include "tests/fuzz/fuzzing.hpp"

namespace kernelcast::fuzz {
namespace {

std::string npy_of(const Value& value) {
  const std::vector<Port> ports{{"x", value.type()}};
  std::vector<Column> columns;
  columns.emplace_back(value.type()).append(value.view());
  return cli::npy_of({ports, columns}, cli::RowAxis::none);
}

void parse_file(ByteSpan input) {
  const ForeignArray array = cli::read_npy(input, "x.npy");
  require(!describe(array.element, array.extents).empty());
  for (const Type& type : types()) {
    if (!converts_safely(array.element, type.element) || type.is_bytes()) continue;
    const Value value = convert(array, type.element);
    const std::string file = npy_of(value);
    const Value again =
        surely([&] { return convert(cli::read_npy(bytes_of(file), "again"), type.element); });
    require(again.extents == value.extents && again.data == value.data);
  }
}

Seeds file_seeds() {
  Seeds seeds;
  for (const Type& type : types()) {
    if (!type.is_list()) seeds.push_back(Bytes::copy_of(bytes_of(npy_of(sample_of(type)))));
  }
  return seeds;
}

/// The input is a header alone. It gets the right length, and data to follow it.
void parse_header(ByteSpan input) {
  Buffer file(bytes_of(cli::npy_magic));
  file.put(std::uint16_t{3});
  file.put(static_cast<std::uint32_t>(input.size()));
  file.append(input);
  for (int byte = 0; byte < 256; ++byte) file.put(static_cast<std::uint8_t>(byte));
  parse_file(file.span());
}

Seeds header_seeds() {
  return texts({"{'descr': '>f2', 'fortran_order': True, 'shape': (2L, 3L), }",
                "{'descr': '<M8[ns]', 'fortran_order': False, 'shape': (0, 9999999), }",
                "{'descr': [(('t', 'y'), '>i2'), ('', '|V2'), ('x', '<f4'), ('s', '<U2', (2,))], "
                "'fortran_order': False, 'shape': (2,)}"});
}

}  // namespace

std::vector<Parser> parsers() {
  return {{"file", parse_file, only<ArgumentError, LimitError>, file_seeds},
          {"header", parse_header, only<ArgumentError, LimitError>, header_seeds}};
}

}  // namespace kernelcast::fuzz
