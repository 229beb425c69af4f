#include "kernel_registry/observations.hpp"

#include <algorithm>
#include <array>
#include <filesystem>

#include <fcntl.h>
#include <sys/stat.h>

#include "kernel_registry/blocks.hpp"
#include "support/files.hpp"

namespace kernelcast {
namespace {

using namespace blocks;

Presence presence_of(const struct stat& status) {
  if (S_ISDIR(status.st_mode)) return Presence::folder;
  if (!S_ISREG(status.st_mode)) return Presence::other;
  return status.st_size == 0 ? Presence::empty_file : Presence::file;
}

/// Empty for anything but a readable file, so a pipe in a header's place is never waited for.
std::string content_at(const std::string& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  struct stat status{};
  if (!file || ::fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  try {
    return answer_for_content(read_all(file.get(), path).span());
  } catch (const Error&) {
    return {};
  }
}

std::string listing_at(const std::string& path) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  return answer_for_listing(std::move(names));
}

std::string real_path_of(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::canonical(path, ignored);
}

}  // namespace

Bytes Observations::pack() const {
  Buffer sink;
  sink.put<std::uint8_t>(repeatable ? 1 : 0);
  for (const Observation& observation : seen) {
    sink.put(observation.question);
    sink.put<std::uint8_t>(observation.for_source ? 1 : 0);
    put_text(sink, observation.path);
    put_text(sink, observation.answer);
    put_text(sink, observation.same_as);
  }
  return Bytes(std::move(sink));
}

Observations Observations::unpack(ByteSpan bytes) {
  ByteReader reader(bytes);
  Observations observations;
  observations.repeatable = !reader.done() && reader.get<std::uint8_t>() != 0;
  while (!reader.done()) {
    Observation& observation = observations.seen.emplace_back();
    observation.question = reader.get<Question>();
    if (observation.question > Question::build) throw FormatError("an observation is unknown");
    observation.for_source = reader.get<std::uint8_t>() != 0;
    observation.path = take_text(reader);
    observation.answer = take_text(reader);
    observation.same_as = take_text(reader);
  }
  return observations;
}

std::string answer_for_content(ByteSpan content) {
  const Digest digest = digest_of(content);
  return {digest.bytes.begin(), digest.bytes.end()};
}

std::string answer_for_listing(std::vector<std::string> names) {
  std::ranges::sort(names);
  Buffer sink;
  put_texts(sink, names);
  return answer_for_content(sink.span());
}

// The device is left out, since hosts that share a network folder each number it their own way.
std::string build_stamp(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return {};
  const std::array<std::int64_t, 4> numbers{static_cast<std::int64_t>(status.st_ino),
                                            status.st_size, status.st_ctim.tv_sec,
                                            status.st_ctim.tv_nsec};
  return std::string(text_of(std::as_bytes(std::span(numbers))));
}

Inspector::Finding Inspector::ask(Question question, const std::string& path) {
  switch (question) {
    case Question::content:
      return {content_at(path)};
    case Question::listing:
      return {listing_at(path)};
    case Question::real_path:
      return {real_path_of(path)};
    case Question::build:
      return {build_stamp(path)};
    case Question::presence:
      break;
  }
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return {answer_for(Presence::absent)};
  return {answer_for(presence_of(status)), {status.st_dev, status.st_ino}};
}

const Inspector::Finding& Inspector::find(const Observation& observation) {
  const auto [place, is_new] = findings_.try_emplace({observation.question, observation.path});
  if (is_new) place->second = ask(observation.question, observation.path);
  return place->second;
}

bool Inspector::holds(const Observation& observation, FirstPaths& first_paths) {
  const Finding& now = find(observation);
  if (now.file == FileNumber{}) return now.answer == observation.answer;
  const auto [first, is_first] = first_paths.try_emplace(now.file, observation.path);
  return now.answer == observation.answer &&
         observation.same_as == (is_first ? std::string_view() : first->second);
}

bool Inspector::confirms(const Observations& observations) {
  FirstPaths first_paths;
  return observations.repeatable &&
         std::ranges::all_of(observations.seen, [&](const Observation& observation) {
           return holds(observation, first_paths);
         });
}

std::vector<std::pair<Observation, std::string>> Inspector::differences(
    const Observations& observations) {
  std::vector<std::pair<Observation, std::string>> different;
  FirstPaths first_paths;
  for (const Observation& observation : observations.seen) {
    if (!holds(observation, first_paths)) {
      different.emplace_back(observation, find(observation).answer);
    }
  }
  return different;
}

}  // namespace kernelcast
