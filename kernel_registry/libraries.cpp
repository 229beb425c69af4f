#include "kernel_registry/libraries.hpp"

#include <algorithm>
#include <filesystem>

#include <fmt/format.h>
#include <sys/stat.h>

#include "kernel_registry/library_search.hpp"
#include "kernel_registry/system_formats.hpp"
#include "support/files.hpp"

namespace kernelcast {
namespace {

namespace fs = std::filesystem;

constexpr int max_script_depth = 4;
constexpr std::uintmax_t max_script_bytes = 4096;

/// None unless the file is a linker script.
std::vector<std::string> inputs_of_script(const fs::path& path) {
  std::error_code error;
  if (fs::file_size(path, error) > max_script_bytes || error) return {};
  try {
    return inputs_in_script(std::string(text_of(read_file(path).span())));
  } catch (const Error&) {
    return {};
  }
}

class Finder {
 public:
  /// Adds the library that `name` stands for, or those that its linker script lists.
  bool add(const std::string& name) { return add_as(name, name, 0); }

  void require(const std::string& name) {
    if (add(name)) return;
    std::string reason = "there is no shared library for this CPU architecture at that path";
    if (name.find('/') == std::string::npos) {
      reason = fmt::format("{}{} is not in {}", file_name_of(name),
                           name.find(".so.") == std::string::npos ? "[.N]" : "",
                           LibrarySearch::places());
    } else if (!name.starts_with('/')) {
      reason = "a path must be absolute";
    }
    throw MissingLibrary(
        fmt::format("the kernel needs the library {}, which this host lacks: {}", name, reason));
  }

  [[nodiscard]] bool has_file(std::string_view prefix) const {
    return std::ranges::any_of(found_, [&](const Library& library) {
      return fs::path(library.path).filename().string().starts_with(prefix);
    });
  }

  std::vector<Library> take() { return std::move(found_); }

 private:
  static std::string file_name_of(const std::string& name) {
    return is_library_file_name(name) ? name : fmt::format("lib{}.so", name);
  }

  bool add_as(const std::string& label, const std::string& name, int depth) {
    const auto accept = [&](const fs::path& path) { return add_file(label, path, depth); };
    if (name.find('/') != std::string::npos) return name.starts_with('/') && accept(name);
    return search_.find(file_name_of(name), accept);
  }

  bool add_file(const std::string& label, const fs::path& path, int depth) {
    if (is_loadable_library(path)) return add_shared_object(label, path);
    if (depth == max_script_depth) return false;
    bool any = false;
    for (const std::string& input : inputs_of_script(path)) {
      const bool beside = input.find('/') == std::string::npos &&
                          add_file(label, path.parent_path() / file_name_of(input), depth + 1);
      if (beside || add_as(label, input, depth + 1)) any = true;
    }
    return any;
  }

  bool add_shared_object(const std::string& label, const fs::path& path) {
    std::error_code error;
    const std::string real = fs::canonical(path, error).string();
    struct stat status{};
    if (error || ::stat(real.c_str(), &status) != 0) return false;
    if (std::ranges::find(found_, real, &Library::path) != found_.end()) return true;
    // The time of the last change of status is the one that no program can set back.
    found_.push_back({label, real,
                      fmt::format("{} {} {} {}.{}", real, status.st_ino, status.st_size,
                                  status.st_ctim.tv_sec, status.st_ctim.tv_nsec)});
    return true;
  }

  LibrarySearch search_;
  std::vector<Library> found_;
};

}  // namespace

std::vector<Library> find_libraries(const Requirements& requirements) {
  Finder finder;
  for (const std::string& name : requirements.libraries) finder.require(name);
  // GSL leaves the choice of a CBLAS to whoever links it. Its own comes last, so any other wins.
  if (finder.has_file("libgsl.so")) finder.add("gslcblas");
  if (requirements.openmp && !finder.add("omp")) {
    throw MissingLibrary(
        "the kernel has the option openmp, but this host lacks LLVM's OpenMP library, libomp; "
        "install it, or name its folder in LD_LIBRARY_PATH");
  }
  if (requirements.fast_math) finder.add(vector_maths_library);
  return finder.take();
}

}  // namespace kernelcast
