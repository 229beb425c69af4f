// The parameter sweep, checked by a method that shares nothing with its kernel's.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <sstream>

#include <catch2/catch.hpp>

#include "harness/programs.hpp"
#include "support/programs.hpp"

namespace kernelcast::testing {
namespace {

struct Flight {
  double range_m = 0;
  double peak_m = 0;
  double time_s = 0;
};

/// With quadratic drag, the horizontal speed is known in closed form as a function of the path's
/// slope. So this sums over slopes, where the kernel steps through time.
Flight by_quadrature(double speed, double angle_degrees, double drag) {
  constexpr double gravity = 9.81;
  constexpr double step = 1e-5;
  const double angle = angle_degrees * std::numbers::pi / 180;
  const auto arc = [](double slope) { return slope * std::hypot(1, slope) + std::asinh(slope); };
  const double at_launch = std::pow(speed * std::cos(angle), -2);
  const double launch_arc = arc(std::tan(angle));

  Flight flight;
  double height = 0;
  for (int i = 0; height >= 0; ++i) {
    const double slope = std::tan(angle) - (i + 0.5) * step;
    const double vx = 1 / std::sqrt(at_launch + drag / gravity * (launch_arc - arc(slope)));
    const double duration = vx / gravity * step;
    flight.time_s += duration;
    flight.range_m += vx * duration;
    height += slope * vx * duration;
    flight.peak_m = std::max(flight.peak_m, height);
  }
  return flight;
}

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

TEST_CASE("The sweep gives each row the flight that an independent calculation gives") {
  const std::filesystem::path folder = KERNELCAST_SOURCE_DIR "/examples/sweep";
  const Finished sweep =
      run({find_program("kernelcast"), {"map", folder / "projectile.c", folder / "throws.csv"}});
  INFO(sweep.out << sweep.err);
  REQUIRE(sweep.status.ok());

  const auto given = split(std::string(text_of(read_file(folder / "throws.csv").span())), '\n');
  const auto rows = split(sweep.out, '\n');
  REQUIRE(rows.size() == 10);
  REQUIRE(given.size() == rows.size());
  REQUIRE(rows[0] == "ball,speed,angle,drag,range_m,peak_m,time_s,error");
  for (std::size_t row = 1; row < rows.size(); ++row) {
    INFO(rows[row]);
    CHECK(rows[row].starts_with(given[row] + ","));
    const auto cells = split(rows[row], ',');
    REQUIRE(cells.size() == 7);  // Nothing follows the comma before `error`.
    const Flight expected =
        by_quadrature(std::stod(cells[1]), std::stod(cells[2]), std::stod(cells[3]));
    CHECK(std::stod(cells[4]) == Approx(expected.range_m).epsilon(1e-4));
    CHECK(std::stod(cells[5]) == Approx(expected.peak_m).epsilon(1e-4));
    CHECK(std::stod(cells[6]) == Approx(expected.time_s).epsilon(1e-4));
  }
}

}  // namespace
}  // namespace kernelcast::testing
