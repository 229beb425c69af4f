// The kernel: one tile of a picture of the Mandelbrot set. It is compiled when the program runs.
#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <cstdint>

#include <kernelcast/view.hpp>

namespace {

using Complex = std::complex<double>;
using Colour = std::array<double, 3>;

constexpr Complex centre(-0.76166, -0.08469);
constexpr double view_width = 0.0019;
constexpr int most_steps = 3000;
constexpr int samples = 2;  // Along each side of a pixel.

/// A gradient that repeats with period 1.
Colour gradient(double position) {
  constexpr std::array<Colour, 6> stops{{{6, 10, 44},
                                         {14, 84, 148},
                                         {110, 214, 224},
                                         {255, 246, 214},
                                         {255, 164, 36},
                                         {150, 28, 66}}};
  const double scaled = (position - std::floor(position)) * stops.size();
  const auto index = static_cast<std::size_t>(scaled);
  Colour colour{};
  for (std::size_t i = 0; i < 3; ++i) {
    colour[i] = std::lerp(stops[index % stops.size()][i], stops[(index + 1) % stops.size()][i],
                          scaled - std::floor(scaled));
  }
  return colour;
}

/// The hue tells how soon z -> z * z + c escapes, and the derivative lights it like a relief.
Colour colour_at(Complex c, double pixel_size) {
  Complex z = 0;
  Complex derivative = 0;
  int steps = 0;
  for (; std::norm(z) < 1e8; ++steps) {
    if (steps == most_steps) return {};
    derivative = 2.0 * z * derivative + 1.0;
    z = z * z + c;
  }
  const double log_radius = std::log(std::abs(z));
  const double smooth_steps = steps - std::log2(log_radius);
  const Complex downhill = z / derivative;
  const double pixels_away = std::abs(downhill) * log_radius / pixel_size;
  const double facing = (downhill.imag() - downhill.real()) / std::abs(downhill);
  const double light = (0.95 + 0.1 * facing) * std::min(1.0, 0.45 + std::sqrt(pixels_away));

  Colour colour = gradient(0.62 * std::log(smooth_steps) + 0.46);
  for (double& channel : colour) channel = std::min(255.0, channel * light);
  return colour;
}

}  // namespace

/// The square of `size` pixels at (left, top) in a picture of `width` by `height`, as rows of RGB.
kernelcast::Array<std::uint8_t, 3> render_tile(int left, int top, int size, int width, int height) {
  const auto side = static_cast<std::size_t>(size);
  const double pixel_size = view_width / width;
  kernelcast::Array<std::uint8_t, 3> tile({side, side, 3});
  for (int y = 0; y < size; ++y) {
    for (int x = 0; x < size; ++x) {
      Colour sum{};
      for (int down = 0; down < samples; ++down) {
        for (int across = 0; across < samples; ++across) {
          const Complex offset(left + x + (across + 0.5) / samples - width / 2.0,
                               height / 2.0 - (top + y + (down + 0.5) / samples));
          const Colour colour = colour_at(centre + offset * pixel_size, pixel_size);
          for (std::size_t i = 0; i < 3; ++i) sum[i] += colour[i] / (samples * samples);
        }
      }
      for (std::size_t i = 0; i < 3; ++i) tile(y, x, i) = static_cast<std::uint8_t>(sum[i]);
    }
  }
  return tile;
}
