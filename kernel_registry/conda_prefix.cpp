#include "kernel_registry/conda_prefix.hpp"

namespace kernelcast {

std::string conda_folder([[maybe_unused]] const char* name) {
#ifdef KERNELCAST_CONDA_PREFIX
  return std::string(KERNELCAST_CONDA_PREFIX "/") + name;
#else
  return {};
#endif
}

}  // namespace kernelcast
