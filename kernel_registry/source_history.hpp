// Keeps the front end's last run on each source, to say why the next one was needed.
#pragma once

#include "kernel_registry/cache_folder.hpp"
#include "kernel_registry/circumstances.hpp"
#include "kernel_registry/definer.hpp"
#include "kernel_registry/remembered.hpp"

namespace kernelcast {

/// Files count as one source by their absolute paths and entry, and text by its code and entry.
class HistoryEntry {
 public:
  /// `folder` outlives this.
  HistoryEntry(CacheFolder& folder, const compiler_protocol::DefineRequest& request, bool is_text);

  /// Empty if no run is recorded.
  [[nodiscard]] std::optional<SourceHistory> last() const;

  /// Records a run that has just ended, and returns why it was needed.
  SourceHistory record(const Circumstances& circumstances, const CompilerResult& result);

 private:
  CacheFolder& folder_;
  std::string current_folder_;
  Digest key_;
};

}  // namespace kernelcast
