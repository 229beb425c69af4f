// A future's results one row at a time, for `imap`.
#pragma once

#include "future.hpp"

namespace kernelcast::python {

/// Waits. Gives the rows' results as tasks would, up to the first that failed; that one's error or
/// None; the seconds of running; and the results' bytes. A task is one row. Errors count rows from
/// `first_row`.
nb::tuple rows_of(Future& future, std::int64_t first_row);

}  // namespace kernelcast::python
