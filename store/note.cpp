#include "store/note.hpp"

#include "wire/limits.hpp"

namespace kernelcast::store {

Buffer write_note(const Note& note, std::size_t spare_bytes) {
  Buffer bytes;
  bytes.reserve(sizeof(NoteHead) + note.content.size() + spare_bytes);
  bytes.put(
      NoteHead{note.kind, note.transfer, note.value.client, note.value.task, note.size_bytes});
  bytes.append(note.content);
  return bytes;
}

Buffer write_reason(NoteKind kind, TransferId transfer, std::string_view reason) {
  return write_note({.kind = kind,
                     .transfer = transfer,
                     .content = bytes_of(reason.substr(0, max_reason_bytes))});
}

Note read_note(ByteSpan bytes) {
  ByteReader reader(bytes);
  const auto head = reader.get<NoteHead>();
  if (head.kind > NoteKind::ended || head.size_bytes > wire::max_value_bytes) {
    throw FormatError("a message between depots is of an unknown kind or an impossible size");
  }
  return {head.kind,
          head.transfer,
          {head.client, head.task},
          head.size_bytes,
          reader.take(reader.remaining())};
}

}  // namespace kernelcast::store
