#include "future_rows.hpp"

#include "errors.hpp"
#include "results.hpp"
#include "specialization.hpp"

namespace kernelcast::python {
namespace {

nb::object error_in(std::int64_t row, const Failure& failure) {
  return exception_for(detail::in_row(row, failure), row);
}

std::size_t size_bytes_of(const detail::MapResults& results) {
  std::size_t size = 0;
  for (const Column& column : results.columns) size += column.slice(0, column.rows()).data.size();
  return size;
}

}  // namespace

nb::tuple rows_of(Future& future, std::int64_t first_row) {
  future.require_fetched(std::nullopt);
  const detail::Job& job = future.job();
  const double run_s = job.timing().run;
  nb::list rows;
  if (const auto failure = job.failure()) {
    return nb::make_tuple(rows, error_in(first_row, *failure), run_s, 0);
  }
  if (!job.is_map()) {
    rows.append(future.result());
    return nb::make_tuple(rows, nb::none(), run_s, job.payload().size());
  }
  const detail::MapResults& results = job.rows();
  const auto failed = results.failures.begin();
  const bool whole = results.failures.empty();
  const std::int64_t count = whole ? future.call().rows : failed->first;
  for (std::int64_t row = 0; row < count; ++row) {
    rows.append(future.specialization().result_of_row(results.columns, row));
  }
  const nb::object error = whole ? nb::none() : error_in(first_row + count, failed->second);
  return nb::make_tuple(rows, error, run_s, size_bytes_of(results));
}

}  // namespace kernelcast::python
