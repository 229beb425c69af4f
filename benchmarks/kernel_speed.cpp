// A kernel's run time on a worker, beside the same source built for this CPU and called directly.
#include <algorithm>
#include <random>

#include <kernelcast/kernelcast.hpp>

#include "benchmarks.hpp"
#include "comparison.hpp"
#include "native.hpp"
#include "support/bytes.hpp"

namespace kernelcast::bench {
namespace {

using Matrix = Array<double, 2>;
using MatrixView = View<const double, 2>;

constexpr double most_ratio = 1.1;
constexpr int rounds = 21;

/// Aligned as a worker's arrays are, so that the baseline is at no disadvantage.
class Numbers {
 public:
  explicit Numbers(std::size_t count)
      : values_(reinterpret_cast<double*>(buffer_.extend(count * sizeof(double))), count) {
    std::mt19937_64 random(count);
    std::ranges::generate(values_, [&] { return std::generate_canonical<double, 53>(random); });
  }

  [[nodiscard]] std::span<double> span() const { return values_; }
  [[nodiscard]] double* data() const { return values_.data(); }

 private:
  Buffer buffer_;
  std::span<double> values_;
};

/// Strict floating point makes the two sides agree to the last bit.
template <class Result>
double checked_run_s(const Future<Result>& future, const Numbers& expected) {
  verify(std::ranges::equal(future.get(), expected.span()), "a kernel");
  return future.timing().run;
}

void matrix_product(Client& client) {
  constexpr std::size_t n = 400;
  const Numbers a(n * n);
  const Numbers b(n * n);
  const Numbers c(n * n);
  using Native = void(std::size_t, std::size_t, std::size_t, double*, double*, double*);
  auto* native = reinterpret_cast<Native*>(load_native("matmul.c", "matmul"));
  const auto baseline = [&] {
    std::ranges::fill(c.span(), 0);
    return seconds_of([&] { native(n, n, n, a.data(), b.data(), c.data()); });
  };
  baseline();

  const auto kernel = client.define<Matrix(MatrixView, MatrixView)>(
      Source::file(kernel_path("matmul.c")), {.shapes = "out c"});
  const auto remote = [&] {
    return checked_run_s(
        client.submit(kernel, MatrixView(a.data(), {n, n}), MatrixView(b.data(), {n, n})), c);
  };
  compare(
      {"matrix product, 400 x 400", milliseconds, at_most(most_ratio), remote, baseline, rounds});
}

void stencil(Client& client) {
  constexpr std::size_t n = 512;
  constexpr int sweeps = 100;
  const Numbers start(n * n);
  const Numbers grid(n * n);
  using Native = void(std::size_t, std::size_t, double*, int);
  auto* native = reinterpret_cast<Native*>(load_native("stencil.c", "stencil"));
  const auto baseline = [&] {
    std::ranges::copy(start.span(), grid.data());
    return seconds_of([&] { native(n, n, grid.data(), sweeps); });
  };
  baseline();

  const auto kernel = client.define<Matrix(MatrixView, int)>(Source::file(kernel_path("stencil.c")),
                                                             {.shapes = "inout grid"});
  const auto remote = [&] {
    return checked_run_s(client.submit(kernel, MatrixView(start.data(), {n, n}), sweeps), grid);
  };
  compare({"stencil, 512 x 512, 200 steps", milliseconds, at_most(most_ratio), remote, baseline,
           rounds});
}

void scalar_map(Client& client) {
  constexpr std::size_t rows = 10'000'000;
  constexpr double scale = 1.5;
  const Numbers x(rows);
  const Numbers y(rows);
  using Native = void(double*, double, double*, std::size_t);
  auto* native = reinterpret_cast<Native*>(load_native("curve.c", "curve_loop"));
  const auto plain_loop = [&] {
    return seconds_of([&] { native(x.data(), scale, y.data(), rows); });
  };
  // That loop waits for main memory, while a worker's rows have just arrived in some core's cache.
  // This one has the best start there is: each block is in its own core's.
  constexpr std::size_t block_rows = 25'000;
  const Numbers block_in(block_rows);
  const Numbers block_out(block_rows);
  const auto cached_loop = [&] {
    double seconds = 0;
    for (std::size_t first = 0; first < rows; first += block_rows) {
      std::copy_n(x.data() + first, block_rows, block_in.data());
      seconds += seconds_of([&] { native(block_in.data(), scale, block_out.data(), block_rows); });
      std::ranges::copy(block_out.span(), y.data() + first);
    }
    return seconds;
  };
  plain_loop();

  const auto kernel = client.define<double(double, double)>(Source::file(kernel_path("curve.c")),
                                                            {.entry = "curve"});
  const auto remote = [&] { return checked_run_s(client.map(kernel, x.span(), scale), y); };
  compare({"map of a scalar kernel, 10M rows", milliseconds, at_most(most_ratio), remote,
           plain_loop, rounds});
  compare({"the same, baseline all in cache", milliseconds, {}, remote, cached_loop, rounds});
}

}  // namespace

void kernel_speed() {
  begin_table("Time in the kernel (timing().run)", "clang -O3 -march=native");
  Client client({.workers = 1, .slots = 1});
  matrix_product(client);
  stencil(client);
  scalar_map(client);
}

}  // namespace kernelcast::bench
