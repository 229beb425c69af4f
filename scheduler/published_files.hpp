// Published kernels on disk: a file for each name.
#pragma once

#include <filesystem>
#include <vector>

#include "scheduler/publication.hpp"

namespace kernelcast::scheduler {

class PublishedFiles final : public Archive {
 public:
  /// The folder is made when the first kernel is saved.
  explicit PublishedFiles(std::filesystem::path folder) : folder_(std::move(folder)) {}

  /// A file that can't be read is left where it is, with a warning.
  [[nodiscard]] std::vector<Publication> load() const;
  void save(const Publication& publication) override;

 private:
  std::filesystem::path folder_;
};

}  // namespace kernelcast::scheduler
