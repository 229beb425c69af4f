// The large values that one process holds: in memory up to a limit, and beyond it on disk.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>

#include "store/blob.hpp"
#include "wire/value_messages.hpp"

namespace kernelcast::store {

/// Safe to use from many threads, and no call waits for the disk to write. A spilled value is a
/// blob like any other. Nothing of it outlives the process, however that ends.
class Shelf {
 public:
  struct Options {
    /// 0 for no limit. Values also spill before the process runs out of descriptors.
    std::uint64_t memory_bytes = 0;
    std::filesystem::path spill_folder;  ///< Empty never to spill.
    /// Called from the shelf's own thread, after it has spilled something or has failed to.
    std::function<void()> on_spilled;
  };

  explicit Shelf(Options options);
  ~Shelf();

  /// In place of any other of that name.
  void add(wire::ValueId value, Blob blob);
  void erase(wire::ValueId value);
  /// Empty if it isn't there. Counts as a use. Once descriptors are short, spilled values share a
  /// file, and such a one is read back here, which may throw a LimitError.
  Blob find(wire::ValueId value);

  /// Whether it is over its limit, and spilling will mend that. Nothing should be made meanwhile.
  [[nodiscard]] bool crowded() const;
  /// Only `memory_bytes` and `spilled_bytes`.
  [[nodiscard]] wire::DepotCounts counts() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace kernelcast::store
