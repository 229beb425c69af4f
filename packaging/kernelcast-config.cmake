# Read by find_package(kernelcast): gives kernelcast::client and kernelcast_add_kernel.
include("${CMAKE_CURRENT_LIST_DIR}/kernelcast-targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/add_kernel.cmake")
