#include "outline.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

namespace kernelcast::python {

void Outline::bind(nb::module_& module) {
  nb::class_<Outline>(module, "Outline")
      .def(nb::init<nb::object, std::string, std::vector<std::uint32_t>, nb::object>(),
           nb::arg("pattern").none(), nb::arg("key"), nb::arg("members"), nb::arg("parts").none())
      .def_ro("pattern", &Outline::pattern)
      .def_ro("key", &Outline::key)
      .def_ro("members", &Outline::members);
}

}  // namespace kernelcast::python
