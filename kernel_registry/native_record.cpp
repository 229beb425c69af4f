// The members in order. A text or a list comes after its count (uint32), and the code runs to the
// end.
#include "kernel_registry/native_record.hpp"

#include <fmt/core.h>

namespace kernelcast {
namespace {

void put_count(Buffer& out, std::size_t count) { out.put(static_cast<std::uint32_t>(count)); }

void put_text(Buffer& out, std::string_view text) {
  put_count(out, text.size());
  out.append(bytes_of(text));
}

std::string get_text(ByteReader& reader) {
  return std::string(text_of(reader.take(reader.get<std::uint32_t>())));
}

}  // namespace

Buffer NativeRecord::pack() const {
  Buffer out;
  out.put(id);
  out.put(compiled_s);
  put_text(out, level);
  put_text(out, reason);
  put_count(out, options.size());
  for (const auto& [name, value] : options) {
    put_text(out, name);
    put_text(out, value);
  }
  put_count(out, facts.size());
  for (const BuildFact& fact : facts) {
    put_text(out, fact.subject);
    put_text(out, fact.shown);
    out.put(fact.identity);
  }
  out.append(code.span());
  return out;
}

NativeRecord NativeRecord::unpack(const Bytes& content) {
  ByteReader reader(content.span());
  NativeRecord record{reader.get<KernelId>(), reader.get<std::int64_t>(), get_text(reader),
                      get_text(reader)};
  for (auto left = reader.get<std::uint32_t>(); left != 0; --left) {
    const std::string name = get_text(reader);
    record.options[name] = get_text(reader);
  }
  for (auto left = reader.get<std::uint32_t>(); left != 0; --left) {
    record.facts.push_back({get_text(reader), get_text(reader), reader.get<Digest>()});
  }
  if (record.facts.empty()) throw FormatError("it doesn't say what it was compiled for");
  record.code = content.slice(reader.take(reader.remaining()));
  return record;
}

std::optional<NativeRecord> NativeRecord::peek(const CacheFiles& files, const std::string& name) {
  if (!name.ends_with(cache_ending::native)) return std::nullopt;
  try {
    const auto content = files.read(name);
    return content ? std::optional(unpack(*content)) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::string NativeRecord::entry_name(const KernelId& id, const Digest& key) {
  return fmt::format("{}-{}{}", id.hex(), key.hex().substr(0, 16), cache_ending::native);
}

}  // namespace kernelcast
