#include "gil.hpp"

namespace kernelcast::python {

void wait_without_gil(const detail::Attempt& attempt) {
  constexpr std::chrono::milliseconds glance(50);
  for (bool over = false; !over;) {
    {
      const WithoutGil released;
      over = attempt(glance);
    }
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  }
}

}  // namespace kernelcast::python
