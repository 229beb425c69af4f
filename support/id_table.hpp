// A table for keys that are handed out in order, as task IDs are.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <unordered_map>
#include <utility>

namespace kernelcast {

/// Neighbouring keys share a page, so a run of them costs one allocation and one hash lookup.
/// Entries never move.
template <class T>
class IdTable {
 public:
  [[nodiscard]] std::size_t size() const { return size_; }

  /// Null if the key is absent.
  T* find(std::uint64_t key) {
    Page* page = find_page(key / page_entries);
    if (page == nullptr) return nullptr;
    auto& entry = page->entries[key % page_entries];
    return entry ? &*entry : nullptr;
  }

  /// Null if the key is taken.
  template <class... Arguments>
  T* emplace(std::uint64_t key, Arguments&&... arguments) {
    const std::uint64_t number = key / page_entries;
    Page* page = find_page(number);
    if (page == nullptr) {
      page = (pages_[number] = spare_ ? std::move(spare_) : std::make_unique<Page>()).get();
    }
    auto& entry = page->entries[key % page_entries];
    if (entry) return nullptr;
    ++page->used;
    ++size_;
    return &entry.emplace(std::forward<Arguments>(arguments)...);
  }

  /// The key is present.
  void erase(std::uint64_t key) {
    Page* page = find_page(key / page_entries);
    page->entries[key % page_entries].reset();
    --size_;
    if (--page->used > 0) return;
    spare_ = std::move(pages_.extract(key / page_entries).mapped());
    recent_ = nullptr;
  }

  /// Calls `visit(key, value)` in no particular order. It must not add or erase entries.
  template <class Visit>
  void for_each(Visit visit) {
    for (auto& [number, page] : pages_) {
      for (std::uint64_t index = 0; index < page_entries; ++index) {
        if (auto& entry = page->entries[index]) visit((number * page_entries) + index, *entry);
      }
    }
  }

  void clear() { *this = {}; }

 private:
  static constexpr std::uint64_t page_entries = 64;

  struct Page {
    std::array<std::optional<T>, page_entries> entries;
    std::size_t used = 0;
  };

  Page* find_page(std::uint64_t number) {
    if (recent_ == nullptr || recent_number_ != number) {
      const auto found = pages_.find(number);
      recent_ = found == pages_.end() ? nullptr : found->second.get();
      recent_number_ = number;
    }
    return recent_;
  }

  std::unordered_map<std::uint64_t, std::unique_ptr<Page>> pages_;
  Page* recent_ = nullptr;
  std::uint64_t recent_number_ = 0;
  /// The last page to empty. Without it, tasks that come one at a time would each allocate a page.
  std::unique_ptr<Page> spare_;
  std::size_t size_ = 0;
};

}  // namespace kernelcast
