// mandelbrot [OUT.png]: renders a picture on an embedded cluster, with a task for each tile. Then
// it does it all again, to show that the kernel is neither uploaded nor compiled a second time.
#include <algorithm>
#include <chrono>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <vector>

#include <png.h>

#include <kernelcast/kernelcast.hpp>

namespace kc = kernelcast;
namespace fs = std::filesystem;

namespace {

constexpr int width = 1280;
constexpr int height = 800;
constexpr int tile_size = 32;
static_assert(width % tile_size == 0 && height % tile_size == 0);

using Image = kc::Array<std::uint8_t, 3>;  // Row, column, channel.

Image render(kc::Client& client) {
  const auto kernel = client.define<Image(int, int, int, int, int)>(kc::Source::file(KERNEL_FILE));
  std::printf("  kernel  %s\n", kernel.id().c_str());

  const auto start = std::chrono::steady_clock::now();
  std::vector<kc::Future<Image>> tiles;
  for (int top = 0; top < height; top += tile_size) {
    for (int left = 0; left < width; left += tile_size) {
      tiles.push_back(client.submit(kernel, left, top, tile_size, width, height));
    }
  }

  Image picture({height, width, 3});
  auto next = tiles.begin();
  for (int top = 0; top < height; top += tile_size) {
    for (int left = 0; left < width; left += tile_size) {
      const Image tile = (next++)->get();
      for (int y = 0; y < tile_size; ++y) std::ranges::copy(tile[y], &picture(top + y, left, 0));
    }
  }

  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  std::printf("  rate    %zu tasks in %.2f s: %.0f tiles a second\n", tiles.size(), time.count(),
              static_cast<double>(tiles.size()) / time.count());
  return picture;
}

struct Counts {
  std::uint64_t uploads = 0;
  std::uint64_t compilations = 0;
  bool operator==(const Counts&) const = default;
};

Counts print_counts(const kc::Status& status) {
  Counts counts;
  for (const auto& kernel : status.kernels) counts.uploads += kernel.uploads;
  for (const auto& worker : status.workers) counts.compilations += worker.compilations;
  std::printf("  so far  uploads: %" PRIu64 ", compilations: %" PRIu64 ", tasks: %" PRIu64 "\n",
              counts.uploads, counts.compilations, status.tasks.done);
  return counts;
}

void write_png(const Image& picture, const fs::path& path) {
  png_image png{
      .version = PNG_IMAGE_VERSION, .width = width, .height = height, .format = PNG_FORMAT_RGB};
  if (png_image_write_to_file(&png, path.c_str(), 0, picture.data(), 0, nullptr) == 0) {
    throw std::runtime_error("can't write " + path.string() + ": " + png.message);
  }
}

/// The usual cache may hold the kernel from an earlier run, and then nothing would be compiled.
struct EmptyCache {
  std::string path = fs::temp_directory_path() / "mandelbrot-XXXXXX";

  EmptyCache() {
    if (::mkdtemp(path.data()) == nullptr) throw std::runtime_error("can't make " + path);
  }
  ~EmptyCache() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc > 2 || (argc == 2 && argv[1][0] == '-')) {
    std::fputs("Usage: mandelbrot [OUT.png]\n", stderr);
    return 2;
  }
  const fs::path output = fs::absolute(argc == 2 ? argv[1] : DEFAULT_OUTPUT);
  const EmptyCache cache;
  kc::Client client({.cache_dir = cache.path});  // One worker, with a slot for each core.

  std::printf("Rendering %d x %d pixels\n", width, height);
  const Image picture = render(client);
  const Counts counts = print_counts(client.status());
  write_png(picture, output);

  std::puts("Defining the kernel and submitting every tile again");
  const Image again = render(client);
  if (print_counts(client.status()) != counts) throw std::runtime_error("the counts changed");
  if (!std::ranges::equal(picture, again)) throw std::runtime_error("the second picture differs");

  std::printf("Both counts stayed, and the pictures are identical.\nWrote %s\n", output.c_str());
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "mandelbrot: %s\n", error.what());
  return 1;
}
