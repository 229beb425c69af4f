// The places where the dynamic loader looks for a shared library, in its order.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace kernelcast {

/// Whether the file is a shared object of this process's architecture.
bool is_loadable_library(const std::filesystem::path& path);

class LibrarySearch {
 public:
  using Accept = std::function<bool(const std::filesystem::path&)>;

  /// Offers files until one is accepted, and says whether one was. In each place, a name that ends
  /// in ".so" is followed by its numbered versions, newest first.
  bool find(const std::string& file_name, const Accept& accept);

  /// For messages.
  [[nodiscard]] static std::string places();

 private:
  /// The paths in the loader's cache, which is read at first use.
  std::optional<std::vector<std::string>> cached_;
};

}  // namespace kernelcast
