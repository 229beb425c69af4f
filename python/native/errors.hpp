// Failures as Python's exceptions. Any `kernelcast::Error` that reaches nanobind becomes one too.
#pragma once

#include <optional>

#include "bindings.hpp"
#include "support/failure.hpp"

namespace kernelcast::python {

/// An instance of the class in `kernelcast._errors`, which for `failure.raised` is that type too.
nb::object exception_for(const Failure& failure, std::optional<std::int64_t> row = std::nullopt);

[[noreturn]] void raise_failure(const Failure& failure,
                                std::optional<std::int64_t> row = std::nullopt);

/// For the `catch (...)` of a function that Python calls without nanobind. Returns null.
PyObject* set_error_from_current_exception() noexcept;

}  // namespace kernelcast::python
