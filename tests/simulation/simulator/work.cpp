#include "simulator/work.hpp"

#include <algorithm>

#include <sys/mman.h>
#include <unistd.h>

#include "support/failure.hpp"

namespace kernelcast::simulator {

std::string Errand::complaint() const { return "errand " + std::to_string(salt) + " is refused"; }

std::vector<Errand> errands_in(ByteSpan arguments, std::uint32_t rows) {
  std::vector<Errand> errands(std::max(rows, 1U));
  ByteReader reader(arguments.last(errands.size() * sizeof(Errand)));
  for (Errand& errand : errands) errand = reader.get<Errand>();
  return errands;
}

Content Content::of(ByteSpan bytes) {
  return {std::string(text_of(bytes).substr(0, head_bytes)), bytes.size()};
}

Content Content::of(const store::Blob& blob) {
  Content content{std::string(std::min(head_bytes, blob.size()), '\0'), blob.size()};
  if (::pread(blob.descriptor(), content.head.data(), content.head.size(), 0) < 0) {
    throw_errno("can't read a value");
  }
  return content;
}

Content Content::of(std::span<const std::uint64_t> words, std::size_t least_bytes) {
  Content content = of(std::as_bytes(words));
  content.size_bytes = std::max(content.size_bytes, least_bytes);
  content.head.resize(std::min(head_bytes, content.size_bytes));
  return content;
}

std::uint64_t Content::fingerprint() const { return mix(checksum_of(bytes_of(head)), size_bytes); }

Digest Content::digest() const { return digest_for(fingerprint()); }

Buffer Content::bytes() const {
  Buffer buffer(bytes_of(head));
  const std::size_t zeros = size_bytes - head.size();
  std::fill_n(buffer.extend(zeros), zeros, std::byte{0});
  return buffer;
}

std::uint64_t answer_to(Errand errand, std::span<const std::uint64_t> inputs) {
  std::uint64_t answer = mix(0, errand.bits());
  for (const std::uint64_t input : inputs) answer = mix(answer, input);
  return answer;
}

store::Blob Blobs::make(const Content& content) {
  in_use();
  Descriptor file(::memfd_create("simulated-value", MFD_CLOEXEC));
  if (!file || ::ftruncate(file.get(), static_cast<off_t>(content.size_bytes)) != 0) {
    throw_errno("can't make a value");
  }
  write_all(file.get(), bytes_of(content.head), "a value");
  return made_.emplace_back(std::move(file), content.size_bytes);
}

std::size_t Blobs::in_use() {
  std::erase_if(made_, [](const store::Blob& blob) { return !blob.shared(); });
  return made_.size();
}

}  // namespace kernelcast::simulator
