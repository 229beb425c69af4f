// The demo, run as a user runs it.
#include <algorithm>
#include <array>
#include <cstdlib>
#include <regex>
#include <set>

#include <catch2/catch.hpp>
#include <png.h>

#include "harness/programs.hpp"
#include "support/programs.hpp"

namespace kernelcast::testing {
namespace {

using Pixel = std::array<std::uint8_t, 3>;

struct Picture {
  std::size_t width = 0;
  std::size_t height = 0;
  std::vector<Pixel> pixels;
};

Picture read_png(const std::filesystem::path& path) {
  png_image png{.version = PNG_IMAGE_VERSION};
  REQUIRE(png_image_begin_read_from_file(&png, path.c_str()) != 0);
  png.format = PNG_FORMAT_RGB;
  Picture picture{png.width, png.height, std::vector<Pixel>(std::size_t{png.width} * png.height)};
  REQUIRE(png_image_finish_read(&png, nullptr, picture.pixels.data(), 0, nullptr) != 0);
  return picture;
}

/// How much pixels differ from those to their left and above, along the lines `offset` pixels past
/// the tiles' edges.
double contrast_at(const Picture& picture, std::size_t offset) {
  constexpr std::size_t tile_size = 32;
  double sum = 0;
  const auto add = [&](std::size_t a, std::size_t b) {
    for (std::size_t i = 0; i < 3; ++i)
      sum += std::abs(picture.pixels[a][i] - picture.pixels[b][i]);
  };
  for (std::size_t y = tile_size; y < picture.height; ++y) {
    for (std::size_t x = tile_size; x < picture.width; ++x) {
      const std::size_t here = y * picture.width + x;
      if (x % tile_size == offset) add(here, here - 1);
      if (y % tile_size == offset) add(here, here - picture.width);
    }
  }
  return sum;
}

TEST_CASE("The demo renders a seamless picture twice with one upload and one compilation") {
  const TemporaryFolder folder;
  const auto path = folder.path() / "picture.png";
  const Finished demo = run({find_program("mandelbrot"), {path}});
  INFO(demo.out << demo.err);
  REQUIRE(demo.status.ok());

  CHECK(std::regex_search(demo.out, std::regex(R"(kernel +([0-9a-f]{64})\n[^]*kernel +\1\n)")));
  CHECK_THAT(demo.out, Catch::Contains("uploads: 1, compilations: 1, tasks: 1000\n"));
  CHECK_THAT(demo.out, Catch::Contains("uploads: 1, compilations: 1, tasks: 2000\n"));
  CHECK_THAT(demo.out, Catch::Contains(path.string()));

  const Picture picture = read_png(path);
  REQUIRE(picture.width == 1280);
  REQUIRE(picture.height == 800);
  CHECK(std::set(picture.pixels.begin(), picture.pixels.end()).size() > 10'000);
  // Tiles that were misplaced or turned would stand out at their edges.
  CHECK(contrast_at(picture, 0) == Approx(contrast_at(picture, 16)).epsilon(0.1));
}

}  // namespace
}  // namespace kernelcast::testing
