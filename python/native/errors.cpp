#include "errors.hpp"

#include <new>

namespace kernelcast::python {
namespace {

/// The kind of an Error that is of no subclass.
constexpr auto plain_error = static_cast<FailureKind>(UINT8_MAX);

/// A kernel may put any bytes in a message.
nb::object text_from(const std::string& bytes) {
  PyObject* const text =
      PyUnicode_DecodeUTF8(bytes.data(), static_cast<Py_ssize_t>(bytes.size()), "replace");
  if (text == nullptr) throw nb::python_error();
  return nb::steal(text);
}

void set_error(const Failure& failure, std::optional<std::int64_t> row) {
  try {
    const nb::object exception = exception_for(failure, row);
    PyErr_SetObject(exception.type().ptr(), exception.ptr());
  } catch (nb::python_error& error) {
    error.restore();
  }
}

void set_error(const Error& error) { set_error(failure_of(error, plain_error), error.row()); }

}  // namespace

nb::object exception_for(const Failure& failure, std::optional<std::int64_t> row) {
  return nb::module_::import_("kernelcast._errors")
      .attr("error_for")(static_cast<int>(failure.kind), text_from(failure.message),
                         text_from(failure.raised), row ? nb::cast(*row) : nb::none());
}

void raise_failure(const Failure& failure, std::optional<std::int64_t> row) {
  set_error(failure, row);
  throw nb::python_error();
}

PyObject* set_error_from_current_exception() noexcept {
  try {
    throw;
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const Error& error) {
    set_error(error);
  } catch (const nb::builtin_exception& error) {
    const bool of_value = error.type() == nb::exception_type::value_error;
    PyErr_SetString(of_value ? PyExc_ValueError : PyExc_TypeError, error.what());
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  } catch (...) {
    PyErr_SetString(PyExc_SystemError, "an exception that is no std::exception reached Python");
  }
  return nullptr;
}

void bind_errors(nb::module_& /*module*/) {
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error& error) {
      set_error(error);
    }
  });
}

}  // namespace kernelcast::python
