#include "kernel_registry/definition.hpp"

#include <bit>
#include <utility>

#include <fmt/core.h>

#include "kernel_registry/blocks.hpp"
#include "kernel_registry/limits.hpp"
#include "kernel_registry/signature_codec.hpp"

namespace kernelcast {
namespace {

using namespace blocks;

static_assert(std::endian::native == std::endian::little, "numbers are stored as they are here");

/// Covers the labels too, and the convention of the bitcode's row function.
constexpr std::uint32_t body_format = 1;
constexpr std::uint32_t file_format = 1;
constexpr std::string_view file_magic = "\x89KERNEL\n";

void check_format(ByteReader& reader, std::uint32_t known, std::string_view what) {
  const auto format = reader.get<std::uint32_t>();
  if (format == known) return;
  throw FormatError(fmt::format(
      "the {} has format {}, but this release reads format {}; {}", what, format, known,
      format > known ? "upgrade Kernelcast, or compile the kernel again" : "it is damaged"));
}

void check_done(const ByteReader& reader, std::string_view what) {
  if (reader.done()) return;
  throw FormatError(fmt::format("{} stray bytes follow the {}", reader.remaining(), what));
}

std::string checked_name(std::string name) {
  constexpr std::size_t shown_bytes = 40;
  if (name.size() <= max_name_bytes) return name;
  throw LimitError(fmt::format("the name {}... is {} bytes long; the limit is {}",
                               name.substr(0, shown_bytes), name.size(), max_name_bytes));
}

}  // namespace

Bytes pack_body(const DefinitionBody& body) {
  Buffer sink;
  sink.put(body_format);
  put_text(sink, body.triple);
  put_text(sink, body.llvm_version);
  put_text(sink, body.cpp_library);
  sink.put(body.abi_version);
  sink.put<std::uint64_t>(body.options.size());
  for (const auto& [name, value] : body.options) {
    put_text(sink, name);
    put_text(sink, value);
  }
  Buffer signature;
  pack_signature(signature, body.signature);
  put_block(sink, signature.span());
  put_block(sink, body.bitcode.span());
  return Bytes(std::move(sink));
}

DefinitionBody unpack_body(const Bytes& bytes) {
  ByteReader reader(bytes.span());
  check_format(reader, body_format, "definition");
  DefinitionBody body;
  body.triple = take_text(reader);
  body.llvm_version = take_text(reader);
  body.cpp_library = take_text(reader);
  body.abi_version = reader.get<std::uint32_t>();
  for (auto left = reader.get<std::uint64_t>(); left > 0; --left) {
    auto name = take_text(reader);
    body.options[std::move(name)] = take_text(reader);
  }
  ByteReader signature(take_block(reader));
  body.signature = unpack_signature(signature);
  check_done(signature, "signature");
  body.bitcode = bytes.slice(take_block(reader));
  check_done(reader, "definition");
  return body;
}

Bytes pack_labels(const std::string& name, const Signature& signature,
                  const std::vector<std::string>& texts) {
  Buffer sink;
  put_text(sink, name);
  put_texts(sink, labels_of(signature));
  put_texts(sink, texts);
  return Bytes(std::move(sink));
}

Definition unpack_definition(PackedDefinition packed) {
  if (packed.labels.size() > max_labels_bytes) {
    throw LimitError(fmt::format("the kernel's names and assertions take {} bytes; the limit is {}",
                                 packed.labels.size(), max_labels_bytes));
  }
  Definition definition;
  definition.signature = unpack_body(packed.body).signature;
  definition.id = id_of(packed.body.span());
  if (packed.labels.empty()) {
    definition.name = "kernel_" + definition.id.hex().substr(0, 8);
  } else {
    ByteReader reader(packed.labels.span());
    definition.name = checked_name(take_text(reader));
    std::vector<std::string> names = take_texts(reader);
    for (std::string& name : names) name = checked_name(std::move(name));
    apply_labels(definition.signature, names);
    definition.texts = take_texts(reader);
    check_done(reader, "labels");
  }
  definition.packed = std::move(packed);
  return definition;
}

Buffer encode_kernel_file(const Definition& definition) {
  Buffer sink(bytes_of(file_magic));
  sink.put(file_format);
  sink.put(definition.id);
  sink.put(checksum_of(definition.packed.labels.span()));
  put_block(sink, definition.packed.body.span());
  put_block(sink, definition.packed.labels.span());
  return sink;
}

Definition decode_kernel_file(ByteSpan content) {
  if (!text_of(content).starts_with(file_magic)) {
    throw FormatError("this is not a .kernel file; `kernelcast compile` makes one");
  }
  ByteReader reader(content.subspan(file_magic.size()));
  check_format(reader, file_format, ".kernel file");
  PackedDefinition packed;
  try {
    const auto id = reader.get<KernelId>();
    const auto labels_checksum = reader.get<std::uint64_t>();
    packed.body = Bytes::copy_of(take_block(reader));
    packed.labels = Bytes::copy_of(take_block(reader));
    check_done(reader, "labels");
    if (id_of(packed.body.span()) != id) throw FormatError("its content doesn't match its ID");
    if (checksum_of(packed.labels.span()) != labels_checksum) {
      throw FormatError("its labels don't match their checksum");
    }
  } catch (const FormatError& error) {
    throw FormatError(
        fmt::format("the .kernel file is damaged ({}); compile the kernel again", error.what()));
  }
  return unpack_definition(std::move(packed));
}

}  // namespace kernelcast
