#include "kernel_registry/remembered.hpp"

#include <algorithm>

#include "kernel_registry/blocks.hpp"

namespace kernelcast {
namespace {

using namespace blocks;

/// Every hit in a new process reads the whole entry, so older results stay only up to this size.
constexpr std::size_t max_older_bytes = std::size_t{4} << 20;

std::size_t size_bytes_of(const CompilerResult& result) {
  constexpr std::size_t overhead_bytes = 1024;
  const auto& [body, labels] = result.definition.packed;
  std::size_t size = overhead_bytes + body.size() + (2 * labels.size()) + result.warnings.size();
  for (const Observation& seen : result.observations.seen) {
    size += sizeof seen + seen.path.size() + seen.answer.size() + seen.same_as.size();
  }
  return size;
}

void pack_result(ByteSink& sink, const CompilerResult& result) {
  put_block(sink, result.definition.packed.body.span());
  put_block(sink, result.definition.packed.labels.span());
  put_text(sink, result.warnings);
  put_block(sink, result.observations.pack().span());
  sink.put(result.when_s);
}

CompilerResult unpack_result(ByteReader& reader) {
  return {
      unpack_definition({Bytes::copy_of(take_block(reader)), Bytes::copy_of(take_block(reader))}),
      take_text(reader), Observations::unpack(take_block(reader)), reader.get<std::int64_t>()};
}

SharedResult first_confirmed(const std::vector<SharedResult>& results, Inspector& inspector) {
  const auto found = std::ranges::find_if(
      results, [&](const auto& result) { return inspector.confirms(result->observations); });
  return found == results.end() ? nullptr : *found;
}

}  // namespace

SharedResult RememberedResults::find(const Digest& key) {
  Inspector inspector;
  if (auto result = first_confirmed(from_memory(key), inspector)) return result;
  // Another process may have added to the entry.
  Results stored = from_disk(key);
  auto result = first_confirmed(stored, inspector);
  if (result) keep(key, std::move(stored));
  return result;
}

void RememberedResults::add(const Digest& key, const SharedResult& result) {
  if (!result->observations.repeatable) return;
  Results older = from_disk(key);
  if (older.empty()) older = from_memory(key);
  Results results{result};
  std::size_t older_bytes = 0;
  for (auto& earlier : older) {
    older_bytes += size_bytes_of(*earlier);
    if (results.size() == max_results_per_key || older_bytes > max_older_bytes) break;
    results.push_back(std::move(earlier));
  }
  Buffer entry;
  for (const auto& each : results) pack_result(entry, *each);
  folder_.store(key.hex() + ending_, key, entry.span());
  keep(key, std::move(results));
}

RememberedResults::Results RememberedResults::from_memory(const Digest& key) {
  const std::scoped_lock lock(mutex_);
  const auto place = places_.find(key);
  if (place == places_.end()) return {};
  kept_.splice(kept_.begin(), kept_, place->second);
  return kept_.front().results;
}

RememberedResults::Results RememberedResults::from_disk(const Digest& key) {
  const auto entry = folder_.load(key.hex() + ending_, key);
  if (!entry) return {};
  Results results;
  try {
    for (ByteReader reader(entry->span()); !reader.done();) {
      results.push_back(std::make_shared<const CompilerResult>(unpack_result(reader)));
    }
  } catch (const FormatError&) {
    // It passed its checksum, so another release wrote it.
    return {};
  }
  return results;
}

void RememberedResults::keep(const Digest& key, Results results) {
  std::size_t size_bytes = 0;
  for (const auto& result : results) size_bytes += size_bytes_of(*result);
  const auto drop = [&](std::list<Kept>::iterator kept) {
    memory_bytes_ -= kept->size_bytes;
    places_.erase(kept->key);
    kept_.erase(kept);
  };
  const std::scoped_lock lock(mutex_);
  if (const auto place = places_.find(key); place != places_.end()) drop(place->second);
  if (size_bytes > max_memory_bytes_) return;
  while (memory_bytes_ + size_bytes > max_memory_bytes_) drop(std::prev(kept_.end()));
  kept_.push_front({key, std::move(results), size_bytes});
  places_.emplace(key, kept_.begin());
  memory_bytes_ += size_bytes;
}

}  // namespace kernelcast
