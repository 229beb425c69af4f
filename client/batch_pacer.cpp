#include "client/batch_pacer.hpp"

#include <algorithm>

#include "client/job.hpp"

namespace kernelcast::detail {

void BatchPacer::on_done(const Job& batch) {
  constexpr double batch_s = 0.002;
  constexpr double most_rows = 16384;
  const auto rows = static_cast<double>(batch.rows_done());
  if (batch.failure() || rows == 0) return;
  row_time_.add(static_cast<float>(batch.timing().run / rows));
  std::size_t result_bytes = 1;
  for (const Column& column : batch.rows().columns) {
    result_bytes += column.slice(0, column.rows()).data.size();
  }
  const double affordable = std::min({batch_s / std::max(1e-12, double{row_time_.seconds()}),
                                      rows * batch_bytes / static_cast<double>(result_bytes),
                                      std::max(2 * rows, static_cast<double>(rows_)), most_rows});
  rows_ = std::max<std::int64_t>(1, static_cast<std::int64_t>(affordable));
}

}  // namespace kernelcast::detail
