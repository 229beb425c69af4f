// The extension module `kernelcast._native`.
#include "bindings.hpp"

NB_MODULE(_native, module) {
  using namespace kernelcast::python;
  // A program may end with kernels and futures in its globals.
  nb::set_leak_warnings(false);
  bind_errors(module);
  bind_definitions(module);
  bind_kernels(module);
  bind_lists(module);
  bind_cluster(module);
}
