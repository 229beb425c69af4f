// The pieces of a long map: how they end, and which of them travel in shared memory.
#include <catch2/catch.hpp>

#include "rig.hpp"
#include "wire/limits.hpp"

using namespace kernelcast;
using namespace kernelcast::detail;
using namespace kernelcast::testing;

namespace {

constexpr std::int64_t rows = 3'000'000;
constexpr std::int64_t shared_rows = wire::large_piece_bytes / sizeof(std::int64_t);

/// What a piece takes beside its rows.
constexpr float call_s = 2e-6F;

struct Echoes {
  bool one_host = true;
  float row_s = 1e-9F;
  std::int64_t bad_row = -1;

  /// Runs a map whose kernel returns its argument, and gives its pieces in the order of sending.
  [[nodiscard]] std::vector<MapPlan::Piece> pieces() const {
    MapPlan plan = plan_over(rows);
    std::vector<MapPlan::Piece> sent;
    for (std::size_t ended = 0; !plan.finished(); ++ended) {
      while (const auto piece = plan.next(2, one_host)) plan.on_sent(sent.emplace_back(*piece));
      end(plan, sent.at(ended));
    }
    ByteReader results(plan.results().columns.at(0).slice(0, rows).data);
    std::int64_t wrong = 0;
    for (std::int64_t row = 0; row < rows; ++row) {
      wrong += results.get<std::int64_t>() == (row == bad_row ? 0 : row) ? 0 : 1;
    }
    CHECK(wrong == 0);
    return sent;
  }

  [[nodiscard]] bool is_bad(MapPlan::Piece piece) const {
    return piece.first <= bad_row && bad_row < piece.first + piece.rows;
  }

  void end(MapPlan& plan, MapPlan::Piece piece) const {
    if (is_bad(piece)) return plan.on_failure(piece, {FailureKind::crashed, "bad"}, row_s);
    Buffer packed;
    plan.pack(piece, {}, packed);
    plan.on_value(piece, Bytes(std::move(packed)),
                  call_s + (row_s * static_cast<float>(piece.rows)));
  }
};

std::int64_t most_rows(const Echoes& echoes) {
  return std::ranges::max(echoes.pieces(), {}, &MapPlan::Piece::rows).rows;
}

}  // namespace

TEST_CASE("only quick rows on one host go in pieces for shared memory") {
  CHECK(most_rows({}) >= shared_rows);
  CHECK(most_rows({.one_host = false}) <= shared_rows / 4);
  CHECK(most_rows({.row_s = 2e-8F}) <= shared_rows / 4);
}

TEST_CASE("a failing row runs no more often for being in a piece for shared memory") {
  Echoes echoes{.bad_row = rows / 3};
  const auto bad_pieces = [&] {
    std::vector<MapPlan::Piece> pieces = echoes.pieces();
    std::erase_if(pieces, [&](MapPlan::Piece piece) { return !echoes.is_bad(piece); });
    return pieces;
  };
  const auto shared = bad_pieces();
  REQUIRE(shared.front().rows >= shared_rows);
  echoes.one_host = false;
  CHECK(shared.size() <= bad_pieces().size());
}

TEST_CASE("the last pieces shrink to single rows, unless rows cost next to nothing") {
  CHECK(Echoes{.row_s = 2e-5F}.pieces().back().rows == 1);
  const auto quick = Echoes{}.pieces();
  CHECK(quick[quick.size() - 2].rows > 1000);
}
